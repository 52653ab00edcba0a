// The first screen: how the errors divide among the kinds, the root causes, and what the checks have gained.

const BEHIND = "The causes are from before your latest answers, which are being scored.";
const CHART = { width: 240, height: 60, margin: 4 };

function kindsPicture() {
  const errors = state.content.errors;
  const counts = setup.kinds.map((kind, k) => ({ kind, k, count: errors.filter((error) => error.kind === kind).length }));
  const parts = counts.filter(({ count }) => count);
  if (!parts.length || state.scored < 0) return null; // the first sample is not in proportion
  const share = ({ k, count }) => element(`i.kind-${k}`, { style: `flex-grow: ${count}` });
  const legend = ({ kind, k, count }) => element("li", {}, element(`i.kind-${k}`, {}), `${kind}: ${count}`);
  return element(
    "figure.kinds",
    { "aria-label": "The errors by their kind of cause" },
    element("div", { "aria-hidden": true }, parts.map(share)),
    element("ul", {}, parts.map(legend)),
  );
}

function rootCause({ id, kind, text, rows: entries, size }, k) {
  const noun = entries[0]?.isOwn ? "test row" : "row";
  return element(
    "li.root",
    {},
    element("p", {}, element(`i.kind-${setup.kinds.indexOf(kind)}`, {}), text),
    size > 0 && queueLink(k ? "" : "primary", "cause", id, `Review ${counted(size, noun)}`),
  );
}

function svg(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

// The gain in accuracy against the checks, over a line at no gain.
function gainChart(classes = "") {
  const last = state.gains.at(-1);
  if (!last?.checks) return null;
  const points = [{ checks: 0, gain: 0 }, ...state.gains];
  const { width, height, margin } = CHART;
  const [low, high] = [Math.min(...points.map(({ gain }) => gain)), Math.max(1, ...points.map(({ gain }) => gain))];
  const x = (checks) => margin + ((width - 2 * margin) * checks) / last.checks;
  const y = (gain) => margin + ((height - 2 * margin) * (high - gain)) / (high - low);
  const told = `${last.gain < 0 ? "" : "+"}${last.gain.toFixed(1)} points on the ${last.rows} rows after ${counted(last.checks, "check")}`;
  const picture = svg(
    "svg",
    { viewBox: `0 0 ${width} ${height}`, "aria-hidden": true },
    svg("line", { x1: 0, x2: width, y1: y(0), y2: y(0) }),
    svg("polyline", { points: points.map(({ checks, gain }) => `${x(checks)},${y(gain)}`).join(" ") }),
  );
  return element(`figure.gain.${classes}`, {}, picture, element("figcaption", {}, told));
}

// While new scores are on their way, the old counts stay together, and say that they are old.
function drawOverview() {
  const { headline, prospects, warnings, causes, outcome, groupRows, payoff } = state.content;
  const progress = state.outcome?.corrections ?? [...state.content.progress, ...payoff];
  const [group] = groupRows;
  fill(
    byId("summary"),
    live && state.scored < store.version && element("p.quiet", {}, store.version ? BEHIND : "All errors are being scored."),
    element("p.lead", {}, headline),
    paragraphs(warnings, "warning"),
    kindsPicture(),
    causes.length > 0 && element("ol.roots", {}, causes.map(rootCause)),
    element("p", {}, prospects.join(" ")),
    element(
      "p.actions",
      {},
      group && queueLink("", "group", group.id, "Review the rows with ", setup.groupColumn, " = ", isolated(group.id)),
      state.content.ranking.length > 0 && element("a.action", { href: "#review", "data-key": "all" }, "Check the likeliest wrong labels"),
    ),
    progress.length > 0 && element(`div.progress.${outcome?.pays === false ? "done" : ""}`, {}, paragraphs(progress), gainChart()),
  );
  fill(byId("facts"), paragraphs(present([setup.files.length > 0 && `Data: ${setup.files.join(" and ")}`, state.content.facts])));
}
