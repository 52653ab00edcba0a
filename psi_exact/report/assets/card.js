// The review: one row at a time, beside the test row that it bears on. The answers are in a bar that never moves.

const MANY_CLASSES = 12; // past this their buttons scroll, so the two likeliest come first
const TIME_TO_SEE = 300; // milliseconds. An answer that comes sooner was meant for the row before.
const KEEP = "keep"; // the answer that gives each row its own label
const SKIP = "skip";

const card = {
  queue: null,
  entry: null, // stays until it is answered, whatever new scores come, so that no key lands on an unseen row
  isTogether: false, // whether the queue's rows are shown as a grid
  history: [], // what undo takes back
  isBusy: false,
  said: null, // what the last step did
  shownAt: -Infinity,
};

// With the newest scores of its error, which may be ahead of the ranking's.
function latest(entry) {
  return { ...entry, ...state.errors.get(entry.error)?.suspects?.find(({ row }) => row === entry.row) };
}

function openQueue(address) {
  if (card.queue?.address === address) return;
  card.queue = queueAt(address);
  card.entry = grid.entries = null;
  card.isTogether = false;
  document.querySelector('nav [data-panel="review"]').href = address;
  if (live) rescore([card.queue.error]);
}

function showNext(entry = null) {
  card.entry = entry;
  grid.entries = null;
  opened.delete("card all");
  drawCard();
  scrollTo(0, 0);
  if (live) rescore([card.queue.error ?? card.entry?.error]);
}

// The next row only comes once the answer is kept.
async function answer(choice) {
  const entries = card.isTogether ? tickedEntries() : present([card.entry]);
  if (!entries.length || card.isBusy || (choice !== SKIP && !isSeen())) return;
  if (choice === DROP && entries.some(({ row }) => rows.get(row).isTest)) return;
  const changes = entries.map(({ row }) => ({ row, choice: choice === KEEP ? rows.get(row).label : choice }));
  const couldFix = state.errors.has(entries[0].error) && changes[0].choice !== rows.get(changes[0].row).label;
  const done = choice === SKIP ? [] : await whileBusy(mark(changes));
  if (!done) return;
  if (choice === SKIP) for (const { row } of changes) skipped.add(row);
  card.history.push({ address: card.queue.address, entry: entries[0], choice, changes, done, couldFix });
  card.said = null;
  showNext();
}

const isSeen = () => performance.now() - card.shownAt >= TIME_TO_SEE;

// Only what was done on this page, and only where a row has had no answer since.
async function undo() {
  if (card.isBusy) return;
  const step = card.history.at(-1);
  if (!step) {
    card.said = "Nothing to undo. Earlier answers can be changed under Findings.";
    return drawCard();
  }
  const back = step.done.map(({ before, stamp }, k) => ({ row: step.changes[k].row, choice: before, undoing: stamp }));
  const done = back.length ? await whileBusy(mark(back)) : [];
  if (!done) return;
  card.history.pop();
  for (const { row } of step.changes) skipped.delete(row);
  const nOvertaken = done.filter(({ stamp }) => !stamp).length;
  const isRefused = nOvertaken === step.changes.length;
  const but = nOvertaken > 0 && !isRefused && ` ${counted(nOvertaken, "row")} had a later answer, which stands.`;
  card.said = [isRefused ? "Not undone, since it has a later answer: " : "Undone: ", stepText(step), but];
  showNext(isRefused ? card.entry : step.entry);
}

async function whileBusy(work) {
  card.isBusy = true;
  const done = await work;
  card.isBusy = false;
  return done;
}

function onKey(event) {
  if (event.repeat && event.key === "Enter") event.preventDefault(); // held on a button, it would answer row after row
  const isTyping = event.target?.type === "search";
  const isOver = state.isFinished || byId("finishing").open;
  if (state.panel !== "review" || isTyping || isOver || event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
  const key = event.key.toLowerCase();
  const choice = [...setup.classes, setup.drop].findIndex((one) => one.key === key);
  const others = { s: () => answer(SKIP), "=": () => answer(KEEP), u: undo, "/": focusClassFilter, "*": switchView };
  const act = choice >= 0 ? () => answer(choice) : others[key];
  if (!act) return;
  event.preventDefault();
  act();
}

function switchView() {
  card.isTogether = !card.isTogether;
  showNext();
}

const focusClassFilter = () => byId("class-filter")?.focus();

// For the classes that are left over when the keys run out.
function classFilter(buttons) {
  const oninput = ({ target }) => {
    const typed = target.value.toLowerCase();
    buttons.forEach((one, k) => (one.hidden = !className(k).toLowerCase().includes(typed)));
  };
  const onkeydown = ({ key, target }) => {
    const left = buttons.filter((one) => !one.hidden);
    const named = buttons.find((_, k) => className(k).toLowerCase() === target.value.toLowerCase());
    if (key === "Enter") (named ?? (left.length === 1 ? left[0] : null))?.click();
  };
  const placeholder = "/ finds a class";
  return element("input", { id: "class-filter", type: "search", placeholder, "aria-label": "Find a class", oninput, onkeydown });
}

// A double click's second half would answer the next row unseen.
function keyedButton(classes, key, act, isDisabled, ...label) {
  const made = button(classes, `answer ${key}`, ({ detail }) => detail < 2 && act(), key && element("kbd", {}, key), element("span", {}, label));
  return Object.assign(made, { disabled: isDisabled });
}

// Every button is there for every row, so that each keeps its place.
function answerBar(entries) {
  const [entry] = entries;
  const isOver = !entry;
  const { label } = card.isTogether || isOver ? {} : rows.get(entry.row);
  const suggested = card.isTogether || entry?.random ? undefined : entry?.suggested;
  const buttons = setup.classes.map(({ name, key }, k) => {
    const verb = card.isTogether ? "all are " : k === label ? "keep " : "change to ";
    const classes = `choice.${k === suggested ? "suggested" : k === label ? "kept" : ""}`;
    return keyedButton(classes, key, () => answer(k), isOver, element("small", {}, verb), isolated(name));
  });
  const hasTestRow = entries.some(({ row }) => rows.get(row).isTest);
  const isMany = buttons.length > MANY_CLASSES;
  return [
    element(`div.choices.${isMany ? "many" : ""}`, { role: "group", "aria-label": "The true label" }, buttons),
    element(
      "div.steps",
      {},
      setup.classes.some(({ key }) => !key) && classFilter(buttons),
      keyedButton("", "=", () => answer(KEEP), isOver, "keep"),
      keyedButton("", setup.drop.key, () => answer(DROP), isOver || hasTestRow, "drop"),
      keyedButton("", "s", () => answer(SKIP), isOver, "skip"),
      keyedButton("", "u", undo, false, "undo"),
    ),
  ];
}

function stepText({ choice, changes }) {
  const { name, label, isTest } = rows.get(changes[0].row);
  const isOne = changes.length === 1;
  const relabelled = () => [isOne && choice === label ? "kept as " : isOne ? "changed to " : "set to ", isolated(className(choice))];
  const did = { [SKIP]: "skipped", [KEEP]: "kept", [DROP]: "dropped" }[choice] ?? relabelled();
  return [isOne ? [isTest ? "test row " : "row ", isolated(name)] : counted(changes.length, "row"), " ", did, "."];
}

function lastStep() {
  const step = card.history.at(-1);
  if (card.said) return card.said;
  if (!step) return card.entry && "Read the row, and choose its true label.";
  const hasFixed = step.choice !== SKIP && step.couldFix && isRight(step.entry.error);
  return ["Last: ", stepText(step), hasFixed && element("span.right", {}, " Test row ", isolated(step.entry.error), " is now right.")];
}

function answeredElsewhere({ row }) {
  if (card.isBusy || !store.marks.has(row)) return null;
  const advice = "Yours would replace it. Skip the row to let it stand.";
  return element("p.warning", {}, `This row already has ${answerText(store.marks.get(row))}. ${advice}`);
}

// Why this row is shown, in a sentence.
function reason(entry, error) {
  if (entry.random) return [element("b.tag", {}, "spot check"), " Drawn at random, to measure how many labels are wrong."];
  if (entry.isOwn && error?.kind === "unlike training") return error.brief;
  if (entry.isOwn) return ["Is its own label right? ", error && ["The model says ", isolated(className(error.predicted), "label"), "."]];
  if (entry.shared && !(entry.isScattered && entry.why)) return entry.shared;
  const guess = ["It may really be ", isolated(className(entry.suggested), "label")];
  if (!error) return [guess, "."];
  return [guess, `, and mislead the model: ${entry.why[0].toLowerCase()}${entry.why.slice(1)}`];
}

function figures(entry, error) {
  const aboutError = error && [
    element("h3", {}, errorHeading(error)),
    cause(error),
    remarks(error),
    button("link", "card error", () => showError(error.name), "See all its suspects"),
  ];
  const contents = present([!entry.random && grounds(error ? entry : { ...entry, cause: undefined }, true), aboutError]);
  return contents.length > 0 && disclosure("figures", "card figures", "The figures", () => contents);
}

// An error that has been fixed meanwhile is not cited.
function cardBody(entry) {
  const error = state.errors.get(entry.error);
  return [
    rowTitle(entry.row, "h2"),
    answeredElsewhere(entry),
    element("div.cells", {}, comparison(entry, entry.isOwn ? null : error, "card all")),
    element("p.reason", {}, reason(entry, error)),
    figures(entry, error),
  ];
}

function scopeLine() {
  const { title, kind } = card.queue;
  const view = [element("kbd", {}, "*"), card.isTogether ? "One by one" : "See them together"];
  return [
    element("b", {}, title),
    kind && element("span.quiet", {}, `${openEntries().size} left`),
    button("link", "view", switchView, view),
    kind && element("a", { href: "#review", "data-key": "all" }, "All labels"),
    gainChart("small"),
  ];
}

let drawnBar = {}; // new scores leave it alone, so that a click or a typed class is not lost

function drawCard() {
  if (state.panel !== "review") return;
  if (card.isTogether) card.entry = null;
  else card.entry ??= openEntries().first(1)[0];
  const isNewGrid = card.isTogether && !grid.entries?.length;
  if (isNewGrid) grid.entries = openEntries().first(TILES);
  const entries = card.isTogether ? grid.entries : present([card.entry]);
  fill(byId("card-scope"), scopeLine());
  if (!entries.length) fill(byId("card"), ending());
  else if (!card.isTogether) fill(byId("card"), cardBody(latest(card.entry)));
  else if (isNewGrid) fill(byId("card"), tiles());
  fill(byId("card-last"), card.isTogether && entries.length > 0 && [element("b", { id: "ticked" }, tickedText()), " "], lastStep());
  const shown = entries.length ? (card.entry ?? entries) : null;
  if ("of" in drawnBar && drawnBar.of === shown) return;
  const hadFocus = byId("answers").contains(document.activeElement);
  if ("of" in drawnBar) card.shownAt = performance.now();
  drawnBar = { of: shown };
  byId("answer-buttons").replaceChildren(...answerBar(entries));
  // The same button must not have the focus for the next row, or a key that scrolls would answer it.
  if (hadFocus) byId("card").focus({ preventScroll: true });
}
