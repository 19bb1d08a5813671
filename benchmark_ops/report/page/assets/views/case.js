// One case in one run: its metrics, samples, telemetry, kernels, log and files.

const STOPS = { trials: "as asked", tolerance: "until it was precise enough", budget: "until the budget ended" };
const METHODS = { pairs: "By pairs with the reference build", history: "By its history" };
const READINGS = [
  ["GPU utilization", /^gpu\d+_utilization$/, "%"], ["GPU memory", /^gpu\d+_memory$/, "B"], ["GPU power", /^gpu\d+_power$/, "W"],
  ["GPU temperature", /^gpu\d+_temperature$/, "°C"], ["GPU clock", /^gpu\d+_clock$/, "MHz"], ["Busy CPUs", /^host_cpus_busy$/, "cores"],
  ["Host memory", /^(process|host)_memory$/, "B"], ["Disk and network", /^(disk|network)_/, "B/s"],
];

async function caseView(suite, query) {
  const aCase = suite.caseById.get(query.id), run = runOf(suite, query.run);
  if (!aCase || !run) return null;
  const status = suite.status(aCase, run), pointAt = await pointsFor(suite, aCase.series);
  const details = run.number === suite.focus ? (await jsonOf(`${suite.name}/cases`))[aCase.id] : null;
  const measured = aCase.series.filter((series) => pointAt(series, run));
  const main = measured.find(isMain) ?? measured[0], point = main && pointAt(main, run);
  const changes = suite.changes.filter((change) => change.case_id === aCase.id && [change.found_in, change.first_bad_run].includes(run.id));
  const log = details?.log && section("The end of the log", h("pre.card", details.log));
  const kernels = details?.profile?.kernels ?? [], functions = details?.profile?.functions ?? [];
  return [
    h("p", caseBadge(suite, aCase, run), " ", changes.map((change) => [changeLink(suite, change, changeBadge(change), ` ${change.metric ?? ""}`), " "])),
    h("h1", caseName(aCase)),
    h("p.quiet", "In the run of ", runLink(suite, run.id), aCase.owner && ` · owner ${aCase.owner}`, aCase.generated_data && " · generated stand-in data"),
    status && status !== "ok" && h(`p.card.${hasFailed(status) && !suite.isQuarantined(aCase, run) ? "bad" : "quiet"}`, details?.cause ?? suite.cause(aCase, run)),
    details && [...details.flags, ...details.notes, details.quarantine && `quarantined: ${details.quarantine}`].filter(Boolean).map((text) => h("p.warn", `⚠ ${text}`)),
    main && h("div.tiles",
      tile(`${main.name}, ${direction(main.better)}`, quantity(point.value, main.unit), point.low != null && `95% interval ${interval(point, main.unit)}`),
      details && tile("Trials", wholeNumber(details.trials), STOPS[details.stopped_by]),
      details?.seconds && tile("Machine time", machineTime(details.seconds), main.hardware)),
    decisionsOn(suite, run).map(runDecision),
    status && !details && elsewhere(suite, aCase, run),
    hasFailed(status) && log,
    main && details?.samples?.length && section("Samples", h("div.columns", sampleCharts(details, main))),
    details?.telemetry?.length > 1 && section("Telemetry", h("div.columns", telemetryCharts(details.telemetry))),
    kernels.length && section("Top kernels", await table(["Kernel", "#In a step", "#Calls", "#Share", ""], kernels, (kernel) => [
      h("code", kernel.name), kernelTime(kernel.seconds), rounded(kernel.calls, 2), percentage(kernel.share), bar(kernel.share / kernels[0].share),
    ], 8)),
    functions.length && section("Top functions", await table(["Function, with the libraries that it calls", "#In a step", "#Share", ""], functions, (own) => [
      h("code", own.name), kernelTime(own.seconds), percentage(own.share), bar(own.share / functions[0].share),
    ], 8)),
    measured.length && section("Metrics", await metricTable(suite, measured.map((series) => ({ series, ...pointAt(series, run) })), details?.limits ?? {})),
    !hasFailed(status) && log,
    details && section("Files and provenance", h("div.card", provenanceOf(details))),
  ];
}

function metricTable(suite, points, limits) {
  const limitOf = ({ series }) => Object.hasOwn(limits, series.name) && limits[series.name];
  const wasJudged = points.some((point) => point.method || limitOf(point));
  const headings = ["Metric", "#Value", "#95% interval", "Better", ...(wasJudged ? ["#Software", "How it was judged"] : [])];
  return table(headings, points, (point) => [
    seriesLink(suite, point.series, point.series.name), quantity(point.value, point.series.unit), quiet(interval(point, point.series.unit)), point.series.better,
    quantity(point.software, point.series.unit), judgementText(point, limitOf(point)),
  ].slice(0, headings.length));
}

function judgementText({ series, method, resolution }, limit) {
  if (!isJudged(series)) return quiet("Never judged");
  const parts = [method ? METHODS[method] : "Not judged"];
  if (method) parts.push(resolution == null ? ": no change could be seen" : `: ${limit ? "only " : ""}a change of ${resolutionText(resolution)} or more could be seen`);
  return limit ? h("span.warn", parts, `, since ${limit}`) : parts;
}

// The page holds the samples and logs of one run only.
function elsewhere(suite, aCase, run) {
  if (run.number === suite.focus) return h("p.card.quiet", "This run has more cases than the page keeps samples and logs for. They are in the store.");
  if (settings.is_served) {
    const page = `?${new URLSearchParams({ suite: suite.name, run: run.id })}`;
    return h("p.card", link(page + address("case", suite, { id: aCase.id, run: run.id }), "Load this run's samples, telemetry and log"));
  }
  return h("p.card.quiet", "For this run's samples, telemetry and log: ", command("report", "--suite", suite.name, "--run-id", run.id));
}

function sampleCharts({ samples: trials, unit_sizes }, main) {
  const factor = unit_sizes[main.name] / main.unit_size;
  const measured = trials.map((trial, index) => [index + 1, trial.values[main.name]]).filter(([, value]) => value != null)
    .map(([trial, value]) => [trial, value * factor]);
  const byTrial = axisFor(measured.map(([, value]) => value), main.name, main.unit);
  const steps = trials.flatMap((trial, index) => trial.steps.map(([step, seconds]) => ({
    trial: index + 1, step: step + 1, seconds, phase: step < trial.warmup ? "warm-up, left out" : "counted", time: quantity(seconds, "s"),
  })));
  const times = steps.map((step) => step.seconds), isWide = Math.max(...times) > 5 * Math.min(...times) && Math.min(...times) > 0;
  const byStep = axisFor(times, "", "s", isWide ? { scale: { type: "log", nice: false, padding: 10 }, axis: { grid: false, tickCount: 12 } } : {});
  const phase = { field: "phase", type: "nominal", scale: { domain: ["counted", "warm-up, left out"] } };
  return [
    measured.length && chart(`${main.name} in each trial`, {
      data: { values: measured.map(([trial, value]) => ({ trial, y: value / byTrial.size, value: quantity(value, main.unit) })) },
      mark: { type: "circle", size: 70, opacity: 1 },
      encoding: { x: { field: "trial", type: "ordinal", axis: { labelAngle: 0 } }, y: byTrial.y, tooltip: tooltips("trial", "value") },
    }),
    steps.length && chart(`Time of each step${isWide ? ", on a log scale" : ""}`, {
      data: { values: steps.map((step) => ({ ...step, y: step.seconds / byStep.size })) },
      mark: { type: "point", filled: true, size: 30 },
      encoding: {
        x: { field: "step", type: "quantitative", axis: { tickMinStep: 1, format: "d" }, scale: { nice: false, padding: 10 } }, y: byStep.y,
        color: phase, shape: { ...phase, scale: { ...phase.scale, range: ["circle", "triangle-up"] } }, tooltip: tooltips("trial", "step", "time", "phase"),
      },
    }),
  ];
}

function telemetryCharts(samples) {
  return READINGS.map(([title, pattern, unit]) => {
    const values = samples.flatMap((sample) => Object.entries(sample.values)
      .filter(([name, value]) => pattern.test(name) && value != null)
      .map(([name, value]) => ({ name: name.replaceAll("_", " "), seconds: sample.seconds, raw: value, flags: sample.flags.join("; ") || "none" })));
    if (!values.some((reading) => reading.raw)) return null;
    const { size, y } = axisFor([Math.max(...values.map((reading) => reading.raw))], title, unit, { scale: { zero: true } });
    const name = { field: "name", type: "nominal", ...(new Set(values.map((reading) => reading.name)).size > 1 ? {} : { legend: null }) };
    return chart(title, {
      data: { values: values.map((reading) => ({ ...reading, y: reading.raw / size, value: quantity(reading.raw, unit) })) },
      mark: { type: "line", strokeWidth: 1.5 },
      encoding: { x: { field: "seconds", type: "quantitative", scale: { nice: false }, axis: { tickCount: 8 } }, y, color: name, strokeDash: name, tooltip: tooltips("name", "value", "flags") },
    }, { height: 180 });
  });
}

function fileAddress(key) {
  const quoted = (path) => path.split("/").map(encodeURIComponent).join("/");
  if (settings.is_served) return `files/${quoted(key)}`;
  const isBucket = settings.store.startsWith("gs://");
  return isBucket ? `https://storage.cloud.google.com/${quoted(`${settings.store.slice(5)}/${key}`)}` : `file://${quoted(`${settings.store}/${key}`)}`;
}

function provenanceOf({ provenance, profile, artifacts, files, node, labels, unmeasured }) {
  const pairs = (values, joint) => Object.entries(values ?? {}).map(([key, value]) => `${key}${joint}${asText(value)}`).join(", ");
  return facts({
    Files: files.flatMap((name, index) => [index && " · ", link(fileAddress(`${artifacts}/${name}`), name)]),
    Trace: files.includes("trace.json.gz") ? h("code", `benchmark-ops trace ${shellWord(`${settings.store}/${artifacts}/trace.json.gz`)}`) : profile?.error,
    Machine: [node, provenance?.hardware.kind, provenance?.hardware.driver && `driver ${provenance.hardware.driver}`, provenance?.hardware.system].filter(Boolean).join(" · "),
    Image: provenance?.image,
    Commits: Object.entries(provenance?.commits ?? {}).map(([name, commit]) => `${name} ${commit.hash.slice(0, 12)}`).join(", "),
    Settings: pairs(provenance?.settings, "="),
    Variables: pairs(provenance?.variables, "="),
    Labels: pairs(labels, "="),
    "Not measured": Object.entries(unmeasured).map(([name, reason]) => `${name}: ${reason}`).join("; "),
    Packages: provenance?.python && h("details", h("summary.quiet", { style: "margin: 0" }, `Python ${provenance.python} and ${plural(Object.keys(provenance.packages).length, "package")}`), pairs(provenance.packages, " ")),
  });
}
