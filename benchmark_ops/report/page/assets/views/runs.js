// Any two runs.

async function runsView(suite, query) {
  const b = runOf(suite, query.b);
  const a = query.a ? suite.runById.get(query.a) : (suite.nights.findLast((run) => run.number < b?.number) ?? b);
  if (!a || !b) return null;
  amendAddress({ suite: suite.name, a: a.id, b: b.id }); // so that it means the same tomorrow
  const before = new Map((await judgedPoints(suite, suite.cases, a)).map((point) => [point.series, point]));
  const rows = (await judgedPoints(suite, suite.cases, b)).filter((to) => before.has(to.series)).map((to) => {
    const from = before.get(to.series);
    return { series: to.series, from, to, hasMoved: areApart(to.series, from, to), size: Math.abs(Math.log(to.value / from.value)) || Number(to.value !== from.value) };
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
        caseLink(suite, aCase, suite.status(aCase, b) ? b : a), caseBadge(suite, aCase, a), caseBadge(suite, aCase, b),
      ], 15)),
    ],
  ];
}
