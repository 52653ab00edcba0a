// A queue's rows together. An answer goes only to those that have been on the screen, and are still ticked.

const TILES = 48;
const TILE_COLUMNS = 8;
const SEEN_SHARE = 0.8; // of a tile, or of the room for one that is taller

const grid = { entries: null, ticked: new Set(), unticked: new Set(), watcher: null };

const tickedEntries = () => grid.entries.filter(({ row }) => grid.ticked.has(row));

const tickedText = () => `An answer goes to the ${counted(tickedEntries().length, "ticked row")}.`;

function tick(box, isTicked) {
  const row = Number(box.dataset.row);
  box.checked = isTicked;
  grid.ticked[isTicked ? "add" : "delete"](row);
  grid.unticked[isTicked ? "delete" : "add"](row);
  if (byId("ticked")) byId("ticked").textContent = tickedText();
}

function onTilesSeen(sightings) {
  for (const { target, intersectionRect, boundingClientRect, rootBounds } of sightings) {
    const box = target.querySelector("input");
    if (!target.isConnected || !boundingClientRect.height) continue;
    if (intersectionRect.height < SEEN_SHARE * Math.min(boundingClientRect.height, rootBounds.height)) continue;
    grid.watcher.unobserve(target);
    if (!grid.unticked.has(Number(box.dataset.row))) tick(box, true);
  }
}

function tile(entry) {
  const { name, label, isTest } = rows.get(entry.row);
  const key = `tile ${entry.row}`;
  const box = element("input", { type: "checkbox", "data-row": entry.row, "data-key": key, onchange: () => tick(box, box.checked) });
  const made = element(
    "div.tile",
    {},
    element("label", {}, box, isTest ? "Test row " : "Row ", isolated(name, "name"), " says ", isolated(className(label), "label")),
    glimpse(entry, entry.row, TILE_COLUMNS),
    disclosure("whole", `${key} whole`, "The whole row", () => comparison(entry, null, `${key} all`)),
  );
  grid.watcher.observe(made);
  return made;
}

function tiles() {
  grid.ticked.clear();
  grid.watcher?.disconnect();
  const rootMargin = `-${byId("toolbar").offsetHeight}px 0px -${byId("answers").offsetHeight}px`;
  grid.watcher = new IntersectionObserver(onTilesSeen, { rootMargin, threshold: Array.from({ length: 11 }, (_, k) => k / 10) });
  return [
    element("p.reason", {}, grid.entries[0].shared, " Rows are ticked as you see them. Untick any that differ."),
    element("div.tiles", {}, grid.entries.map(tile)),
  ];
}
