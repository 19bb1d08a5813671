// One run: its verdict, its findings worst first, its failures and its coverage.

const LATE_DAYS = 1.25; // a nightly run, and six hours for the next to finish

const runOf = (suite, id) => (id ? suite.runById.get(id) : suite.runs[suite.focus]);
const findingsIn = (changes) => [...Map.groupBy(changes, (change) => change.finding).values()];
const changeLink = (suite, change, ...children) => link(address("change", suite, { id: change.id }), children);
const runDecision = (decision) => h("p", badge("quiet", DECIDED[decision.kind]), ` ${decision.reason} `, quiet(authorOf(decision)));

// The latest night's own outcome may not be the whole story. The worst news comes first.
function headlineOf(run, isBad, open, unfinished) {
  const isOverdue = unfinished.some((other) => other.started > run.started);
  let own = run.headline;
  if (run.partial && !run.backfilled) own = `In a partial run of ${plural(run.cases, "case")}: ${own}`;
  else if (isOverdue) own = `In the run of ${when(run.started)}: ${own}`;
  const count = findingsIn(open).length;
  const earlier = count && `${plural(count, "earlier regression is", "earlier regressions are")} still open.`;
  const begun = unfinished.length && `The run of ${when(unfinished.at(-1).started)} has not finished.`;
  return [begun, ...(isBad ? [own, earlier] : [earlier, own])].filter(Boolean).join(" ");
}

function unfinishedCard(suite, run) {
  return h("p.card.warn", `⚠ Run ${run.id} began ${when(run.started)}, and has published nothing: it is still going, or it was stopped. `,
    "Outside Airflow, this resumes it: ", command("run", run.file, "--run-id", run.id));
}

function lastWholeCard(suite, run) {
  const whole = suite.nights.findLast((night) => night.number < run.number && !night.partial);
  return whole && h("p.card", "The last run of the whole suite was that of ", runLink(suite, whole.id), `: ${whole.headline}`);
}

async function nightView(suite, query) {
  const run = runOf(suite, query.run);
  if (!run) return null;
  const isFocus = run.number === suite.focus;
  const changes = suite.changes.filter((change) => change.found_in === run.id);
  const fresh = new Map(changes.filter((change) => change.verdict === "new_failure").map((change) => [change.case_id, change]));
  const having = (test) => suite.cases.filter((aCase) => test(suite.status(aCase, run)));
  const failing = having(hasFailed).toSorted((a, b) => fresh.has(b.id) - fresh.has(a.id));
  const [measured, skipped] = ["ok", "skipped"].map((wanted) => having((status) => status === wanted));
  // One that was found before the page's first run has no number.
  const open = suite.changes.filter((change) => change.state === "open" && (suite.runById.get(change.found_in)?.number ?? -1) < run.number);
  const isLatest = run === suite.nights.at(-1), isPartial = run.partial && !run.backfilled;
  const unfinished = isLatest && !query.run ? suite.unfinished : [];
  const overhanging = isLatest ? open.filter((change) => change.verdict === "regression") : [];
  const findings = findingsIn(changes.filter((change) => change.verdict !== "new_failure"));
  const [worse, others] = [true, false].map((is) => findings.filter(([first]) => (first.verdict === "regression") === is));
  const isDoubtful = changes.some((change) => toneOf(change) === "warn") || (isFocus && suite.unsettled.length) || run.is_coarse || !measured.length || isPartial || unfinished.length || run.excluded;
  const isBad = changes.some((change) => change.verdict === "regression" && !isSettled(change))
    || failing.some((aCase) => !suite.isQuarantined(aCase, run));
  const [tone, sign] = isBad || overhanging.length ? ["bad", "✖ "] : isDoubtful ? ["warn", "◆ "] : ["good", "✔ "];
  const age = (settings.built - run.started) / DAY_MS;
  const cards = async (some, name) => {
    const list = h("div");
    return [list, await inPages(list, some, (page) => Promise.all(page.map((finding) => findingCard(suite, finding))), 10, name)];
  };
  const neighbours = run.ad_hoc || run.excluded ? suite.runs : suite.nights, position = neighbours.indexOf(run);
  const step = (other, text) => other && [" · ", link(address("night", suite, { run: other.id }), text)];
  const labels = Object.entries(run.labels).map(([key, value]) => ` · ${key}=${value}`);
  return [
    h("h1", h(`span.${tone}`, sign), headlineOf(run, isBad, overhanging, unfinished)),
    h("p.quiet", `${runName(run)} · run ${run.id}`, labels, step(neighbours[position - 1], "previous"), step(neighbours[position + 1], "next")),
    unfinished.map((other) => unfinishedCard(suite, other)),
    isPartial && lastWholeCard(suite, run),
    decisionsOn(suite, run).map(runDecision),
    run.backfilled && h("p.quiet", "This run was backfilled. It is dated as its commit is, and nobody was alerted."),
    isLatest && !run.backfilled && age > LATE_DAYS && h("p.warn", `⚠ This is the latest run, and it began ${plural(Math.round(age * 24), "hour")} before this page was built.`),
    h("div.tiles",
      tile("Measured", `${wholeNumber(measured.length)} of ${plural(run.cases, "case")}`, `${wholeNumber(run.skipped)} skipped · ${wholeNumber(run.failed)} failed`),
      tile("Machine time", run.seconds ? machineTime(run.seconds) : "unknown",
        isFocus && suite.confirm_seconds > 0 && `${machineTime(suite.confirm_seconds)} of it to measure suspects again`),
      isFocus && judgedTile(suite)),
    worse.length && section("Regressions", await cards(worse, "regressions")),
    failing.length && section("Failing cases", await table(["Case", "Status", "Cause", "Owner"], failing, (aCase) => [
      caseLink(suite, aCase, run),
      [caseBadge(suite, aCase, run), " ", fresh.has(aCase.id) && changeLink(suite, fresh.get(aCase.id), badge("bad", "new"))],
      suite.cause(aCase, run), aCase.owner,
    ])),
    others.length && section("Other changes", await cards(others, "others")),
    open.length && section("Still open", await changeTable(suite, open)),
    isFocus && suite.new_series.length && section("New series", await table(["They have no history to be judged by"], suite.new_series, (line) => [line], 10)),
    isFocus && suite.unsettled.length && section("Unsettled suspects", await table(["They are suspects again in the next run"], suite.unsettled, (suspect) => [suspect], 10)),
    isFocus && suite.coarse.length && section("Not judged as finely as asked", await table(["The coarsest first"], suite.coarse, (line) => [line], 10)),
    measured.length && section("Results", await resultTable(suite, measured, run)),
    skipped.length && section("Skipped", await table(["Case", "Why"], skipped, (aCase) => [caseLink(suite, aCase, run), suite.cause(aCase, run)], 10)),
    mayEdit(suite) && decisionForm(suite, [run.id], { note: "Add note" }, "A note on this run"),
  ];
}

function judgedTile({ judged_series: judged, coarse, is_first_run, tested, dismissed, unsettled }) {
  const suspects = `${plural(dismissed, "suspect")} dismissed · ${wholeNumber(unsettled.length)} unsettled`;
  if (judged == null) return tested > 0 && tile("Tested against history", plural(tested, "series", "series"), suspects); // by 0.2.0
  if (is_first_run) return null; // the headline says when verdicts begin
  return tile("Judged as finely as asked", `${wholeNumber(judged)} of ${plural(judged + coarse.length, "series", "series")}`, suspects);
}

async function findingCard(suite, changes) {
  const first = changes.find((change) => !isSettled(change)) ?? changes[0], series = suite.seriesById.get(first.series);
  const points = series ? trendOf(suite, series, await pointsFor(suite, [series])) : [];
  const end = suite.runById.get(first.found_in).number;
  const owners = [...new Set(changes.map((change) => change.owner).filter(Boolean))];
  const differences = first.differences.map(differenceText);
  return h("div.card.finding", { style: `--tone: var(--${toneOf(first)})` },
    h("div",
      changeBadge(first), h("span.quiet.small", first.evidence && ` ${EVIDENCE[first.evidence]}`),
      h("h3", changeLink(suite, first, caseName(first))),
      first.metric ? h("p", `${first.metric} `, h("b", changeSize(first)), quiet(` · ${levels(first)}`)) : h("p", first.explanation),
      reassurance(first),
      facts({
        ...searchFacts(first.search),
        Differs: firstFew(differences, 3, "; "),
        Functions: first.functions.slice(0, 2).map(kernelText).join("; "),
        Kernels: first.kernels.slice(0, 2).map(kernelText).join("; "),
        Also: changes.length > 1 && changeLink(suite, first, `${plural(changes.length - 1, "more change")} with the same cause`),
        Owner: owners.join(", "),
      })),
    series && h("a", { href: address("series", suite, { id: series.series }), "aria-label": "Its trend" },
      sparkline(points.filter((point) => point.run.number <= end).slice(-45), series.changes)));
}

const changeTable = (suite, changes) => table(["Verdict", "Case", "Metric", "#Change", "Since", "Culprit", "Owner"], changes, (change) => [
  changeBadge(change), changeLink(suite, change, caseName(change)), change.metric, changeSize(change), runLink(suite, change.first_bad_run),
  change.culprit && causeName(change.search.suspects[0]), change.owner,
], 20);

function resultTable(suite, cases, run) {
  const earlier = suite.nights.filter((night) => night.number < run.number).slice(-7);
  const headings = ["Case", "Metric", "#Value", "#95% interval", ...(earlier.length ? [`#Against up to ${plural(earlier.length, "run")} before`] : [])];
  return table(headings, cases, async (aCase) => {
    const pointAt = await pointsFor(suite, aCase.series);
    const own = aCase.series.filter((series) => pointAt(series, run)), main = own.find(isMain) ?? own[0];
    if (!main) return [caseLink(suite, aCase, run)];
    const rows = [main, ...own.filter((series) => series !== main && isJudged(series))].flatMap((series) => {
      const point = pointAt(series, run);
      const before = earlier.map((night) => pointAt(series, night)).filter((other) => other?.isOk);
      const values = before.map((other) => other.value);
      const usual = { value: median(values), low: Math.min(...values), high: Math.max(...values) };
      const hasMoved = (before.length && areApart(series, usual, point)) || series.changes.some((change) => change.found_in === run.id);
      if (series !== main && !hasMoved) return [];
      const curve = before.filter(hasSoftware);
      const isSoftwareFlat = curve.length && curve.every((other) => other.software === point.software);
      const moved = isSoftwareFlat ? movement(signedRatio(point.value / usual.value, usual.value), null) : difference(series, usual, point);
      return [[
        caseLink(suite, aCase, run), seriesLink(suite, series, series.name), quantity(point.value, series.unit), quiet(interval(point, series.unit)), point.isOk && moved,
      ].slice(0, headings.length)];
    });
    return { rows };
  }, 25);
}
