// The cases of one model or operator side by side, and any two runs.

const MOST_CURVES = 7; // one for each colour of a chart
const inGroupsOf = (size, items) => [...Map.groupBy(items, (_, index) => Math.floor(index / size)).values()];

const subjectOf = (aCase) => aCase.model ?? (aCase.params.operator ? `operator ${aCase.params.operator}` : aCase.benchmark);
const settingsOf = (aCase) => ({ benchmark: aCase.benchmark, environment: aCase.environment, ...aCase.params });

async function sideView(suite, query) {
  const run = runOf(suite, query.run);
  if (!run) return null;
  const subjects = Map.groupBy(suite.cases.filter((aCase) => suite.status(aCase, run) === "ok"), subjectOf);
  const names = [...subjects.keys()].sort((a, b) => (subjects.get(b).length > 1) - (subjects.get(a).length > 1));
  const subject = subjects.has(query.subject) ? query.subject : names[0];
  const all = (await judgedPoints(suite, subjects.get(subject) ?? [], run)).sort((a, b) => isMain(b.series) - isMain(a.series));
  const kinds = [...new Map(all.map(({ series }) => [`${series.name} ${series.base_unit}`, series])).values()];
  const byMetric = Map.groupBy(all, (point) => metricName(point.series, kinds));
  const metrics = [...byMetric.keys()], metric = byMetric.has(query.metric) ? query.metric : metrics[0];
  const chosen = byMetric.get(metric) ?? [];
  const points = chosen.map((point) => ({ ...inUnitOf(chosen[0].series, point), settings: settingsOf(point.series.case) }));
  const varying = [...new Set(points.flatMap((point) => Object.keys(point.settings)))]
    .filter((key) => new Set(points.map((point) => asText(point.settings[key]))).size > 1);
  // What tells a case from the others, without the key that is on the axis.
  const labelOf = (point, without) => varying.filter((key) => key !== without && key in point.settings)
    .map((key) => (["benchmark", "environment"].includes(key) ? point.settings[key] : `${key}=${asText(point.settings[key])}`)).join(" · ") || subject;
  const along = (key) => [...Map.groupBy(points.filter((point) => key in point.settings), (point) => labelOf(point, key))].filter(([, own]) => own.length > 1);
  const curves = [["batch_size", "By batch size"], ["hosts", "Scaling across hosts"], ["processes_per_host", "Scaling within a host"]]
    .map(([key, title]) => curveChart(title, key, along(key))).filter(Boolean);
  curves.push(...await loadCharts(suite, subjects.get(subject) ?? [], run, labelOf));
  const caches = along("cache").map(([label, own]) => [label, ...["cold", "warm"].map((cache) => own.find((point) => point.settings.cache === cache))]).filter((row) => row.every(Boolean));
  return [
    h("h1", "Side by side"),
    h("div.controls",
      chooser("Model or operator", "subject", subject, names.map((name) => [name, `${name} (${plural(subjects.get(name).length, "case")})`])),
      metrics.length > 1 && chooser("Metric", "metric", metric, metrics.map((name) => [name, name])),
      runChooser(suite, "Run", "run", run)),
    !points.length && h("p.card.quiet", "This run measured nothing."),
    curves.length && h("div.columns", curves),
    caches.length && section("Cold against warm", await table(["Case", "#Cold", "#Warm", "#Cold against warm"], caches, ([label, cold, warm]) => [
      label, quantity(cold.value, cold.series.unit), quantity(warm.value, warm.series.unit), againstRival(warm, cold),
    ])),
    points.length && await rankings(suite, run, points, labelOf),
  ];
}

// Two cases are not measured at the same time, so the machine's drift counts as noise too.
function againstRival(rival, point) {
  if (!areApart(point.series, rival, point, settings.machine_drift)) return quiet("tied");
  return difference(point.series, rival, point);
}

// Only like is ranked against like: training is not slower inference.
async function rankings(suite, run, points, labelOf) {
  const work = ["mode", "inputs", "shape", "data", "prompt_tokens", "output_tokens"];
  const groups = Map.groupBy(points, (point) =>
    [point.series.hardware, ...work.filter((key) => key in point.settings).map((key) => `${key}=${asText(point.settings[key])}`)].filter(Boolean).join(" · "));
  return Promise.all([...groups].map(async ([title, own]) => {
    const { name, unit, better } = own[0].series, largest = Math.max(...own.map((point) => point.value));
    own.sort((a, b) => (better === "lower" ? a.value - b.value : b.value - a.value));
    return section([`${name}, ${direction(better)} `, quiet(title)], await table(["Case", "", "#Value", "#95% interval", "#Against the first"], own, (point) => [
      link(address("case", suite, { id: point.series.case.id, run: run.id }), labelOf(point)), bar(point.value / largest),
      quantity(point.value, unit), quiet(interval(point, unit)), point !== own[0] && againstRival(own[0], point),
    ], 20));
  }));
}

function curveChart(title, key, lines) {
  lines = lines.map(([label, own]) => [label, own.filter((point) => typeof point.settings[key] === "number" && point.settings[key] > 0)]).filter(([, own]) => own.length > 1);
  if (!lines.length) return null;
  const { name, unit, better } = lines[0][1][0].series, shown = lines.slice(0, MOST_CURVES);
  const { size, y } = axisFor(shown.flatMap(([, own]) => own.map((point) => point.value)), name, unit, { scale: { zero: true } });
  const hasIdeal = key !== "batch_size" && better === "higher";
  const values = shown.flatMap(([label, own]) => {
    const least = own.reduce((a, b) => (a.settings[key] < b.settings[key] ? a : b));
    return own.map((point) => {
      const x = point.settings[key], ideal = (least.value * x) / least.settings[key];
      return { case: label, x, y: point.value / size, ideal: ideal / size, value: quantity(point.value, unit), efficiency: percentage(point.value / ideal, 0) };
    });
  });
  const ticks = [...new Set(values.map((point) => point.x))];
  const x = { field: "x", type: "quantitative", title: key.replaceAll("_", " "), axis: { values: ticks, format: "d" }, scale: { type: hasIdeal ? "linear" : "log", nice: false, padding: 12, ...(hasIdeal && { zero: false }) } };
  const color = { field: "case", type: "nominal" };
  return chart(title, {
    data: { values },
    layer: [
      hasIdeal && { mark: { type: "line", strokeDash: [3, 4], strokeWidth: 1.2, opacity: 0.7 }, encoding: { x, y: { ...y, field: "ideal" }, color: { ...color, legend: null } } },
      { mark: "line", encoding: { x, y, color: { ...color, legend: null } } },
      { mark: { type: "point", filled: true, size: 70, opacity: 1 }, encoding: { x, y, color, shape: color, tooltip: tooltips("case", "value", ...(hasIdeal ? ["efficiency"] : [])) } },
    ].filter(Boolean),
    resolve: { scale: { color: "independent", shape: "independent" } },
  }, { height: 320, note: [`${name}, ${direction(better)}.`, hasIdeal && " Dashed: the ideal.", lines.length > MOST_CURVES && ` The first ${MOST_CURVES} of ${lines.length} curves.`] });
}

async function runsView(suite, query) {
  const b = runOf(suite, query.b);
  const a = query.a ? suite.runById.get(query.a) : (suite.nights.findLast((run) => run.number < b?.number) ?? b);
  if (!a || !b) return null;
  const before = new Map((await judgedPoints(suite, suite.cases, a)).map((point) => [point.series, point]));
  const rows = (await judgedPoints(suite, suite.cases, b)).filter((to) => before.has(to.series)).map((to) => {
    const from = before.get(to.series);
    return { series: to.series, from, to, hasMoved: areApart(to.series, from, to), size: Math.abs(Math.log(to.value / from.value)) || 0 };
  });
  rows.sort((x, y) => y.hasMoved - x.hasMoved || y.size - x.size);
  const unlike = suite.cases.filter((aCase) => suite.status(aCase, a) !== suite.status(aCase, b));
  return [
    h("h1", "Two runs"),
    h("div.controls", runChooser(suite, "From", "a", a), runChooser(suite, "To", "b", b)),
    a === b ? h("p.card.quiet", suite.runs.length > 1 ? "Choose two different runs." : "There is only one run so far.") : [
      h("p.quiet", "Those that moved come first, the largest at the top. Two runs differ by their noise too: only a confirmed change is a verdict."),
      await table(["Case", "Metric", "#From", "#To", "#Difference"], rows, ({ series, from, to }) => [
        caseLink(suite, series.case, b), seriesLink(suite, series, series.name), quantity(from.value, series.unit), quantity(to.value, series.unit),
        difference(series, from, to),
      ], 25),
      unlike.length && section("With another status", await table(["Case", "From", "To"], unlike, (aCase) => [
        caseLink(suite, aCase, suite.status(aCase, b) ? b : a), statusBadge(suite.status(aCase, a)), statusBadge(suite.status(aCase, b)),
      ], 15)),
    ],
  ];
}
