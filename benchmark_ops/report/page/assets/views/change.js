// One change: before and after, its evidence, and what differs.

const EVIDENCE = { interleaved: "compared with the reference build", history: "persisted when measured again" };
const NIGHTS_AROUND = 30; // a month on each side shows the usual noise, and still the step
const SHAPES = { tonight: "found on its first night", step: "an older step", drift: "a creep that added up" };

// 0.2.0 named the run in which a drift began, and not the one that told it.
const isCreep = (change) => change.shape === "drift" && change.first_bad_run === change.found_in;
const reassurance = ({ verdict }) => settings.reassurances[verdict] && h("p.quiet", settings.reassurances[verdict]);
const levels = (change) => `${quantity(change.before, change.unit)} → ${quantity(change.after, change.unit)}`;
const versionText = (differing, text) => (text == null ? "none" : differing.kind === "commit" ? text.slice(0, 12) : text);
const differenceText = (differing) =>
  differing.kind === "code" ? `${differing.name} was edited` : `${differing.name} ${versionText(differing, differing.before).slice(-40)} → ${versionText(differing, differing.after).slice(-40)}`;
const kernelText = (kernel) => `${kernel.name.slice(0, 80)} ${kernelTime(kernel.before)} → ${kernelTime(kernel.after)}`;

async function changeView(suite, query) {
  const change = suite.changes.find((other) => other.id === query.id);
  if (!change) return null;
  const series = suite.seriesById.get(change.series), aCase = suite.caseById.get(change.case_id);
  const points = series ? trendOf(suite, series, await pointsFor(suite, [series])) : [];
  const began = Date.parse(change.first_bad_started), firstBad = points.findIndex((point) => point.run.started >= began - 1);
  const others = suite.changes.filter((other) => other.finding === change.finding && other !== change);
  const inRun = (id) => (aCase && suite.runById.has(id) ? link(address("case", suite, { id: aCase.id, run: id }), runName(suite.runById.get(id))) : id);
  const triage = triageOf(suite, change, others);
  return [
    h("p", changeBadge(change), " ", change.state && !isSettled(change) && badge("quiet", change.state)),
    h("h1", caseName(change)),
    h("p", change.explanation),
    reassurance(change),
    change.metric && h("div.tiles",
      tile(`Change in ${change.metric}`, changeSize(change) || "from zero", change.low != null && `95% interval ${changeInterval(change)}`),
      tile("Before", quantity(change.before, change.unit), direction(change.better)),
      tile("After", quantity(change.after, change.unit), SHAPES[change.shape])),
    triage.card && section("What to do about it", triage.card),
    triage.decisions.length && section("Decisions", await decisionTable(suite, triage.decisions)),
    change.search && section("Which change did it", h("div.card", facts(searchFacts(change.search)))),
    section("What differs", h("div.card", facts({
      [isCreep(change) ? "Added up since" : "Last before"]: inRun(change.last_good_run),
      [isCreep(change) ? "Told in" : "First after"]: inRun(change.first_bad_run),
      Flagged: change.flags.join("; "),
      Owner: change.owner,
    })),
      change.differences.length
        ? await table(["Kind", "Name", "Before", "After"], change.differences, (differing) => [quiet(differing.kind), differing.name, versionText(differing, differing.before), h("b", versionText(differing, differing.after))], 12)
        : h("p.card.quiet", "Nothing that is recorded differs between those runs.")),
    change.functions.length && section("Functions that moved most", await movesTable("Function", change.functions)),
    change.flame.length && flameGraph(change.flame),
    change.kernels.length && section("Kernels that moved most", await movesTable("Kernel", change.kernels)),
    series && section("Evidence", h("div.columns",
      trendChart(suite, series, points, { from: points[Math.max(0, firstBad - NIGHTS_AROUND)]?.run.started, to: points[firstBad + NIGHTS_AROUND]?.run.started, height: 260 }),
      confirmationChart(change, points.slice(Math.max(0, firstBad - NIGHTS_AROUND), Math.max(0, firstBad)))),
      h("p", seriesLink(suite, series, "The whole series"))),
    others.length && section("With the same cause", await changeTable(suite, others)),
  ];
}

function movesTable(heading, moves) {
  const longest = Math.max(...moves.map((move) => Math.abs(move.after - move.before)));
  return table([heading, "#Before", "#After", "#In a step", ""], moves, ({ name, place, inside, before, after }) => [
    [h("code", name), inside && quiet(` in ${inside}`), place && quiet(` ${place}`)],
    kernelTime(before), kernelTime(after), kernelTimeChange(after - before), bar(Math.abs(after - before) / longest),
  ]);
}

function confirmationChart(change, earlier) {
  const groups = {
    "Earlier nights": earlier.map((point) => point.value),
    "Measured again": change.repeats,
    "Reference build": change.pairs.map(([old]) => old),
    "New build": change.pairs.map(([, tonight]) => tonight),
  };
  const { size, y } = axisFor([change.before, change.after], change.metric, change.unit);
  const values = Object.entries(groups).flatMap(([group, all]) =>
    all.map((value, index) => ({ group, y: value / size, offset: (index + 0.5) / all.length, value: quantity(value, change.unit) })));
  return chart("The confirming measurements", {
    data: { values },
    mark: { type: "circle", size: 50, opacity: 0.8 },
    encoding: {
      x: { field: "group", type: "nominal", sort: null, title: null, axis: { labelAngle: 0, labelOverlap: false, labelFontSize: { expr: "width < 300 ? 10 : 12" }, labelExpr: "width < 480 ? split(datum.label, ' ') : datum.label" } },
      xOffset: { field: "offset", type: "quantitative", scale: { domain: [-0.5, 1.5] } },
      y, tooltip: tooltips("value"),
    },
  }, { height: 260, note: "Each point is a whole measurement, or one trial of a pair in which the two builds took turns. All but the earlier nights are from the night that it was found." });
}
