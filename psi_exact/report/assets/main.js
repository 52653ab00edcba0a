// The page as a whole: its summary, its tabs and its status.

const NO_ERRORS = "The rows that were looked at have no error, so there is nothing to explain.";
const PANELS = [...document.querySelectorAll("nav a")].map(({ hash }) => hash.slice(1));

const state = {
  content: null,
  errors: new Map(), // by name
  sets: new Map(), // the errors' sets of labels, by name
  scored: live?.scored, // the version of the answers that `content` follows
  rescored: new Map(), // errors that were scored on their own, by name: { version, error }
  outcome: null, // of a fit that is ahead of `content`: { version, wrong, corrections }
  panel: null,
  isPrinting: false,
  isFinished: false,
};

function takeContent(content) {
  learnRows(content.rows);
  state.content = content;
  for (const error of content.errors) if (error.set) state.sets.set(error.name, error.set);
  mergeErrors();
}

// The last full round, under whatever has come since.
function mergeErrors() {
  state.errors = new Map(state.content.errors.map((error) => [error.name, error]));
  for (const [name, { version, error }] of state.rescored) {
    if (version < state.scored || (version === state.scored && state.errors.get(name)?.suspects))
      state.rescored.delete(name);
    else if (error) state.errors.set(name, error);
    else state.errors.delete(name);
  }
  if (state.outcome?.version <= state.scored) state.outcome = null;
  const wrong = new Set(state.outcome?.wrong ?? state.errors.keys());
  for (const name of state.errors.keys()) if (!wrong.has(name)) state.errors.delete(name);
}

// A test row that could not be scored, or has not been yet, is not among the errors, but is still wrong.
function isRight(name) {
  if (name === undefined || state.errors.has(name) || state.content.skipped.includes(name)) return false;
  return !state.outcome?.wrong.includes(name);
}

// A notice that already says as much stays, since it may also say that an answer was lost.
function notify(text, style = "warning") {
  if (text && byId("notice").textContent.includes(text)) return;
  Object.assign(byId("notice"), { textContent: text, hidden: !text, className: style });
}

const ownAnswers = new Map(); // the latest that this tab gave, by row

const answerText = (choice) => (choice === null ? "no answer" : `the answer "${className(choice)}"`);

// Returns what the store does, or null if the answer was not saved.
async function mark(position, choice, undoing) {
  if (state.isFinished) return null;
  const shown = store.marks.get(position) ?? null;
  ownAnswers.delete(position);
  try {
    const done = await store.mark(position, choice, undoing);
    if (!done.stamp) return done;
    ownAnswers.set(position, choice);
    const isNews = ![shown, choice, null].includes(done.before);
    notify(isNews ? `That replaces ${answerText(done.before)}, which another tab had just given this row.` : "");
    return done;
  } catch (failure) {
    notify(`That answer was NOT saved. ${failure.message}`);
    return null;
  }
}

function onMarksChanged() {
  for (const [position, choice] of ownAnswers) {
    const now = store.marks.get(position) ?? null;
    if (now === choice) continue;
    ownAnswers.delete(position);
    notify(`Row ${rows.get(position).name} now has ${answerText(now)}: another tab replaced yours.`);
  }
  document.querySelectorAll(".choice").forEach(showChoice);
  keepingPlace(draw);
  if (live) setTimeout(catchUp); // once the card has moved on, and asked for its error
}

// What stands above the card may grow. The card stays where it is, so that no button slides under a finger.
function keepingPlace(work) {
  const top = () => (state.panel === "review" ? byId("card") : document.querySelector("main")).getBoundingClientRect().top;
  const before = top();
  work();
  scrollBy(0, top() - before);
}

function rootCauses([first, ...others]) {
  const list = () => element("ol", { start: 2 }, others.map((text) => element("li", {}, text)));
  return element(
    "div.causes",
    {},
    element("p.cause", {}, element("b", {}, "Root cause: "), first),
    others.length > 0 && disclosure("", "causes", counted(others.length, "more cause"), list),
  );
}

function drawSummary() {
  const { headline, prospects, warnings, causes, outcome } = state.content;
  const progress = [...(state.outcome?.corrections ?? state.content.progress), ...state.content.payoff];
  fill(
    byId("summary"),
    element("p.lead", {}, headline),
    causes.length > 0 && rootCauses(causes),
    element("p", {}, prospects.join(" ")),
    paragraphs(warnings, "warning"),
    progress.length > 0 && element(`div.progress.${outcome?.pays === false ? "done" : ""}`, {}, paragraphs(progress)),
  );
  fill(
    byId("facts"),
    paragraphs(present([setup.files.length > 0 && `Data: ${setup.files.join(" and ")}`, state.content.facts])),
  );
}

const corrections = () => [...store.marks].filter(([row, choice]) => rows.has(row) && rows.get(row).label !== choice);

function drawStatus() {
  let standing = store.isSaved ? store.marks.size > 0 && "saved" : "not saved";
  if (live) standing = state.scored < store.version ? "saved, scoring…" : store.marks.size > 0 && "saved";
  const counts = `${store.marks.size} checked, ${corrections().length} changed`;
  byId("status").textContent = standing ? `${counts} · ${standing}` : counts;
  byId("save").disabled = live ? state.isFinished : !store.marks.size && store.isSaved;
  byId("save").classList.toggle("primary", Boolean(live) || !store.isSaved);
}

function draw() {
  drawStatus();
  drawCard();
  drawLists();
}

function showPanel() {
  const asked = location.hash.slice(1);
  state.panel = PANELS.includes(asked) ? asked : PANELS[0];
  for (const panel of PANELS) {
    byId(`panel-${panel}`).classList.toggle("shown", panel === state.panel);
    document.querySelector(`nav [href="#${panel}"]`).ariaCurrent = panel === state.panel ? "page" : null;
  }
  orders.clear();
  if (store.marks.has(card.entry?.row)) card.entry = null; // it was marked in a list, and needs no second answer
  draw();
  scrollToPanel();
}

// Back to its top, if that has left the screen.
function scrollToPanel() {
  const covered = Math.max(byId("toolbar").getBoundingClientRect().bottom, 0);
  scrollBy(0, Math.min(document.querySelector("main").getBoundingClientRect().top - covered, 0));
}

function showError(name) {
  byId("search").value = name;
  opened.add(errorKey({ name }));
  location.hash = "errors";
}

// Paper has no tabs and no clicks, so it gets every list, with the clearest errors open.
function preparePrint() {
  const before = new Set(opened);
  state.isPrinting = true;
  for (const error of [...state.errors.values()].slice(0, state.content.detailed)) opened.add(errorKey(error));
  drawLists();
  const restore = () => {
    state.isPrinting = false;
    for (const key of opened) if (!before.has(key)) opened.delete(key);
    drawLists();
  };
  addEventListener("afterprint", restore, { once: true });
}

function save() {
  const name = store.save();
  const next = setup.files.length
    ? `Run the command again with --verified ${name}`
    : "Read it with read_verified and pass that to result.update";
  notify(`Saved ${name} to your downloads. ${next} for new scores and what your corrections fixed.`, "success");
}

takeContent(firstContent);
const store = live ? new ServerStore(onMarksChanged) : new BrowserStore(firstContent.verified, onMarksChanged);
sticky(byId("toolbar"), "--toolbar");
byId("save").addEventListener("click", live ? askToFinish : save);
byId("search").addEventListener("input", drawErrors);
addEventListener("hashchange", showPanel);
addEventListener("keydown", onKey);
byId("notice").addEventListener("click", () => notify(""));
addEventListener("beforeprint", preparePrint);
if (live) poll();
else addEventListener("beforeunload", (event) => store.entries.size > 0 && !store.isSaved && event.preventDefault());
drawSummary();
showPanel();
