// The live review's new scores. The quickest come first: the errors in view, then the outcome, then everything.

const POLL_MILLISECONDS = 400;
const RETRY_MILLISECONDS = 5000; // a forwarded port may come back

// What waits to be asked for. Of the errors in view, only the latest count.
const wanted = { names: [], sets: [], ranked: 0, askedRanked: 0, isAsking: false, corrections: null };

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

// For someone who has skipped all that the page was given.
function askFurtherRanking() {
  wanted.ranked = 2 * Math.max(state.content.ranking.length, state.furtherRanking.length);
  setTimeout(catchUp);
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
  } else if (wanted.ranked > wanted.askedRanked) {
    wanted.askedRanked = wanted.ranked;
    const further = await store.ask("ranking", { length: wanted.ranked });
    learnRows(further.rows);
    state.furtherRanking = further.ranking;
  } else if (sets.length) {
    await askErrors([sets.pop()], true);
  } else if (wanted.corrections !== String(corrections()) && state.scored < store.version) {
    wanted.corrections = String(corrections());
    state.outcome = await store.ask("outcome");
    state.gains = state.outcome.gains;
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

function takeRound({ scored, content, gains }) {
  state.gains = gains;
  state.scored = scored;
  takeContent(content);
  redraw();
}

function redraw() {
  mergeErrors();
  draw();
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
