// The errors, the ranking, the groups and the findings.

const PAGE_LENGTH = 30; // of a list; more come on request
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
  };
  const rest = entries.length - length;
  return [
    entries.slice(0, length).map(make),
    rest > 0 && button("more", `${key} more`, more, `Show more (${rest} left)`),
  ];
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

// With one file alone, a test row is a training row too, and its own label can be marked.
const ownMark = (error) => store.marks.get(error.own);

function remarks(error) {
  const open = error.remarks.filter(({ style }) => style !== "own-label" || ownMark(error) === undefined);
  return open.map(({ style, text }) => element(`p.${style}`, {}, text));
}

function testRow(error, key) {
  if (error.own !== null) {
    const head = element("div.head", {}, rowTitle(error.own, "b", "This row"), choices(error.own, undefined, key));
    const whole = disclosure("whole", key, "Show the whole row", () =>
      comparison({ row: error.own }, null, `${key} all`),
    );
    return element("article.row.own", {}, sticky(head, "--head"), glimpse({}, error.cells), whole);
  }
  const side = { cells: error.cells, title: ["test row ", isolated(error.name)], label: className(error.expected) };
  const whole = disclosure("whole", key, "Show the whole test row", () => cellTable({}, [side], `${key} all`));
  return element(
    "div.test-row",
    {},
    error.place && element("p.quiet", {}, error.place),
    glimpse({}, error.cells),
    whole,
  );
}

function repair(error, key) {
  const found = state.repairs.get(error.name);
  const find = ({ currentTarget }) => {
    currentTarget.textContent = "Refitting the model…";
    findRepair(error.name);
  };
  const listed = () => paged(key, found.rows, (entry) => listedRow(entry, error, `${key} ${entry.row}`));
  return element(
    "div.repair",
    {},
    found && paragraphs(found.sentences),
    found?.rows.length > 0 && disclosure("", key, `See and mark ${counted(found.rows.length, "row")}`, listed),
    live &&
      button("link", `${key} find`, find, found ? "Find a repair again, with your latest answers" : "Find a repair"),
  );
}

function errorDetails(error, key) {
  if (!error.suspects) {
    if (live) rescore([error.name]);
    const absent = "This page has no room for this error's rows. Run again with --rows and its name.";
    return [remarks(error), element("p.quiet", {}, live ? "Scoring…" : absent)];
  }
  const suspects = steadyRows(key, error.suspects);
  return [
    remarks(error),
    testRow(error, `${key} own`),
    error.suspects.length > 0 &&
      button("review", `${key} review`, () => reviewError(error.name), "Review its suspects one by one"),
    suspects.map((suspect) => listedRow(suspect, error, `${key} ${suspect.row}`)),
    repair(error, `${key} repair`),
    element("p.quiet", {}, error.method),
  ];
}

const errorKey = ({ name }) => `error ${name}`;

function listedError(error) {
  const isGone = isRight(error.name);
  const isBroken = state.content.outcome?.broken.includes(error.name);
  const verdict = isGone ? element("b.tag.right", {}, "now right") : `${error.verdict} · ${error.fixable} fixable`;
  const label = [
    element("span.heading", {}, errorHeading(error), isBroken && !isGone && element("b.tag.wrong", {}, "broken")),
    element("span.quiet", {}, verdict),
    !isGone && error.suspects?.length > 0 && bar(error.suspects[0]),
  ];
  return disclosure("case", errorKey(error), label, () => errorDetails(error, errorKey(error)));
}

// A search for an error's name puts that error first.
function matching(errors, query) {
  const terms = query.toLowerCase().split(/\s+/).filter(Boolean);
  const isMatch = (error) => {
    const classes = `predicted ${className(error.predicted)} expected ${className(error.expected)}`;
    const text = ["test row", error.name, classes, error.verdict, ...(error.cells ?? [])].join(" ").toLowerCase();
    return terms.every((term) => text.includes(term));
  };
  const isNamed = ({ name }) => name === query.trim() || terms.includes(name.toLowerCase());
  return terms.length ? errors.filter(isMatch).sort((a, b) => isNamed(b) - isNamed(a)) : errors;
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
  const heads = columns.map(([heading]) => element("th", { scope: "col" }, heading));
  const line = (k) =>
    element(
      "tr",
      {},
      columns.map(([, cells]) => element("td", {}, isolated(cells[k]))),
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

const LISTS = { errors: drawErrors, ranking: drawRanking, groups: drawGroups, findings: drawFindings };

function drawLists() {
  for (const [panel, draw] of Object.entries(LISTS)) {
    if (state.isPrinting || panel === state.panel) draw();
  }
}
