// The cases of one model or operator side by side.

const subjectOf = (aCase) => aCase.model ?? (aCase.params.operator ? `operator ${aCase.params.operator}` : aCase.benchmark);
const settingsOf = (aCase) => ({ benchmark: aCase.benchmark, environment: aCase.environment, ...aCase.params });

async function sideView(suite, query) {
  const run = runOf(suite, query.run);
  if (!run) return null;
  amendAddress({ suite: suite.name, run: run.id });
  const subjects = Map.groupBy(suite.cases.filter((aCase) => suite.status(aCase, run)), subjectOf);
  const measuredIn = (name) => Math.min(2, subjects.get(name).filter((aCase) => suite.status(aCase, run) === "ok").length);
  const names = [...subjects.keys()].sort((a, b) => measuredIn(b) - measuredIn(a));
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
  const labelOf = (point, ...without) => varying.filter((key) => !without.includes(key) && key in point.settings)
    .map((key) => (["benchmark", "environment"].includes(key) ? point.settings[key] : `${key}=${asText(point.settings[key])}`)).join(" · ") || subject;
  const along = (key) => [...Map.groupBy(points.filter((point) => key in point.settings), (point) => labelOf(point, key))].filter(([, own]) => own.length > 1);
  const curves = [["batch_size", "By batch size"], ["hosts", "Scaling across hosts"], ["processes_per_host", "Scaling within a host"]]
    .flatMap(([key, title]) => curveCharts(title, key, along(key)));
  curves.push(...await loadCharts(suite, subjects.get(subject) ?? [], run, labelOf));
  const caches = coldAndWarm(points, labelOf);
  const absent = (subjects.get(subject) ?? []).filter((aCase) => suite.status(aCase, run) !== "ok");
  return [
    h("h1", "Side by side"),
    h("div.controls",
      chooser("Model or operator", "subject", subject, names.map((name) => [name, `${name} (${plural(subjects.get(name).length, "case")})`])),
      metrics.length > 1 && chooser("Metric", "metric", metric, metrics.map((name) => [name, name])),
      runChooser(suite, "Run", "run", run)),
    !points.length && h("p.card.quiet", "This run measured none of these cases."),
    absent.length && section("Not measured, and so in no chart or ranking", await table(["Case", "Status", "Cause"], absent, (aCase) => [
      caseLink(suite, aCase, run), caseBadge(suite, aCase, run), suite.cause(aCase, run),
    ], 5)),
    curves.length && h("div.columns", curves),
    caches.length && section("Cold against warm", await table(["Case", "#Cold", "#Warm", "#Cold against warm"], caches, ([label, cold, warm]) => [
      label, quantity(cold.value, cold.series.unit), quantity(warm.value, warm.series.unit), againstRival(warm, cold),
    ])),
    points.length && await rankings(suite, run, points, labelOf),
  ];
}

// A study may give each of the two its own data set, so those are paired too if no other fits.
function coldAndWarm(points, labelOf) {
  const cached = points.filter((point) => "cache" in point.settings);
  return [...Map.groupBy(cached, (point) => labelOf(point, "cache", "data"))].flatMap(([label, own]) => {
    const [cold, warm] = ["cold", "warm"].map((cache) => own.filter((point) => point.settings.cache === cache));
    const alike = cold.map((point) => [labelOf(point, "cache"), point, warm.find((other) => other.settings.data === point.settings.data)]);
    if (alike.some((row) => row[2]) || cold.length !== 1 || warm.length !== 1) return alike.filter((row) => row[2]);
    return [[`${label} · cold on ${cold[0].settings.data}, warm on ${warm[0].settings.data}`, cold[0], warm[0]]];
  });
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

function curveCharts(title, key, lines) {
  const isNumbered = (point) => typeof point.settings[key] === "number" && point.settings[key] > 0;
  const curves = lines.map(([label, own]) => [label, own.filter(isNumbered)]).filter(([, own]) => own.length > 1);
  const groups = inGroupsOf(MOST_CURVES, curves);
  return groups.map((some, index) => curveChart(groups.length > 1 ? `${title}, ${index + 1} of ${groups.length}` : title, key, some));
}

// The ideal grows from a curve's first point, which is not always that of one host.
function idealNote(key, curves) {
  const starts = curves.map(([label, own]) => [label, Math.min(...own.map((point) => point.settings[key]))]);
  const later = starts.filter(([, least]) => least > 1).map(([label, least]) => `${key}=${least} for ${label}`);
  return later.length ? ` Dashed: the ideal, from ${later.join("; from ")}, since no fewer were measured.` : " Dashed: the ideal.";
}

function curveChart(title, key, shown) {
  const { name, unit, better } = shown[0][1][0].series;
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
  const { color, shape, legend } = curveStyles(shown.map(([label]) => label));
  return chart(title, {
    data: { values },
    layer: [
      hasIdeal && { mark: { type: "line", strokeDash: [3, 4], strokeWidth: 1.2, opacity: 0.7 }, encoding: { x, y: { ...y, field: "ideal" }, color } },
      { mark: "line", encoding: { x, y, color } },
      { mark: { type: "point", filled: true, size: 70, opacity: 1 }, encoding: { x, y, color, shape, tooltip: tooltips("case", "value", ...(hasIdeal ? ["efficiency"] : [])) } },
    ].filter(Boolean),
  }, { height: 320, legend, note: [`${name}, ${direction(better)}.`, hasIdeal && idealNote(key, shown)] });
}
