// Numbers, names and times as a person would write them.

function rounded(value, digits = 4) {
  const size = Math.abs(value);
  if (value === 0) return "0";
  if (size < 1e-4 || size >= 1e15) return value.toExponential(digits - 1).replace("-", "−");
  const decimals = Number.isInteger(value) ? 0 : Math.max(0, digits - 1 - Math.floor(Math.log10(size)));
  return value.toLocaleString("en-US", { minimumFractionDigits: decimals, maximumFractionDigits: decimals }).replace("-", "−");
}

function scaleFor(value, unit) {
  const scales = Object.hasOwn(settings.scales, unit) ? settings.scales[unit] : {};
  const [name, size] = Object.entries(scales).find(([, size]) => Math.abs(value) >= size) ?? [unit ?? "", 1];
  return { name, size };
}

function quantity(value, unit, digits = 4) {
  if (value == null) return "–";
  const { name, size } = scaleFor(value, unit);
  return `${rounded(value / size, digits)} ${name}`.trim();
}

function interval({ value, low, high }, unit) {
  const { size } = scaleFor(value, unit);
  return low == null ? "" : `${rounded(low / size)} to ${rounded(high / size)}`;
}

function percent(ratio) {
  if (ratio >= 3) return `${rounded(ratio, 2)}×`;
  const size = Math.abs(100 * (ratio - 1)).toFixed(1);
  return `${size === "0.0" ? "" : ratio < 1 ? "−" : "+"}${size}%`;
}

const plural = (count, one, many = `${one}s`) => `${count.toLocaleString("en-US")} ${count === 1 ? one : many}`;
const capitalized = (text) => text[0].toUpperCase() + text.slice(1);
const asText = (value) => (typeof value === "string" ? value : JSON.stringify(value));
const paramsOf = (it) => Object.entries({ ...it.params, ...it.spellings }).sort().map(([key, value]) => `${key}=${asText(value)}`);
const detailOf = (it) => [it.environment, ...paramsOf(it)].join(" · ");
const direction = (better) => (better ? `${better} is better` : "no direction");
// With the unit, if one of the others has the same name and a unit that cannot be converted.
function metricName(series, others) {
  const isAmbiguous = others.some((other) => other.name === series.name && other.base_unit !== series.base_unit);
  return isAmbiguous ? `${series.name} (${series.base_unit || "no unit"})` : series.name;
}
const statusName = (status) => status.replaceAll("_", " ").replace("gpu", "GPU");

const [toMinutes, toSeconds] = ["short", "medium"].map((timeStyle) => new Intl.DateTimeFormat("en-GB", { dateStyle: "medium", timeStyle, timeZone: "UTC" }));
const when = (time, format = toMinutes) => `${format.format(time)} UTC`;
const runName = (run) => `${when(run.started, run.isCrowded ? toSeconds : toMinutes)}${run.ad_hoc ? " (ad hoc)" : ""}`;

const median = (values) => {
  const sorted = values.toSorted((a, b) => a - b), middle = (sorted.length - 1) / 2;
  return (sorted[Math.floor(middle)] + sorted[Math.ceil(middle)]) / 2;
};
