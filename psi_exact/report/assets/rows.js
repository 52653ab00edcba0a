// One training row: its label, the buttons that mark it, and its contents beside a test row's.

const FEW_CLASSES = 4; // that all get a button in a list
const FIRST_COLUMNS = 16; // of a comparison; the rest are a click away
const SHORT_CLASS = 20; // characters that fit a column's heading
const GLIMPSE_COLUMNS = 5;
const GLIMPSE_CHARACTERS = 300;
const FIRST_CHARACTERS = 600; // of a cell; the rest are a click away

const DROP = setup.classes.length; // the answer that leaves a training row out

const answerOf = (k) => (k === DROP ? setup.drop : setup.classes[k]);
const className = (k) => answerOf(k)?.name ?? "an unknown class"; // only a test row can have one

function choiceButton(position, k, key, suggested, choose) {
  const isKept = k === rows.get(position).label;
  const made = button(
    `choice.${k === suggested ? "suggested" : isKept ? "kept" : ""}`,
    `${key} ${k}`,
    ({ detail }) => detail < 2 && choose(k), // a double click's second half would withdraw it
    element("span", {}, k === DROP ? "drop the row" : [isKept ? "keep " : "change to ", isolated(className(k))]),
  );
  Object.assign(made.dataset, { row: position, choice: k });
  showChoice(made);
  return made;
}

function showChoice(choice) {
  choice.setAttribute("aria-pressed", store.marks.get(Number(choice.dataset.row)) === Number(choice.dataset.choice));
}

// Buttons and not a menu, in which an arrow key would change the finding. Pressing the chosen one again withdraws it.
function choices(position, suggested, key) {
  const { label, name, isTest } = rows.get(position);
  const choose = (k) => mark([{ row: position, choice: store.marks.get(position) === k ? null : k }]);
  const make = (k) => choiceButton(position, k, key, suggested, choose);
  const all = [...setup.classes.keys()];
  const first = new Set(present([label, suggested, store.marks.get(position), all.length <= FEW_CLASSES && all]));
  const others = all.filter((k) => !first.has(k));
  if (!isTest) first.add(DROP);
  return element(
    "div.choices",
    { role: "group", "aria-label": `True label of ${isTest ? "test " : ""}row ${name}` },
    [...first].map(make),
    others.length > 0 && disclosure("others", `${key} others`, "another class", () => others.map(make)),
  );
}

function rowTitle(position, tag, noun) {
  const { name, place, label, isTest } = rows.get(position);
  noun ??= isTest ? "Test row" : "Row";
  return element(
    "div.title",
    {},
    element(tag, {}, `${noun} `, isolated(name, "name"), " says ", isolated(className(label), "label")),
    place && element("span.quiet", {}, place),
  );
}

function bar(suspect) {
  const filled = element("i", { style: `width: ${suspect.bar}%` });
  return element(
    "span.chance",
    { title: suspect.scores },
    element("span.bar", {}, filled),
    element("b", {}, suspect.cause),
  );
}

// How sure we are, and why. An entry is a suspect of one error, or a row of the ranking or of a set.
function grounds(entry, namesError) {
  if (entry.random) {
    return element(
      "p",
      {},
      element("b.tag", {}, "spot check"),
      " Drawn at random, to measure how many labels are wrong.",
    );
  }
  const suggested = entry.suggested !== undefined && isolated(className(entry.suggested), "label");
  const error = namesError ? ["the error on test\u00a0row\u00a0", isolated(entry.error)] : "this error";
  return [
    entry.cause && element("p", {}, bar(entry), " chance that it is wrong and causes ", error, "."),
    entry.wrong && element("p", {}, `${entry.wrong} chance that it is wrong. Suggested: `, suggested, "."),
  ];
}

// The ties first, then the telling columns. Last and folded away are those that hold only their usual value.
function columnOrder(entry, compared) {
  const ties = entry.columns ?? [];
  const isUsual = (k) =>
    !ties.includes(k) && compared.every((cells) => [setup.columns[k].usual, ""].includes(cells[k]));
  const telling = [...setup.columns.keys()].sort((a, b) => setup.columns[b].telling - setup.columns[a].telling);
  const all = [...new Set([...ties, ...telling])];
  return { telling: all.filter((k) => !isUsual(k)), usual: all.filter(isUsual) };
}

function wholeWords(words) {
  const letter = "[\\p{Lu}\\p{Ll}\\p{N}_]"; // scripts without case may have no spaces between their words either
  const spelt = words.map((word) => word.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&")).join("|");
  return new RegExp(`(?<!${letter})(${spelt})(?!${letter})`, "iu");
}

function withWordsMarked(text, words) {
  if (!words?.length) return text;
  return text.split(wholeWords(words)).map((part, k) => (k % 2 ? element("mark", {}, part) : part));
}

// A live review sends a picture when it is asked for, and the offline page holds small copies.
function picture(position) {
  const { image, cells } = rows.get(position);
  const name = cells[setup.imageColumn];
  const missing = element("span.quiet", {}, `${name} could not be read.`);
  if (!live && !image) return missing;
  const src = live ? `image/${position}${location.search}` : image;
  return element("img", { src, alt: name, loading: "lazy", onerror: ({ target }) => target.replaceWith(missing) });
}

function cellContents(position, k, words, key) {
  if (k === setup.imageColumn) return picture(position);
  const text = rows.get(position).cells[k];
  const cellKey = `${key} ${position} ${k}`;
  if (text.length <= FIRST_CHARACTERS || opened.has(cellKey) || state.isPrinting) return withWordsMarked(text, words);
  const showAll = ({ currentTarget }) => {
    opened.add(cellKey);
    fill(currentTarget.parentElement, withWordsMarked(text, words));
  };
  return [withWordsMarked(text.slice(0, FIRST_CHARACTERS), words), "… ", button("link", cellKey, showAll, "Show all")];
}

// Columns run down the page, so that no width of table or of screen needs scrolling sideways.
function comparison(entry, error, key) {
  const side = (position, noun, label, predicted) => {
    const { name, cells } = rows.get(position);
    const says = present([label, predicted && `predicted ${predicted}`]).join(", ");
    return { position, cells, title: [noun, isolated(name, "name"), label.length <= SHORT_CLASS && [" (", isolated(says), ")"]] };
  };
  const { label, isTest } = rows.get(entry.row);
  const sides = [side(entry.row, isTest ? "test row " : "training row ", className(label))];
  if (rows.get(error?.own)?.cells) sides.push(side(error.own, "test row ", className(error.expected), className(error.predicted)));
  return cellTable(entry, sides, key);
}

function cellTable(entry, sides, key) {
  const order = columnOrder(
    entry,
    sides.map(({ cells }) => cells),
  );
  const all = [...order.telling, ...order.usual];
  const isShort = all.length <= FIRST_COLUMNS || !order.telling.length;
  const nFirst = isShort ? FIRST_COLUMNS : Math.min(order.telling.length, FIRST_COLUMNS);
  const line = (k) => {
    const isTie = entry.columns?.includes(k);
    const words = isTie ? entry.words : [];
    const isText = k !== setup.imageColumn && sides.some(({ cells }) => cells[k].length > GLIMPSE_CHARACTERS / 4);
    const texts = sides.map(({ position }) => element("td", { dir: "auto" }, cellContents(position, k, words, key)));
    const classes = `${isTie && !isText ? "tie" : ""}.${isText ? "text" : ""}`;
    return element(`tr.${classes}`, {}, element("th", { scope: "row" }, setup.columns[k].name), texts);
  };
  const heads = sides.map(({ title }) => element("th", { scope: "col" }, title));
  const head = element("thead", {}, element("tr", {}, element("th", { scope: "col" }, "column"), heads));
  const body = element("tbody", {}, (opened.has(key) ? all : all.slice(0, nFirst)).map(line));
  const table = element("table", {}, head, body);
  if (opened.has(key) || all.length <= nFirst) return table;
  const showAll = ({ currentTarget }) => {
    opened.add(key);
    currentTarget.remove();
    body.append(...all.slice(nFirst).map(line));
  };
  const allUsual = nFirst >= order.telling.length ? " (usual values only)" : "";
  return [table, button("link", key, showAll, `Show ${counted(all.length - nFirst, "more column")}${allUsual}`)];
}

function glimpse(entry, position, nColumns = GLIMPSE_COLUMNS) {
  const { cells } = rows.get(position);
  const { telling, usual } = columnOrder(entry, [cells]);
  const shown = (telling.length ? telling : usual).slice(0, nColumns).map((k) => {
    if (k === setup.imageColumn) return picture(position);
    const text = cells[k].length > GLIMPSE_CHARACTERS ? `${cells[k].slice(0, GLIMPSE_CHARACTERS)}…` : cells[k];
    const value = element("bdi", {}, withWordsMarked(text, entry.columns?.includes(k) ? entry.words : []));
    return element("span", {}, element("span.quiet", {}, setup.columns[k].name), " ", value);
  });
  return element("p.glimpse", {}, shown);
}

// A row in a list. `key` tells it from the same row elsewhere in the page.
function listedRow(entry, error, key, namesError = false) {
  const { cells } = rows.get(entry.row);
  const head = element("div.head", {}, rowTitle(entry.row, "b"), choices(entry.row, entry.suggested, key));
  const details = () => [comparison(entry, error, `${key} all`), entry.scores && element("p.quiet", {}, entry.scores)];
  return element(
    "article.row",
    {},
    sticky(head, "--head"),
    grounds(entry, namesError),
    entry.why && element("p.why", {}, entry.why),
    cells && glimpse(entry, entry.row),
    cells && disclosure("whole", key, error?.suspects ? "Compare with the test row" : "Show the whole row", details),
  );
}
