// The grid of sparklines, and one series.

const distinct = (values) => [...new Set(values)].filter(Boolean).sort((a, b) => a.localeCompare(b, "en", { numeric: true }));

const isFailing = (suite, { case: aCase }, run = suite.runs[suite.focus]) => hasFailed(suite.status(aCase, run)) && !suite.isQuarantined(aCase, run);

// A whole KEY=VALUE is that param exactly, so that batch_size=1 does not find 16.
function isFoundBy(series, word) {
  const params = (series.case.words ??= paramsOf(series.case).join(" ").toLowerCase().split(" "));
  if (/=./.test(word)) return params.includes(word);
  const { benchmark, model, framework, owner } = series.case;
  series.text ??= [benchmark, detailOf(series.case), series.name, series.hardware, model, framework, owner].join(" ").toLowerCase();
  return series.text.includes(word);
}

async function trendsView(suite, query) {
  const words = (query.q ?? "").toLowerCase().split(/\s+/).filter(Boolean);
  const isNamed = (series) => words.some((word) => series.name.toLowerCase().includes(word));
  const tests = {
    metric: (series) => (query.metric ? query.metric === "*" || series.name === query.metric : isMain(series) || series.changes.length || isNamed(series)),
    framework: (series) => !query.framework || series.case.framework === query.framework,
    hardware: (series) => !query.hardware || series.hardware === query.hardware,
    param: (series) => !query.param || paramsOf(series.case).includes(query.param),
    words: (series) => words.every((word) => isFoundBy(series, word)),
  };
  const urgency = (series) => 2 * series.changes.some((change) => change.state === "open") + isFailing(suite, series);
  const found = suite.series.filter((series) => Object.values(tests).every((test) => test(series))).sort((a, b) => urgency(b) - urgency(a));
  const filter = (label, key, values, first = [["", "All"]]) =>
    (values.length > 1 || query[key]) && chooser(label, key, query[key] ?? "", [...first, ...values.slice(0, 1000).map((value) => [value, value])]);
  // One element throughout, so that typing is not cut off by a redraw.
  const search = once("search", () => h("input", { id: "search", type: "search", placeholder: "Benchmark, metric, framework, param, owner…", input: (event) => go({ q: event.target.value }) }));
  if (document.activeElement !== search) search.value = query.q ?? "";
  const grid = h("div.grid");
  const more = await inPages(grid, found, async (some) => {
    const pointAt = await pointsFor(suite, some);
    return some.map((series) => seriesTile(suite, series, trendOf(suite, series, pointAt)));
  }, 48, "trends");
  const controls = h("div.controls",
    h("label.wide", "Search"),
    filter("Metric", "metric", distinct(suite.series.map((series) => series.name)), [["", "Main metrics"], ["*", "All"]]),
    filter("Framework", "framework", distinct(suite.cases.map((aCase) => aCase.framework))),
    filter("Hardware", "hardware", distinct(suite.series.map((series) => series.hardware))),
    filter("Param", "param", once(`params ${suite.name}`, () => distinct(suite.cases.flatMap(paramsOf)))));
  whenShown.push(() => controls.firstChild.append(search));
  const count = found.length ? `${plural(found.length, "series", "series")}, over ${plural(suite.nights.length, "run")}` : "No series matches.";
  return [h("h1", "Trends"), controls, h("p.quiet", { role: "status" }, count), grid, more];
}

function seriesTile(suite, series, points) {
  const open = series.changes.findLast((change) => change.state === "open");
  return h("a.card.tile", { href: address("series", suite, { id: series.series }) },
    h("div.spread", h("h3", series.case.benchmark), h("span", quantity(points.at(-1)?.value, series.unit))),
    h("div.quiet.small", detailOf(series.case)),
    h("div.quiet.small", `${metricName(series, series.case.series)}, ${direction(series.better)}`),
    h("div.spread", sparkline(points, series.changes), h("span",
      isFailing(suite, series) ? badge("bad", "✖ failing") : open && badge(VERDICTS[open.verdict][0], `${VERDICTS[open.verdict][1]} ${open.ratio ? percentChange(signedRatio(open.ratio, open.before)) : "open"}`))));
}

async function seriesView(suite, query) {
  const series = suite.seriesById.get(query.id);
  if (!series) return null;
  const aCase = series.case, pointAt = await pointsFor(suite, [series]), points = trendOf(suite, series, pointAt);
  const builds = buildsOf(suite, aCase);
  const runs = suite.runs.filter((run) => pointAt(series, run) || hasFailed(suite.status(aCase, run))).reverse();
  const siblings = aCase.series.map((other) => [other.series, metricName(other, aCase.series) + (other.hardware === series.hardware ? "" : ` on ${other.hardware}`)]);
  const from = Number(query.days) > 0 ? suite.runs.at(-1).started - query.days * DAY_MS : -Infinity;
  const hasCurve = points.some(hasSoftware), hasCommits = runs.some((run) => commitOf(run, aCase));
  return [
    h("h1", caseName(aCase)),
    h("p.quiet", [series.hardware, aCase.owner && `owner ${aCase.owner}`, aCase.generated_data && "generated stand-in data"].filter(Boolean).join(" · ")),
    h("div.controls", chooser("Metric", "id", series.series, siblings), chooser("Period", "days", query.days ?? "", [["", "All"], ["90", "90 days"], ["30", "30 days"]])),
    trendChart(suite, series, points, { from }),
    series.changes.length && section("Changes", await changeTable(suite, series.changes.toReversed())),
    section("Runs", await table(["Run", ...(hasCommits ? ["Commit"] : []), "#Value", "#95% interval", ...(hasCurve ? ["#Software"] : []), "Note"], runs, (run) => {
      const point = pointAt(series, run), status = suite.status(aCase, run);
      return [
        link(address("case", suite, { id: aCase.id, run: run.id }), runName(run)),
        ...(hasCommits ? [[h("code", commitOf(run, aCase)), run.backfilled && quiet(" backfilled")]] : []),
        quantity(point?.value, series.unit), point && quiet(interval(point, series.unit)),
        ...(hasCurve ? [quantity(point?.software, series.unit)] : []),
        [hasFailed(status) ? [caseBadge(suite, aCase, run), " ", suite.cause(aCase, run)] : builds.get(run), decisionsOn(suite, run).map(runDecision)],
      ];
    }, 14)),
  ];
}
