// The page as a whole: its summary, its tabs, and in a live review the new scores.

const NO_ERRORS = "The rows that were looked at have no error, so there is nothing to explain.";
const POLL_MILLISECONDS = 400;
const PANELS = ["review", "errors", "ranking", "findings", "about"];

const state = {
  content: null,
  errors: new Map(), // by name
  repairs: new Map(),
  scored: live?.scored, // the version of the answers that `content` follows
  rescored: new Map(), // errors that were scored on their own, by name: { version, error }
  panel: null,
  isPrinting: false,
  isFinished: false,
};

function takeContent(content) {
  learnRows(content.rows);
  state.content = content;
  state.errors = new Map(content.errors.map((error) => [error.name, error]));
  for (const error of content.errors) if (error.repair) state.repairs.set(error.name, error.repair);
  takeRescored();
}

// A test row that could not be scored is not among the errors, but is still wrong.
const isRight = (name) => name !== undefined && !state.errors.has(name) && !state.content.skipped.includes(name);

function takeRescored() {
  for (const [name, { version, error }] of state.rescored) {
    if (version < state.scored) state.rescored.delete(name);
    else if (error) state.errors.set(name, error);
    else state.errors.delete(name);
  }
}

// A notice that already says as much stays, since it may also say that an answer was lost.
function notify(text, style = "warning") {
  if (text && byId("notice").textContent.includes(text)) return;
  Object.assign(byId("notice"), { textContent: text, hidden: !text, className: style });
}

async function mark(position, choice) {
  try {
    await store.mark(position, choice);
    return true;
  } catch (failure) {
    notify(`That answer was NOT saved. ${failure.message}`);
    return false;
  }
}

function onMarksChanged() {
  notify("");
  document.querySelectorAll(".choice").forEach(showChoice);
  // A row that was marked in a list, or in another tab, needs no second answer.
  if (card.entry && !card.isBusy && store.marks.has(card.entry.row)) card.entry = null;
  draw();
}

function drawSummary() {
  const { headline, prospects, progress, warnings, shared, outcome } = state.content;
  fill(
    byId("summary"),
    element("p.lead", {}, headline),
    element("p", {}, prospects.join(" ")),
    shared.length > 0 && element("details.shared", {}, element("summary", { "data-key": "shared" }, "The suspects share: ", shared[0], shared.length > 1 && `; and ${shared.length - 1} more`), paragraphs(shared.slice(1)), element("p.quiet", {}, "A shared batch or source may mean that labels went wrong together. A shared feature may only mean that the suspects resemble the errors.")),
    paragraphs(warnings, "warning"),
    progress.length > 0 && element(`div.progress.${outcome?.pays === false ? "done" : ""}`, {}, paragraphs(progress)),
  );
  fill(byId("facts"), paragraphs(present([setup.files.length > 0 && `Data: ${setup.files.join(" and ")}`, state.content.facts])));
}

function drawStatus() {
  const changed = [...store.marks].filter(([row, choice]) => rows.has(row) && rows.get(row).label !== choice);
  let standing = store.isSaved ? store.marks.size > 0 && "saved" : "not saved";
  if (live) standing = state.scored < store.version ? "saved, scoring…" : store.marks.size > 0 && "saved";
  byId("status").textContent = present([`${store.marks.size} checked, ${changed.length} changed`, standing]).join(" · ");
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
  draw();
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
  store.save();
  const next = setup.files.length ? "Run the command again with --verified verified.csv" : "Read it with read_verified and pass that to result.update";
  notify(`Saved verified.csv to your downloads. ${next} for new scores and what your corrections fixed.`, "success");
}

async function finish() {
  state.isFinished = true;
  notify("Writing the corrected file, and scoring your last answers…", "success");
  drawStatus();
  try {
    const { sentences, ...round } = await store.ask("finish", {});
    takeRound(round);
    notify(`${sentences.join(" ")} The review has ended.`, "success");
    document.querySelector("main").classList.add("ended");
    scrollTo(0, 0);
  } catch (failure) {
    state.isFinished = false;
    notify(failure.message);
    drawStatus();
  }
}

function takeRound({ scored, content }) {
  state.scored = scored;
  takeContent(content);
  keepingPlace(() => {
    drawSummary();
    draw();
  });
}

// The summary may grow or shrink. What is being read or pointed at below it stays where it is.
function keepingPlace(redraw) {
  const top = () => document.querySelector("main").getBoundingClientRect().top;
  const before = top();
  byId("summary").style.minHeight = `${byId("summary").offsetHeight}px`;
  redraw();
  if (scrollY > 0 || document.querySelector(".choices:hover")) scrollBy(0, top() - before);
}

const rescoring = { isRunning: false, names: [], repair: null };

// New scores for the errors in view, long before those of all errors. Only the latest request waits its turn.
async function rescore(names, withRepair = false) {
  if (withRepair) rescoring.repair = names[0];
  else rescoring.names = present(names);
  if (rescoring.isRunning) return;
  rescoring.isRunning = true;
  try {
    for (let request; (request = nextRescoring()); ) {
      const { version, errors, skipped, rows: more } = await store.ask("errors", request);
      learnRows(more);
      for (const name of request.names.filter((one) => !skipped.includes(one))) {
        const error = errors.find((one) => one.name === name);
        state.rescored.set(name, { version, error });
        if (error?.repair) state.repairs.set(name, error.repair);
      }
      takeRescored();
      draw();
    }
  } catch (failure) {
    if (!state.isFinished) notify(failure.message);
  }
  rescoring.isRunning = false;
}

function nextRescoring() {
  const { repair, names } = rescoring;
  if (repair !== null) {
    rescoring.repair = null;
    return { names: [repair], repair: true };
  }
  rescoring.names = [];
  const versionOf = (name) => state.rescored.get(name)?.version ?? (state.errors.get(name)?.suspects ? state.scored : -1);
  const stale = [...new Set(names)].filter((name) => versionOf(name) < store.version);
  return stale.length > 0 && { names: stale, repair: false };
}

async function poll() {
  try {
    const { version, scored, failure } = await store.ask("status");
    if (version > store.version) store.take(await store.ask("answers"));
    if (scored > state.scored) takeRound(await store.ask("round"));
    if (failure) notify(`Your answers are saved, but could not be scored. ${failure}`);
  } catch (failure) {
    if (!state.isFinished) notify(failure.message);
    return;
  }
  setTimeout(poll, POLL_MILLISECONDS);
}

takeContent(firstContent);
const store = live ? new ServerStore(onMarksChanged) : new BrowserStore(firstContent.verified, onMarksChanged);
sticky(byId("toolbar"), "--toolbar");
byId("save").addEventListener("click", live ? finish : save);
byId("search").addEventListener("input", drawErrors);
addEventListener("hashchange", showPanel);
addEventListener("keydown", onKey);
addEventListener("beforeprint", preparePrint);
if (live) poll();
else addEventListener("beforeunload", (event) => store.entries.size > 0 && !store.isSaved && event.preventDefault());
drawSummary();
showPanel();
