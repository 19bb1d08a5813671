// Unpacks what report/page/data.py and chunks.py packed, each part when it is first needed.

let settings;
const MINUTE_MS = 60 * 1000;
const unpacked = new Map();

function once(key, make) {
  if (!unpacked.has(key)) unpacked.set(key, make());
  return unpacked.get(key);
}

async function bytesOf(name) {
  const text = atob(document.getElementById(name).textContent);
  const packed = new Uint8Array(text.length);
  for (let index = 0; index < text.length; index++) packed[index] = text.charCodeAt(index);
  const stream = new Blob([packed]).stream().pipeThrough(new DecompressionStream("deflate"));
  return new Uint8Array(await new Response(stream).arrayBuffer());
}

const jsonOf = (name) =>
  once(name, async () => JSON.parse(new TextDecoder().decode(await bytesOf(name))));

const openSuite = (name) => once(`suite ${name}`, async () => {
  const suite = { name, ...(await jsonOf(`${name}/index`)) };
  const statuses = await bytesOf(`${name}/statuses`);
  suite.runs.forEach((run, number) => {
    const isCrowded = [-1, 1].some((step) => Math.abs(suite.runs[number + step]?.started - run.started) < MINUTE_MS);
    Object.assign(run, { number, isCrowded });
  });
  suite.nights = suite.runs.filter((run) => !run.ad_hoc && !run.excluded);
  suite.runById = new Map(suite.runs.map((run) => [run.id, run]));
  suite.caseById = new Map(suite.cases.map((aCase) => [aCase.id, aCase]));
  suite.seriesById = new Map(suite.series.map((series) => [series.series, series]));
  suite.cases.forEach((aCase, number) => Object.assign(aCase, { number, series: [] }));
  const changes = Map.groupBy(suite.changes, (change) => change.series);
  suite.series.forEach((series, number) => {
    Object.assign(series, { number, case: suite.caseById.get(series.case_id), changes: changes.get(series.series) ?? [] });
    series.case.series.push(series);
  });
  // An imported result, or one of 0.2.0, may not say what it was measured for.
  for (const aCase of suite.cases) if (aCase.series.length && !aCase.series.some(isMain)) aCase.series[0].role = "primary";
  suite.status = (aCase, run) => settings.statuses[statuses[aCase.number * suite.runs.length + run.number]];
  const causes = new Map(suite.failures.map(([run, caseNumber, cause]) => [`${run} ${caseNumber}`, suite.causes[cause]]));
  suite.cause = (aCase, run) => causes.get(`${run.number} ${aCase.number}`);
  const quarantined = new Set(suite.quarantined.map(String));
  suite.isQuarantined = (aCase, run) => quarantined.has(`${run.number},${aCase.number}`);
  return suite;
});

const isMain = (series) => series.role === "primary";
const isSettled = (change) => settings.settled.includes(change.state);
const isJudged = (series) => series.role !== "informational";
const hasFailed = (status) => !["", "ok", "skipped"].includes(status);

// Returns the floats whose bytes were stored a plane at a time.
function floatsOf(planes) {
  const size = planes.length / 4, joined = new Uint8Array(planes.length);
  for (let plane = 0; plane < 4; plane++)
    for (let index = 0; index < size; index++) joined[4 * index + plane] = planes[plane * size + index];
  return new Float32Array(joined.buffer);
}

const chunkOf = (suite, number) => once(`chunk ${suite.name} ${number}`, async () => {
  const bytes = await bytesOf(`${suite.name}/points-${number}`), count = suite.runs.length;
  const rows = bytes.length / (8 + 12 * count), size = rows * count;
  const chunk = { size, scales: new Float64Array(bytes.slice(0, 8 * rows).buffer), shares: floatsOf(bytes.subarray(8 * rows)) };
  const name = `${suite.name}/judgements-${number}`;
  if (!document.getElementById(name)) return chunk;
  const judgements = await bytesOf(name), floats = floatsOf(judgements.subarray(size));
  return { ...chunk, methods: judgements.subarray(0, size), software: floats.subarray(0, size), thousandths: floats.subarray(size) };
});

const sevenDigits = (value) => (Number.isNaN(value) ? null : Number(value.toPrecision(7)));

// Gives a function from a series and a run to its point, or to null.
async function pointsFor(suite, someSeries) {
  const chunks = new Map();
  for (const number of new Set(someSeries.map((series) => Math.floor(series.number / settings.chunk)))) {
    chunks.set(number, await chunkOf(suite, number));
  }
  return (series, run) => {
    const { size, scales, shares, methods, software, thousandths } = chunks.get(Math.floor(series.number / settings.chunk));
    const row = series.number % settings.chunk, place = row * suite.runs.length + run.number;
    const [value, below, above] = [0, 1, 2].map((plane) => scales[row] * shares[plane * size + place]);
    if (Number.isNaN(value)) return null;
    const ends = Number.isNaN(below + above) ? { low: null, high: null } : { low: value - below, high: value + above };
    const judgement = methods && {
      method: settings.methods[methods[place]],
      software: sevenDigits(scales[row] * software[place]),
      resolution: sevenDigits(thousandths[place] / 1000),
    };
    const isBroken = series.is_positive && value <= 0;
    return { run, value: sevenDigits(value), ...ends, ...judgement, isOk: suite.status(series.case, run) === "ok" && !isBroken };
  };
}

const hasSoftware = (point) => point?.software != null;

// What a trend shows: no ad hoc run, unless there is nothing else, and no failed one.
function trendOf(suite, series, pointAt) {
  const among = (runs) => runs.map((run) => pointAt(series, run)).filter((point) => point?.isOk);
  const nightly = among(suite.nights);
  return nightly.length ? nightly : among(suite.runs.filter((run) => !run.excluded));
}

// Whether two points differ by the metric's smallest change, and their intervals do not overlap.
function areApart(series, from, to, leastShare = 0) {
  const share = Math.max(series.smallest_share ?? 0, leastShare);
  const smallest = Math.max(share * Math.abs(from.value), series.smallest_amount ?? 0);
  const [lower, upper] = from.value < to.value ? [from, to] : [to, from];
  return upper.value - lower.value >= smallest && (lower.high ?? lower.value) < (upper.low ?? upper.value);
}

// The point, and its series, in the unit of another series with the same base unit.
function inUnitOf({ unit, unit_size }, point) {
  const convert = (value) => (value == null ? null : value * (point.series.unit_size / unit_size));
  const series = { ...point.series, unit, unit_size, smallest_amount: convert(point.series.smallest_amount) };
  return { ...point, series, value: convert(point.value), low: convert(point.low), high: convert(point.high) };
}

// Each of the cases' judged series that was measured in the run, with its point.
async function judgedPoints(suite, cases, run) {
  const judged = cases.flatMap((aCase) => aCase.series.filter(isJudged));
  const pointAt = await pointsFor(suite, judged);
  return judged.map((series) => ({ series, ...pointAt(series, run) })).filter((point) => point.isOk);
}
