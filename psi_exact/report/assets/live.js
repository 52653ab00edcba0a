// The live review's new scores. The quickest come first: the errors in view, then the outcome, then everything.

const POLL_MILLISECONDS = 400;
const RETRY_MILLISECONDS = 5000; // a forwarded port may come back

// What waits to be asked for. Of the errors in view, only the latest count.
const wanted = { names: [], sets: [], isAsking: false, corrections: null };

function rescore(names) {
  wanted.names = present(names);
  catchUp();
}

const askedSets = new Map(); // by name, the version that was last asked for, so that no request repeats

function findSet(name) {
  if (askedSets.get(name) === store.version) return;
  askedSets.set(name, store.version);
  wanted.sets.push(name);
  catchUp();
}

async function catchUp() {
  if (wanted.isAsking) return;
  wanted.isAsking = true;
  try {
    while (await askNext()) redraw();
  } catch (failure) {
    if (!state.isFinished) notify(failure.message);
  }
  wanted.isAsking = false;
}

// Returns whether there was anything to ask for.
async function askNext() {
  const { names, sets } = wanted;
  const versionOf = (name) =>
    state.rescored.get(name)?.version ?? (state.errors.get(name)?.suspects ? state.scored : -1);
  const stale = [...new Set(names)].filter((name) => state.errors.has(name) && versionOf(name) < store.version);
  wanted.names = [];
  if (stale.length) {
    await askErrors(stale, false);
  } else if (sets.length) {
    await askErrors([sets.pop()], true);
  } else if (wanted.corrections !== String(corrections()) && state.scored < store.version) {
    wanted.corrections = String(corrections());
    state.outcome = await store.ask("outcome");
  } else {
    return false;
  }
  return true;
}

async function askErrors(names, sets) {
  const { version, errors, skipped, rows: more } = await store.ask("errors", { names, sets });
  learnRows(more);
  for (const name of names) {
    const error = skipped.includes(name) ? state.errors.get(name) : errors.find((one) => one.name === name);
    state.rescored.set(name, { version, error });
    if (error?.set) state.sets.set(name, { ...error.set, version });
  }
}

function takeRound({ scored, content }) {
  state.scored = scored;
  takeContent(content);
  redraw();
}

function redraw() {
  keepingPlace(() => {
    byId("summary").style.minHeight = `${byId("summary").offsetHeight}px`;
    mergeErrors();
    drawSummary();
    draw();
  });
}

async function poll(wasLost = false) {
  let isLost = false;
  try {
    const { version, scored, failure } = await store.ask("status");
    if (wasLost) notify("The review is back. Answers given in between were not saved.");
    if (version > store.version) store.take(await store.ask("answers"));
    if (scored > state.scored) takeRound(await store.ask("round"));
    if (failure) notify(`Your answers are saved, but could not be scored. ${failure}`);
  } catch (failure) {
    if (state.isFinished) return;
    notify(failure.message);
    isLost = true;
  }
  setTimeout(() => poll(isLost), isLost ? RETRY_MILLISECONDS : POLL_MILLISECONDS);
}

async function askToFinish() {
  const status = await store.ask("status").catch((failure) => notify(failure.message));
  if (!status) return;
  const { path, exists } = status.file;
  const dialog = byId("finishing");
  const confirm = () => {
    dialog.close();
    finish(exists);
  };
  fill(
    dialog,
    element("p", {}, "End the review, and write ", isolated(path), ` with ${counted(corrections().length, "correction")}?`),
    exists && element("p.warning", {}, "That file exists already. It will be replaced, with any edits made to it."),
    button("", "go on", () => dialog.close(), "Keep reviewing"),
    button("primary", "finish", confirm, exists ? "Replace the file" : "Write the file"),
  );
  dialog.showModal();
}

async function finish(replace) {
  state.isFinished = true;
  notify("Writing the corrected file, and scoring your last answers…", "success");
  drawStatus();
  try {
    const { sentences, ...round } = await store.ask("finish", { replace });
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
