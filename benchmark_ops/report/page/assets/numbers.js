// Every number that the page's script shows is written here. The units' scales come from
// report/numbers.py, which writes numbers for a terminal by the same rules.

const SMALLEST_PLAIN = 1e-4, LARGEST_PLAIN = 1e15; // beyond them, an exponent is shorter
const LEAST_MULTIPLE = 3; // from here "3×" reads better than "+200.0%"

function rounded(value, digits = 4) {
  if (value === 0) return "0";
  const size = Math.abs(value);
  if (size < SMALLEST_PLAIN || size >= LARGEST_PLAIN) return withMinusSigns(value.toExponential(digits - 1));
  if (Number.isInteger(value)) return wholeNumber(value);
  const decimals = Math.max(0, digits - 1 - Math.floor(Math.log10(size)));
  return withDecimals(value, decimals);
}

function withDecimals(value, decimals) {
  return withMinusSigns(value.toLocaleString("en-US", { minimumFractionDigits: decimals, maximumFractionDigits: decimals }));
}

function withMinusSigns(text) {
  return text.replaceAll("-", "−");
}

function wholeNumber(value) {
  return withDecimals(value, 0);
}

function plural(count, one, many = `${one}s`) {
  return `${wholeNumber(count)} ${count === 1 ? one : many}`;
}

// Returns the name and the size of the unit in which the value reads best.
function scaleFor(value, unit) {
  const scales = Object.hasOwn(settings.scales, unit) ? settings.scales[unit] : {};
  for (const [name, size] of Object.entries(scales)) {
    if (Math.abs(value) >= size) return { name, size };
  }
  return { name: unit ?? "", size: 1 };
}

function quantity(value, unit, digits = 4) {
  if (value == null) return "–";
  const { name, size } = scaleFor(value, unit);
  return `${rounded(value / size, digits)} ${name}`.trim();
}

// Returns the ends of a point's interval, in the same unit as its value.
function interval({ value, low, high }, unit) {
  if (low == null) return "";
  const { size } = scaleFor(value, unit);
  return `${rounded(low / size)} to ${rounded(high / size)}`;
}

function machineTime(seconds) {
  return quantity(seconds, "s", 2);
}

function kernelTime(seconds) {
  return seconds ? quantity(seconds, "s", 3) : "none";
}

function kernelTimeChange(seconds) {
  const sign = seconds > 0 ? "+" : "";
  return sign + quantity(seconds, "s", 3);
}

// Returns a share of a whole, such as "12.5%" for 0.125.
function percentage(share, decimals = 1) {
  return `${(100 * share).toFixed(decimals)}%`;
}

// Returns the least change that a night could have seen, such as "3.4%" or "40%".
function resolutionText(share) {
  return percentage(share, share < 0.1 ? 1 : 0);
}

// Returns how far a ratio is from 1, such as "−6.0%" for 0.94.
function percentChange(ratio) {
  if (ratio >= LEAST_MULTIPLE) return `${rounded(ratio, 2)}×`;
  const size = percentage(Math.abs(ratio - 1));
  if (roundsToNoChange(ratio)) return size;
  return (ratio < 1 ? "−" : "+") + size;
}

// Twice a negative value is a fall, so its ratio is mirrored.
const signedRatio = (ratio, from) => (from < 0 ? 2 - ratio : ratio);

function roundsToNoChange(ratio) {
  return percentage(Math.abs(ratio - 1)) === percentage(0);
}
