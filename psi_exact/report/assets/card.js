// The review: one suspect at a time, beside the error that it bears on.

const MANY_CLASSES = 12; // past this their buttons scroll, so the two likeliest come first
const TIME_TO_SEE = 300; // milliseconds. An answer that comes sooner was meant for the row before.

const card = {
  entry: null, // stays until it is answered, whatever new scores come, so that no key lands on an unseen row
  error: null, // the name of the one error under review, or null for the whole ranking
  skipped: new Set(),
  history: [], // what undo takes back
  isBusy: false,
  said: null, // what the last step did
  shownAt: -Infinity,
};

const isOpen = ({ row }) => !store.marks.has(row) && !card.skipped.has(row);

// With the newest scores of its error, which may be ahead of the ranking's.
function latest(entry) {
  return { ...entry, ...state.errors.get(entry.error)?.suspects?.find(({ row }) => row === entry.row) };
}

// The ranking may be some answers behind, so a spot check's turn is counted here too.
function nextEntry() {
  if (card.error !== null) return state.errors.get(card.error)?.suspects?.find(isOpen);
  const { ranking } = state.content;
  const spotCheck = ranking.find((entry) => entry.random && isOpen(entry));
  const isDue = spotCheck && (store.marks.size + 1) % setup.spotCheckEvery === 0;
  return isDue ? spotCheck : (ranking.find((entry) => !entry.random && isOpen(entry)) ?? spotCheck);
}

function showCard(entry) {
  card.entry = entry;
  opened.delete("card all");
  keepingPlace(drawCard);
  scrollToPanel();
  if (live) rescore([card.error ?? entry?.error]);
}

// The next row only comes once the answer is kept.
async function answer(choice) {
  const { entry } = card;
  if (!entry || card.isBusy || (choice !== null && !isSeen())) return;
  const done = choice === null ? {} : await whileBusy(mark(entry.row, choice));
  if (!done) return;
  if (choice === null) card.skipped.add(entry.row);
  card.history.push({ entry, choice, before: done.before, stamp: done.stamp });
  card.said = null;
  showCard(nextEntry());
}

const isSeen = () => performance.now() - card.shownAt >= TIME_TO_SEE;

// Only what was done on this page, and only where the row has had no answer since.
async function undo() {
  if (card.isBusy) return;
  const step = card.history.at(-1);
  if (!step) {
    card.said = "Nothing to undo. Earlier answers can be changed under Findings.";
    return keepingPlace(drawCard);
  }
  const done = step.choice === null ? null : await whileBusy(mark(step.entry.row, step.before, step.stamp));
  if (step.choice !== null && !done) return;
  card.history.pop();
  card.skipped.delete(step.entry.row);
  const isOvertaken = done && !done.stamp;
  card.said = [isOvertaken ? "Not undone, since it has a later answer: " : "Undone: ", stepText(step)];
  showCard(isOvertaken ? card.entry : step.entry);
}

async function whileBusy(work) {
  card.isBusy = true;
  const isDone = await work;
  card.isBusy = false;
  return isDone;
}

function reviewError(name) {
  card.error = name;
  location.hash = "review";
  showCard(nextEntry());
}

function onKey(event) {
  if (event.repeat && event.key === "Enter") event.preventDefault(); // held on a button, it would answer row after row
  const isTyping = event.target instanceof HTMLInputElement;
  const isOver = state.isFinished || byId("finishing").open;
  if (state.panel !== "review" || isTyping || isOver || event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
  const key = event.key.toLowerCase();
  const choice = [...setup.classes, setup.drop].findIndex((one) => one.key === key);
  const act = choice >= 0 ? () => answer(choice) : { s: () => answer(null), u: undo, "/": focusClassFilter }[key];
  if (!act) return;
  event.preventDefault();
  act();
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
  return element("input", {
    id: "class-filter",
    type: "search",
    placeholder,
    "aria-label": "Find a class",
    oninput,
    onkeydown,
  });
}

const undoButton = () => button("", "undo", undo, element("kbd", {}, "u"), "undo");

function cardHead(entry) {
  const suggested = entry.random ? undefined : entry.suggested;
  const buttons = [...setup.classes.keys()].map((k) => choiceButton(entry.row, k, `card ${entry.row}`, suggested, answer, true));
  const isMany = buttons.length > MANY_CLASSES;
  return element(
    "div.head",
    {},
    rowTitle(entry.row, "h2"),
    element(
      "div.steps",
      {},
      choiceButton(entry.row, DROP, `card ${entry.row}`, suggested, answer, true),
      button("", "skip", () => answer(null), element("kbd", {}, "s"), "skip"),
      undoButton(),
    ),
    setup.classes.some(({ key }) => !key) && classFilter(buttons),
    element(`div.choices.${isMany ? "many" : ""}`, { role: "group", "aria-label": "Its true label" }, buttons),
  );
}

function errorInView(entry) {
  const error = state.errors.get(entry.error);
  if (isRight(entry.error))
    return element("p.right", {}, "The model now gets test row ", isolated(entry.error), " right.");
  if (!error) return null;
  return [
    element("h3", {}, errorHeading(error)),
    error.place && element("p.quiet", {}, error.place),
    cause(error),
    remarks(error),
    button("link", "card error", () => showError(error.name), "See all its suspects"),
  ];
}

function stepText({ entry, choice }) {
  const { name, label } = rows.get(entry.row);
  const relabelled = () => [choice === label ? "kept as " : "changed to ", isolated(className(choice))];
  const did = choice === null ? "skipped" : choice === DROP ? "dropped" : relabelled();
  return ["row ", isolated(name), " ", did, "."];
}

function lastStep() {
  const step = card.history.at(-1);
  if (card.said) return element("p.last", {}, card.said);
  if (!step) return card.entry && element("p.last", {}, "Read the row, and choose its true label.");
  const fixed =
    isRight(step.entry.error) && element("span.right", {}, " Test row ", isolated(step.entry.error), " is now right.");
  return element("p.last", {}, "Last: ", stepText(step), fixed);
}

function answeredElsewhere({ row }) {
  if (card.isBusy || !store.marks.has(row)) return null;
  const advice = "Yours would replace it. Skip the row to let it stand.";
  return element("p.warning", {}, `This row already has ${answerText(store.marks.get(row))}. ${advice}`);
}

function whyNoneIsLeft() {
  const isBehind = live && Math.max(state.scored, state.rescored.get(card.error)?.version ?? 0) < store.version;
  if (card.error !== null && isRight(card.error)) return "This error is fixed.";
  if (isBehind) return "Looking for more suspects…";
  if (card.error !== null) return "This error has no more suspects listed.";
  if (!state.errors.size) return NO_ERRORS;
  if (live) return "No suspect is left. Press Finish.";
  return "You have been through the list. Save your findings, and run again with them for new suspects.";
}

function endOfList() {
  const again = () => {
    card.skipped.clear();
    showCard(nextEntry());
  };
  return element(
    "div.box",
    {},
    element("p", {}, whyNoneIsLeft()),
    live && state.errors.has(card.error) && [cause, remarks].map((part) => part(state.errors.get(card.error))),
    card.skipped.size > 0 && button("", "again", again, `Go through ${counted(card.skipped.size, "skipped row")}`),
    card.history.length > 0 && undoButton(),
  );
}

let drawnHead = {}; // new scores leave it alone, so that a click or a typed class is not lost

function drawCard() {
  card.entry ??= nextEntry();
  const entry = card.entry && latest(card.entry);
  const only = card.error !== null && [
    element(
      "p",
      {},
      "Reviewing the suspects of test row ",
      isolated(card.error),
      " only. ",
      button("link", "all", () => reviewError(null), "Review all errors"),
    ),
  ];
  fill(byId("card-scope"), only);
  fill(byId("card-last"), lastStep());
  if (drawnHead.of !== card.entry || !entry) {
    const hadFocus = byId("card").contains(document.activeElement);
    if (entry && "of" in drawnHead) card.shownAt = performance.now();
    drawnHead = { of: card.entry };
    fill(byId("card"), entry ? [sticky(cardHead(entry), "--head"), element("div", { id: "card-body" })] : endOfList());
    // The same button of the next row must not have the focus, or a key that scrolls would answer it.
    if (hadFocus && !byId("card").contains(document.activeElement)) byId("card").focus({ preventScroll: true });
  }
  if (!entry) return;
  const error = state.errors.get(entry.error);
  const isStale = entry.error !== undefined && !error;
  const about = isStale ? { ...entry, cause: undefined, why: undefined } : entry;
  const aside = present([errorInView(entry)]);
  fill(
    byId("card-body"),
    element("div.grounds", {}, answeredElsewhere(entry), grounds(about, true)),
    aside.length > 0 && element("aside", {}, aside),
    element("div.cells", {}, comparison(entry, error, "card all")),
  );
}
