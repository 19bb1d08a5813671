// Vega-Lite charts in the page's colours.

const NARROW_WIDTH = 700; // as in page.css
const CURVE_SHAPES = { circle: "●", square: "■", "triangle-up": "▲", diamond: "◆", "triangle-down": "▼", cross: "✚", "triangle-right": "▶" };
const MOST_CURVES = Object.keys(CURVE_SHAPES).length;
let pendingCharts = [], drawnCharts = [];

function colour(name) {
  const probe = document.body.appendChild(h("i", { style: `color: var(--${name})` }));
  const resolved = getComputedStyle(probe).color;
  probe.remove();
  return resolved;
}

const curveColours = () => [colour("accent"), "#e07b1a", "#1a9e8f", "#b05fc9", "#d0527e", "#8a8f3a", colour("quiet")];
const inGroupsOf = (size, items) => [...Map.groupBy(items, (_, index) => Math.floor(index / size)).values()];

// The encodings of curves that are named in `case`, and a legend whose long names wrap.
function curveStyles(names) {
  const colours = curveColours(), signs = Object.values(CURVE_SHAPES);
  const by = (range) => ({ field: "case", type: "nominal", scale: { domain: names, range }, legend: null });
  const entries = names.map((name, index) => h("span", h("b", { style: `color: ${colours[index]}` }, signs[index]), ` ${name}`));
  return { color: by(colours), shape: by(Object.keys(CURVE_SHAPES)), legend: h("p.legend.small", entries) };
}

// `onPick` gets the datum that was clicked, and the x value under the pointer.
function chart(title, spec, { note, legend, onPick, height = 220 } = {}) {
  const element = h("div.chart", { role: "img", "aria-label": title, style: `min-height: ${height}px` });
  pendingCharts.push({ element, onPick, spec: { width: "container", height, autosize: { type: "fit", contains: "padding" }, ...spec } });
  return h("div.card", h("h3", title), note && h("p.quiet.small", note), legend, element);
}

async function drawCharts() {
  drawnCharts.splice(0).forEach((drawn) => drawn.finalize());
  const charts = pendingCharts.splice(0).filter(({ element }) => element.isConnected);
  if (!charts.length) return;
  once("vega", () => document.head.append(h("script", { type: "module" }, document.getElementById("vega").textContent)));
  while (!window.vegaEmbed) await new Promise((resume) => setTimeout(resume, 10));
  const [quietly, line] = [colour("quiet"), colour("line")];
  const text = { labelColor: quietly, titleColor: quietly, labelFontSize: 12, titleFontSize: 12, titleFontWeight: 400 };
  const config = {
    background: null,
    font: getComputedStyle(document.body).fontFamily,
    view: { stroke: null },
    mark: { color: colour("accent") },
    axis: { ...text, gridColor: line, domainColor: line, tickColor: line, labelOverlap: true, labelSeparation: 10 },
    axisX: { grid: false },
    axisY: { tickCount: 5 },
    legend: { ...text, orient: "bottom", title: null, labelLimit: 330, columns: innerWidth < NARROW_WIDTH ? 1 : 2 },
    range: { category: curveColours() },
  };
  for (const { element, spec, onPick } of charts) {
    const drawn = await vegaEmbed(element, spec, { actions: false, renderer: "svg", config });
    const xAt = (event) => drawn.view.scale("x").invert(event.clientX - element.querySelector(".role-frame > g").getScreenCTM().e);
    drawn.view.addEventListener("click", (event, item) => {
      // A line or a band is one item, whose datum is its first point.
      const isCurve = ["line", "area"].includes(item?.mark.marktype);
      if (item?.datum && onPick) onPick(isCurve ? null : item.datum.datum ?? item.datum, xAt(event));
    });
    drawnCharts.push(drawn);
  }
}

// An axis in the unit in which the values read best. Divide them by its `size`.
function axisFor(values, name, unit, more = {}) {
  const { name: scaled, size } = scaleFor(median(values.map(Math.abs)), unit);
  return { size, y: { field: "y", type: "quantitative", title: scaled || name, scale: { zero: false, padding: 10 }, ...more } };
}

const tooltips = (...names) => names.map((field) => ({ field, type: "nominal" }));

// A series over time: its band, its changes, failed nights, and changes of its build.
function trendChart(suite, series, points, { from = -Infinity, to = Infinity, height = 340 } = {}) {
  const within = (run) => run && run.started >= from && run.started <= to;
  const shown = points.filter((point) => within(point.run));
  if (!shown.length) return h("p.card.quiet", "It has no successful measurement in these runs.");
  const { size, y } = axisFor(shown.map((point) => point.value), series.name, series.unit);
  const placeOf = (run) => ({ x: run.started, run: when(run.started), id: run.id });
  const values = shown.map((point) => ({
    ...placeOf(point.run), y: point.value / size, low: (point.low ?? point.value) / size, high: (point.high ?? point.value) / size,
    value: quantity(point.value, series.unit), "95% interval": interval(point, series.unit) || "none",
    own: hasSoftware(point) ? point.software / size : null, software: hasSoftware(point) ? quantity(point.software, series.unit) : "not judged",
    commit: commitOf(point.run, series.case) || "none",
  }));
  const hasCurve = shown.some(hasSoftware), ownValues = hasCurve ? values : [];
  const hasCommits = shown.some((point) => commitOf(point.run, series.case));
  const tooltip = tooltips("run", "value", "95% interval", ...(hasCurve ? ["software"] : []), ...(hasCommits ? ["commit"] : []));
  const failures = suite.nights.filter((run) => within(run) && hasFailed(suite.status(series.case, run)))
    .map((run) => ({ ...placeOf(run), cause: suite.cause(series.case, run) }));
  const builds = [...buildsOf(suite, series.case)].filter(([run]) => within(run)).map(([run, changed]) => ({ ...placeOf(run), changed }));
  const changes = series.changes.filter((change) => within(suite.runById.get(change.first_bad_run))).map((change) => ({
    x: suite.runById.get(change.first_bad_run).started, change: change.id, tone: colour(toneOf(change)), verdict: verdictName(change.verdict),
    label: [isSettled(change) ? change.state : VERDICTS[change.verdict][1], change.ratio && percentChange(signedRatio(change.ratio, change.before))].filter(Boolean).join(" "),
  }));
  const notes = suite.nights.filter(within).map((run) => ({ run, texts: decisionsOn(suite, run).map((decision) => decision.reason) }))
    .filter(({ texts }) => texts.length).map(({ run, texts }) => ({ ...placeOf(run), note: texts.join("; ") }));
  const days = (shown.at(-1).run.started - shown[0].run.started) / DAY_MS;
  const format = days > 3 ? "%-d %b" : days > 0.01 ? "%-d %b %H:%M" : "%H:%M:%S";
  const x = { field: "x", type: "temporal", title: null, scale: { type: "utc", padding: 16 }, axis: { format, tickCount: 8 } };
  const tone = { field: "tone", type: "nominal", scale: null };
  const cursor = "pointer";
  const ownY = { ...y, field: "own" }, ownColour = colour("software");
  const layer = [
    { data: { values }, mark: { type: "area", opacity: 0.16 }, encoding: { x, y: { ...y, field: "low" }, y2: { field: "high" } } },
    { data: { values }, mark: { type: "line", strokeWidth: 1.4 }, encoding: { x, y } },
    // The line breaks at a night that was not judged, so a lone night needs its mark.
    { data: { values: ownValues }, mark: { type: "line", interpolate: "step", strokeWidth: 2.5, color: ownColour }, encoding: { x, y: ownY } },
    { data: { values: ownValues }, mark: { type: "square", size: values.length > 120 ? 8 : 24, opacity: 1, color: ownColour, stroke: "transparent", strokeWidth: 8, cursor }, encoding: { x, y: ownY, tooltip } },
    { data: { values: changes }, mark: { type: "rule", strokeDash: [4, 3] }, encoding: { x, stroke: tone } },
    { data: { values }, mark: { type: "circle", size: values.length > 120 ? 12 : 40, opacity: 1, stroke: "transparent", strokeWidth: 10, cursor }, encoding: { x, y, tooltip } },
    { data: { values: changes }, mark: { type: "text", y: -8, fontSize: 12, fontWeight: 600, cursor }, encoding: { x, text: { field: "label" }, color: tone, tooltip: tooltips("verdict") } },
    { data: { values: builds }, mark: { type: "point", shape: "triangle-up", filled: true, y: { expr: "height - 4" }, size: 50, color: colour("quiet"), cursor }, encoding: { x, tooltip: tooltips("run", "changed") } },
    { data: { values: notes }, mark: { type: "text", text: "✎", y: 8, fontSize: 16, color: colour("text"), cursor }, encoding: { x, tooltip: tooltips("run", "note") } },
    { data: { values: failures }, mark: { type: "point", shape: "cross", angle: 45, filled: true, y: { expr: "height - 16" }, size: 90, opacity: 1, color: colour("bad"), cursor }, encoding: { x, tooltip: tooltips("run", "cause") } },
  ].filter((part) => part.data.values.length);
  const key = ["The band is the 95% interval", changes.length && "a dashed line is a confirmed change", failures.length && "✖ at the foot is a failed night", builds.length && "▲ is a new build", notes.length && "✎ is a note"];
  return chart(`${series.name}, ${direction(series.better)}`, { layer }, {
    height,
    legend: hasCurve && h("p.legend.small",
      h("span", h("b.measured", "● Measured")),
      h("span", h("b.software", "■ Software"), quiet(": what the first night would have measured with each night's build"))),
    note: `${key.filter(Boolean).join("; ")}. A click leads to the nearest run.`,
    onPick: (datum, time) => {
      const nearest = values.reduce((a, b) => (Math.abs(a.x - time) <= Math.abs(b.x - time) ? a : b));
      const { change, id } = datum?.change || datum?.id ? datum : nearest;
      location.hash = change ? address("change", suite, { id: change }) : address("case", suite, { id: series.case.id, run: id });
    },
  });
}

const commitOf = ({ commits }, { environment }) =>
  Object.hasOwn(commits, environment) ? commits[environment].replace(/\b([0-9a-f]{12})[0-9a-f]{28,}\b/g, "$1") : "";

// For each run in which the case's environment changed: what changed.
function buildsOf(suite, aCase) {
  const own = suite.builds.filter(([, environment]) => environment === aCase.environment);
  return new Map([...Map.groupBy(own, ([run]) => suite.runs[run])].map(([run, changed]) => {
    const texts = changed.map(([, , name, before, after]) => `${name} ${before?.slice(-24) ?? "none"} → ${after?.slice(-24) ?? "none"}`);
    return [run, firstFew(texts, 6, ", ")];
  }));
}
