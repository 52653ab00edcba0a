// The errors, the ranking, the groups and the findings.

const PAGE_LENGTH = 30; // of a list; more come on request
const NO_ROOM = "This page has no room for this error's rows. Run again with --rows and its name.";
const lengths = new Map(); // of the lists that were made longer
const orders = new Map(); // of the lists on screen

// While a list is on screen its entries keep their places, so that new scores move nothing under the pointer.
// An entry that has gone stays if `keeps` says so.
function steady(key, entries, idOf, keeps) {
  const fresh = new Map(entries.map((entry) => [idOf(entry), entry]));
  const earlier = [...(orders.get(key) ?? [])].filter(([id, entry]) => fresh.has(id) || keeps(entry));
  const order = new Map([...earlier, ...fresh]);
  orders.set(key, order);
  return [...order.values()];
}

const steadyRows = (key, entries) =>
  steady(
    key,
    entries,
    ({ row }) => row,
    ({ row }) => store.marks.has(row),
  );

function paged(key, entries, make, allInPrint = true) {
  const length = state.isPrinting && allInPrint ? entries.length : (lengths.get(key) ?? PAGE_LENGTH);
  const more = () => {
    lengths.set(key, length + PAGE_LENGTH);
    document.activeElement.blur(); // or the page would follow the button down
    drawLists();
    document.querySelector(`[data-first-new="${CSS.escape(key)}"]`).querySelector("summary, a, button")?.focus({ preventScroll: true });
  };
  const made = entries.slice(0, length).map(make);
  made[length - PAGE_LENGTH]?.setAttribute("data-first-new", key);
  const rest = entries.length - length;
  return [made, rest > 0 && button("more", `${key} more`, more, `Show more (${rest} left)`)];
}

function errorHeading(error) {
  return [
    "Test row ",
    isolated(error.name, "name"),
    ": predicted ",
    isolated(className(error.predicted), "wrong"),
    ", expected ",
    isolated(className(error.expected), "right"),
  ];
}

const remarks = (error) => error.remarks.map(({ style, text }) => element(`p.${style}`, {}, text));

function cause(error, text = error.brief) {
  const isAnswered = error.kind === "test label" && store.marks.has(error.own);
  return text && element("p.cause", {}, isAnswered ? "You have checked this row's own label." : text);
}

// A test row's own label can be marked. With one file alone, it is a training row too.
function testRow(error, key) {
  const title = rowTitle(error.own, "b", "This row");
  const head = element("div.head", {}, title, choices(error.own, undefined, key));
  const whole = disclosure("whole", key, "Show the whole row", () => comparison({ row: error.own }, null, `${key} all`));
  return element("article.own", {}, head, glimpse({}, error.own), whole);
}

// The rows that cause the error together. A live review names them when the error is first opened.
function causeAndSet(error, key) {
  const found = state.sets.get(error.name);
  if (live && !found) findSet(error.name);
  if (!found) return cause(error);
  const again = ({ currentTarget }) => {
    currentTarget.textContent = "Refitting the model…";
    findSet(error.name);
  };
  const listed = () => paged(key, found.rows, (entry) => listedRow(entry, error, `${key} ${entry.row}`));
  const among = found.size > found.rows.length ? `the first ${found.rows.length} of ` : "";
  return element(
    "div.set",
    {},
    cause(error, found.text),
    found.size > 0 && disclosure("", key, `See and mark ${among}${counted(found.size, "row")}`, listed),
    live && found.version < store.version && button("link", `${key} again`, again, "Name it again, with your latest answers"),
  );
}

function errorDetails(error, key) {
  if (!error.suspects) {
    if (live) rescore([error.name]);
    return [cause(error), remarks(error), element("p.quiet", {}, live ? "Scoring…" : NO_ROOM)];
  }
  const suspects = steadyRows(key, error.suspects);
  return [
    causeAndSet(error, `${key} set`),
    remarks(error),
    element("p.quiet", {}, error.meaning),
    queueLink("review", "error", error.name, "Work on this error"),
    testRow(error, `${key} own`),
    suspects.map((suspect) => listedRow(suspect, error, `${key} ${suspect.row}`)),
    element("p.quiet", {}, error.method),
  ];
}

const errorKey = ({ name }) => `error ${name}`;

function listedError(error) {
  const isGone = isRight(error.name);
  const isBroken = state.content.outcome?.broken.includes(error.name);
  const summary = present([error.kind, error.verdict, `${error.fixable} fixable`]).join(" · ");
  const verdict = isGone ? element("b.tag.right", {}, "now right") : summary;
  const label = [
    element("span.heading", {}, errorHeading(error), isBroken && !isGone && element("b.tag.wrong", {}, "broken")),
    element("span.quiet", {}, verdict),
    !isGone && error.suspects?.length > 0 && bar(error.suspects[0]),
  ];
  return disclosure("case", errorKey(error), label, () => errorDetails(error, errorKey(error)));
}

// Whole words only. A word after the name of a column, or after "expected", must be in that very place.
function isMatch(error, terms) {
  const cells = (rows.get(error.own)?.cells ?? []).map((cell, k) => [setup.columns[k].name.toLowerCase(), cell]);
  const classes = ["predicted", "expected"].map((name) => [name, className(error[name])]);
  const fields = new Map([...cells, ...classes, ["row", error.name], ["test", "row"], ["cause", error.kind], ["verdict", error.verdict]]);
  return terms.every((term, k) => {
    const places = fields.has(terms[k - 1]) ? [fields.get(terms[k - 1])] : [...fields.values()];
    return fields.has(term) || places.some((text) => wholeWords([term]).test(text));
  });
}

// A search for an error's name puts that error first.
function matching(errors, query) {
  const terms = query.toLowerCase().replace(/(^|\s)#(?=\S)/g, " row ").split(/\s+/).filter((term) => term && term !== "=");
  const isNamed = ({ name }) => name === query.trim() || terms.includes(name.toLowerCase());
  const found = (error) => error.name === query.trim() || isMatch(error, terms);
  return terms.length ? errors.filter(found).sort((a, b) => isNamed(b) - isNamed(a)) : errors;
}

function drawErrors() {
  const all = steady(
    "errors",
    [...state.errors.values()],
    ({ name }) => name,
    () => true,
  );
  const found = matching(all, byId("search").value);
  const among =
    found.length < all.length ? `${found.length} of ${counted(all.length, "error")}` : counted(all.length, "error");
  const count = `${among}, the clearest first. A bar is the chance that the first suspect is wrong and a cause.`;
  fill(byId("error-list"), element("p.quiet", {}, all.length ? count : NO_ERRORS), paged("errors", found, listedError));
}

function drawRanking() {
  const entries = steadyRows("ranking", state.content.ranking.map(latest));
  const make = (entry) => listedRow(entry, state.errors.get(entry.error), `ranking ${entry.row}`, true);
  fill(
    byId("ranking-list"),
    entries.length ? paged("ranking", entries, make, false) : element("p", {}, "There is no label to rank."),
  );
}

function drawGroups() {
  const columns = state.content.groups;
  if (!columns.length) return;
  const heads = columns.map(([heading], k) => element("th", { scope: "col" }, k ? heading : setup.groupColumn));
  const line = (k) =>
    element(
      "tr",
      {},
      columns.map(([, cells], column) => {
        const hasRows = !column && state.content.groupRows.some(({ id }) => id === cells[k]);
        return element("td", {}, hasRows ? queueLink("", "group", cells[k], isolated(cells[k])) : isolated(cells[k]));
      }),
    );
  const [lines, more] = paged("groups", [...columns[0][1].keys()], line);
  const head = element("thead", {}, element("tr", {}, heads));
  fill(byId("group-list"), element("table", {}, head, element("tbody", {}, lines)), more);
}

function flipped(title, names, make) {
  if (!names?.length) return null;
  return element(
    "p.flipped",
    {},
    element("b", {}, `${title} by the corrections: `),
    "test rows ",
    names.map((name, k) => [k > 0 && ", ", make(name)]),
  );
}

function drawFindings() {
  const marked = [...store.marks.keys()].filter((row) => rows.has(row)).reverse();
  const entries = steady(
    "findings",
    marked.map((row) => ({ row })),
    ({ row }) => row,
    () => true,
  );
  const link = (name) =>
    state.errors.has(name) ? button("link", `broken ${name}`, () => showError(name), name) : isolated(name);
  fill(
    byId("finding-list"),
    flipped("Fixed", state.content.outcome?.fixed, isolated),
    flipped("Broken", state.content.outcome?.broken, link),
    element(
      "p.quiet",
      {},
      entries.length ? "The latest first. Press a finding again to undo it." : "No row is marked yet.",
    ),
    paged("findings", entries, (entry) => listedRow(entry, null, `finding ${entry.row}`)),
  );
}

const LISTS = { causes: () => drawOverview(), errors: drawErrors, ranking: drawRanking, groups: drawGroups, findings: drawFindings };

function drawLists() {
  for (const [panel, draw] of Object.entries(LISTS)) {
    if (state.isPrinting || panel === state.panel) draw();
  }
}
