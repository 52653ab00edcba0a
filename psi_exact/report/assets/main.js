// The page as a whole: its state, its tabs and its status.

const NO_ERRORS = "The rows that were looked at have no error, so there is nothing to explain.";
const PANELS = [...document.querySelectorAll("nav a")].map(({ dataset }) => dataset.panel);

const state = {
  content: null,
  errors: new Map(), // by name
  sets: new Map(), // the errors' sets of labels, by name
  scored: live?.scored, // the version of the answers that `content` follows
  rescored: new Map(), // errors that were scored on their own, by name: { version, error }
  outcome: null, // of a fit that is ahead of `content`: { version, wrong, corrections }
  gains: live?.gains ?? present([firstContent.gain]), // the gain in accuracy as the checks went on
  furtherRanking: [], // past what `content` has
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

// Returns what the store does, or null if the answers were not saved.
async function mark(changes) {
  if (state.isFinished) return null;
  const shown = changes.map(({ row }) => store.marks.get(row) ?? null);
  for (const { row } of changes) ownAnswers.delete(row);
  try {
    const done = await store.mark(changes);
    for (const [k, { row, choice }] of changes.entries()) if (done[k].stamp) ownAnswers.set(row, choice);
    const news = done.find(({ stamp, before }, k) => stamp && ![shown[k], changes[k].choice, null].includes(before));
    notify(news ? `That replaces ${answerText(news.before)}, which another tab had just given.` : "");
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
  document.querySelectorAll(".choice[data-row]").forEach(showChoice);
  draw();
  if (live) setTimeout(catchUp); // once the card has moved on, and asked for its error
}

const corrections = () => [...store.marks].filter(([row, choice]) => rows.has(row) && rows.get(row).label !== choice);

function drawStatus() {
  let standing = store.isSaved ? store.marks.size > 0 && "saved" : "not saved";
  if (live) standing = Math.max(state.scored, 0) < store.version ? "saved, scoring…" : store.marks.size > 0 && "saved";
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
  const [asked] = location.hash.slice(1).split("/");
  state.panel = PANELS.includes(asked) ? asked : PANELS[0];
  for (const panel of PANELS) {
    byId(`panel-${panel}`).classList.toggle("shown", panel === state.panel);
    document.querySelector(`nav [data-panel="${panel}"]`).ariaCurrent = panel === state.panel ? "page" : null;
  }
  orders.clear();
  if (state.panel === "review") openQueue(location.hash);
  if (store.marks.has(card.entry?.row)) card.entry = null; // it was marked in a list, and needs no second answer
  grid.entries = null;
  draw();
  scrollTo(0, 0);
  if (state.panel === "review") byId("card").focus({ preventScroll: true });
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

function nextRound(file) {
  if (!setup.files.length) return `Read ${file} with read_verified, and pass that to result.update.`;
  return `Run the command again with --verified ${file}, and with --corrected or --cleaned for a new training file.`;
}

function save() {
  const name = store.save();
  notify(`Saved ${name} to your downloads. ${nextRound(name)}`, "success");
}

takeContent(firstContent);
const store = live ? new ServerStore(onMarksChanged) : new BrowserStore(firstContent.verified, onMarksChanged);
sticky(byId("toolbar"), "--toolbar");
sticky(byId("answers"), "--answers");
byId("save").addEventListener("click", live ? askToFinish : save);
byId("search").addEventListener("input", drawErrors);
addEventListener("hashchange", showPanel);
addEventListener("keydown", onKey);
byId("notice").addEventListener("click", () => notify(""));
addEventListener("beforeprint", preparePrint);
if (live) poll();
else addEventListener("beforeunload", (event) => store.entries.size > 0 && !store.isSaved && event.preventDefault());
drawOverview();
showPanel();
