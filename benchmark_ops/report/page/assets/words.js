// Names and times as a person would write them.

const DAY_MS = 24 * 3600 * 1000;

const capitalized = (text) => text[0].toUpperCase() + text.slice(1);
const asText = (value) => (typeof value === "string" ? value : JSON.stringify(value));
const paramsOf = (aCase) => Object.entries({ ...aCase.params, ...aCase.spellings }).sort().map(([key, value]) => `${key}=${asText(value)}`);
const detailOf = (aCase) => [aCase.environment, ...paramsOf(aCase)].join(" · ");
const direction = (better) => (better ? `${better} is better` : "no direction");
// With the unit, if one of the others has the same name and a unit that cannot be converted.
function metricName(series, others) {
  const isAmbiguous = others.some((other) => other.name === series.name && other.base_unit !== series.base_unit);
  return isAmbiguous ? `${series.name} (${series.base_unit || "no unit"})` : series.name;
}

// Returns the first texts, and how many more there are.
function firstFew(texts, most, separator) {
  const shown = texts.slice(0, most);
  if (texts.length > most) shown.push(`and ${wholeNumber(texts.length - most)} more`);
  return shown.join(separator);
}

const statusName = (status) => status.replaceAll("_", " ").replace("gpu", "GPU");

const [toMinutes, toSeconds] = ["short", "medium"].map((timeStyle) => new Intl.DateTimeFormat("en-GB", { dateStyle: "medium", timeStyle, timeZone: "UTC" }));
const when = (time, format = toMinutes) => `${format.format(time)} UTC`;
const runKind = (run) => (run.excluded ? " (excluded)" : run.ad_hoc ? " (ad hoc)" : run.partial && !run.backfilled ? " (partial)" : "");
const runName = (run) => `${when(run.started, run.isCrowded ? toSeconds : toMinutes)}${runKind(run)}`;

const median = (values) => {
  const sorted = values.toSorted((a, b) => a - b), middle = (sorted.length - 1) / 2;
  return (sorted[Math.floor(middle)] + sorted[Math.ceil(middle)]) / 2;
};
