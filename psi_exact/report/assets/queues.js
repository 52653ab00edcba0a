// What a review goes through: the ranking, or the rows of one cause, group or error. The address says which.

const skipped = new Set(); // rows, until the page is reloaded
const isOpen = ({ row }) => !store.marks.has(row) && !skipped.has(row);

const queueAddress = (kind, name) => `#review/${kind}/${encodeURIComponent(name)}`;
const queueLink = (classes, kind, name, ...label) =>
  element(`a.action.${classes}`, { href: queueAddress(kind, name), "data-key": `${kind} ${name}` }, label);

// Each has a `title`, the `errors` that it is about, and its `entries()`, of which the first open one is next.
function queueAt(address) {
  const [, kind, name = ""] = address.split("/");
  const make = { error: errorQueue, cause: causeQueue, group: groupQueue }[kind] ?? rankingQueue;
  return { address, kind, errors: [], ...make(decodeURIComponent(name)) };
}

function rankingQueue() {
  return { title: "The labels to check first", entries: rankedEntries, size: () => state.content.ranked };
}

// The ranking may be some answers behind, so a spot check's turn is counted here too.
function rankedEntries() {
  const ranking = [...state.content.ranking, ...state.furtherRanking];
  const isDue = (store.marks.size + skipped.size + 1) % setup.spotCheckEvery === 0;
  const [spotChecks, suspects] = [true, false].map((random) => ranking.filter((entry) => entry.random === random));
  return isDue ? [...spotChecks, ...suspects] : [...suspects, ...spotChecks];
}

// New scores may put a cause away once some of its rows are answered. Its queue keeps the rows that it began with.
function fixedQueue(find, title) {
  const first = find() ?? { rows: [], size: 0, errors: [], text: "Your earlier answers have settled it." };
  const entries = () => [...first.rows, ...(first.size > first.rows.length ? (find()?.rows ?? []) : [])];
  const withGrounds = (entry) => ({ ...suspectOf(entry.row), columns: first.columns, ...entry, shared: first.text, isScattered: first.isScattered });
  return { title, errors: first.errors, next: first.next, entries, withGrounds, size: () => first.size };
}

function causeQueue(id) {
  const kind = id.replace(/ \d+$/, "");
  return fixedQueue(() => state.content.causes.find((one) => one.id === id), `Root cause: ${kind}`);
}

function groupQueue(name) {
  return fixedQueue(() => state.content.groupRows.find((one) => one.id === name), [setup.groupColumn, " = ", isolated(name)]);
}

function suspectOf(row) {
  const listed = [...state.errors.values()].flatMap((error) => error.suspects ?? []).filter((one) => one.row === row);
  return listed.sort((a, b) => b.bar - a.bar)[0];
}

function errorQueue(name) {
  return { title: ["Test row ", isolated(name)], errors: [name], error: name, entries: () => errorEntries(name) };
}

// Its own label comes first if that is in doubt. Once labels are an unlikely cause, suspects come only on request.
function errorEntries(name) {
  const error = state.errors.get(name);
  if (!error?.suspects || isRelabelledAsPredicted(error)) return [];
  const cause = error.kind === "bad rows" && state.content.causes.find(({ errors }) => errors.includes(name));
  return present([
    error.isDoubted && { row: error.own, error: name, isOwn: true },
    cause && cause.rows.map((entry) => ({ ...entry, error: name, columns: cause.columns, shared: cause.text })),
    (!error.isSettled || card.queue.goesOn) && error.suspects,
  ]);
}

const isRelabelledAsPredicted = (error) => store.marks.get(error.own) === error.predicted;

function openEntries() {
  const { entries, withGrounds = (entry) => entry } = card.queue;
  const byRow = new Map();
  for (const entry of entries()) if (isOpen(entry) && !byRow.has(entry.row)) byRow.set(entry.row, entry);
  return { size: byRow.size, first: (count) => [...byRow.values()].slice(0, count).map(withGrounds) };
}

// The ending of a queue: what was found, what that did, and what to do next.

function whatWasFound() {
  const { address, entries } = card.queue;
  const stepped = card.history.filter((step) => step.address === address).flatMap((step) => step.changes);
  const met = [...new Set([...entries(), ...stepped].map(({ row }) => row))];
  const answers = met.filter((row) => store.marks.has(row)).map((row) => [store.marks.get(row), rows.get(row).label]);
  const counts = {
    changed: answers.filter(([choice, label]) => ![label, DROP].includes(choice)).length,
    dropped: answers.filter(([choice]) => choice === DROP).length,
    kept: answers.filter(([choice, label]) => choice === label).length,
  };
  const told = Object.entries(counts).filter(([, count]) => count).map(([did, count]) => `${count} ${did}`);
  const sentence = answers.length ? `You checked ${counted(answers.length, "row")}: ${told.join(", ")}.` : "";
  return { sentence, hasChanges: counts.kept < answers.length, skips: met.filter((row) => skipped.has(row)) };
}

function whatItDid({ hasChanges }) {
  const { errors, error: name } = card.queue;
  const error = state.errors.get(name);
  if (error && isRelabelledAsPredicted(error)) return "The test label was wrong, and the model was right.";
  if (name !== undefined && isRight(name)) return "This error is fixed.";
  if (live && Math.max(state.scored, state.rescored.get(name)?.version ?? 0) < store.version) return "Refitting the model…";
  if (!live && hasChanges) return "Save your answers, and run again with them to see what that fixes.";
  if (error) return error.suspects ? "The error remains." : NO_ROOM;
  if (errors.length) return `Of its ${counted(errors.length, "error")}, ${errors.filter(isRight).length} are now right.`;
  return state.errors.size ? `The model still makes ${counted(state.errors.size, "error")}.` : NO_ERRORS;
}

function whatIsLeft() {
  const { entries, size } = card.queue;
  const unseen = (size?.() ?? 0) - new Set(entries().map(({ row }) => row)).size;
  if (unseen <= 0) return null;
  if (live && !card.queue.kind) askFurtherRanking();
  const where = live ? "They come as the scores catch up." : "They come in the next round, once you have saved.";
  return `This list has ${counted(unseen, "further row")}. ${where}`;
}

function nextQueue() {
  const { kind, address } = card.queue;
  const isOther = (kind, name) => queueAddress(kind, name) !== address;
  if (kind === "error") {
    const next = [...state.errors.keys()].find((name) => isOther("error", name) && errorEntries(name).some(isOpen));
    if (next !== undefined) return queueLink("primary", "error", next, "Go to the next error");
  }
  const next = state.content.causes.find(({ id, rows }) => isOther("cause", id) && rows.some(isOpen));
  return next && queueLink("primary", "cause", next.id, `Go to the next cause: ${next.kind}`);
}

function ending() {
  const found = whatWasFound();
  const error = state.errors.get(card.queue.error);
  const remains = error && !isRelabelledAsPredicted(error);
  const restart = (change) => () => {
    change();
    showNext();
  };
  const again = restart(() => found.skips.forEach((row) => skipped.delete(row)));
  const goOn = restart(() => (card.queue.goesOn = true));
  return element(
    "div.ending",
    {},
    element("h2", {}, found.sentence || "No row is left to check here."),
    element("p.lead", {}, whatItDid(found)),
    remains && [cause(error), element("p", {}, error.meaning)],
    paragraphs(present([whatIsLeft(), !found.hasChanges && card.queue.next])),
    element(
      "p.actions",
      {},
      nextQueue(),
      found.skips.length > 0 && button("", "again", again, `Go through ${counted(found.skips.length, "skipped row")}`),
      remains && error.suspects?.some(isOpen) && button("", "go on", goOn, "Check its suspects anyway"),
      element("a.action", { href: "#causes", "data-key": "causes" }, "Back to the causes"),
      button("", "end", () => byId("save").click(), live ? "End the review" : "Save what you have"),
    ),
  );
}
