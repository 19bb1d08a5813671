// The parts that views are made of. Text only ever enters the page as text nodes.

function h(spec, ...children) {
  const [tag, ...classes] = spec.split(".");
  const isDrawn = ["svg", "path", "line"].includes(tag);
  const element = isDrawn ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  element.classList.add(...classes);
  for (const child of children.flat(Infinity)) {
    if (child?.constructor !== Object) element.append(...(child ? [child] : []));
    else for (const [name, value] of Object.entries(child)) {
      if (typeof value === "function") element.addEventListener(name, value);
      else if (value != null && value !== false) element.setAttribute(name, value);
    }
  }
  return element;
}

const address = (view, suite, more = {}) =>
  `#${new URLSearchParams(Object.entries({ view, suite: suite.name, ...more }).filter(([, value]) => value))}`;
const link = (href, ...children) => h("a", { href }, children);
const quiet = (...children) => h("span.quiet", children);
const section = (title, ...children) => [h("h2", title), children];
const caseName = (aCase) => [aCase.benchmark, " ", quiet(detailOf(aCase))];
const caseLink = (suite, aCase, run) => link(address("case", suite, { id: aCase.id, run: run.id }), caseName(aCase));
const seriesLink = (suite, series, ...children) => link(address("series", suite, { id: series.series }), children);
const runLink = (suite, id) =>
  suite.runById.has(id) ? link(address("night", suite, { run: id }), runName(suite.runById.get(id))) : id;
const shellWord = (text) => (/^[\w./:-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`);
const command = (...words) => h("code", ["benchmark-ops", ...words, "--store", settings.store].map(shellWord).join(" "));
const tile = (name, value, note) => h("div.card", h("span.quiet.small", name), h("b", value), h("span.quiet.small", note));
const facts = (entries) =>
  h("dl", Object.entries(entries).filter(([, value]) => value?.length ?? value).map(([name, value]) => [h("dt", name), h("dd", value)]));
const bar = (share) => h("span.bars", h("span.bar", { style: `width: ${100 * Math.max(0, share)}%` }));

const VERDICTS = {
  regression: ["bad", "✖"], new_failure: ["bad", "✖"], missing: ["warn", "○"], machine: ["warn", "◆"],
  shift: ["warn", "◆"], improvement: ["good", "✔"], recovered: ["good", "↩"], new_series: ["quiet", "+"],
};
const badge = (tone, text) => h(`span.badge.${tone}`, text);
const verdictName = (verdict) => capitalized(settings.nouns[verdict][0]);
const verdictBadge = (verdict) => badge(VERDICTS[verdict][0], `${VERDICTS[verdict][1]} ${verdictName(verdict)}`);
const toneOf = (change) => (isSettled(change) ? "quiet" : VERDICTS[change.verdict][0]);
// With what has become of it, if it needs no more attention.
const changeBadge = (change) => (isSettled(change) ? badge("quiet", `${verdictName(change.verdict)}, ${change.state}`) : verdictBadge(change.verdict));
const caseBadge = (suite, aCase, run) =>
  (suite.isQuarantined(aCase, run) ? badge("quiet", `${statusName(suite.status(aCase, run))}, in quarantine`) : statusBadge(suite.status(aCase, run)));
const statusBadge = (status) =>
  badge(status === "ok" ? "good" : hasFailed(status) ? "bad" : "warn", statusName(status || "not planned"));

// Such as "−6.0% worse". It is coloured only for a change that was confirmed.
function movement(ratio, better, { isConfirmed = false, isRise = ratio > 1 } = {}) {
  if (ratio == null || !Number.isFinite(ratio)) return "";
  const isBetter = isRise === (better === "higher");
  const word = better && !roundsToNoChange(ratio) ? (isBetter ? " better" : " worse") : "";
  return h(`span.${isConfirmed && word ? (isBetter ? "good" : "bad") : "quiet"}`, percentChange(ratio), word);
}

// The movement from one point to another. It is called better or worse only if they are apart.
function difference(series, from, to) {
  const hasMoved = isJudged(series) && areApart(series, from, to);
  return movement(signedRatio(to.value / from.value, from.value), hasMoved ? series.better : null, { isRise: to.value > from.value });
}

// A shift of the machine is neither better nor worse.
function changeSize(change) {
  const better = change.verdict === "machine" ? null : change.better;
  return movement(change.ratio && signedRatio(change.ratio, change.before), better, { isConfirmed: !isSettled(change), isRise: change.after > change.before });
}

function changeInterval({ low, high, before }) {
  const ends = [low, high].map((end) => signedRatio(end, before)).sort((a, b) => a - b);
  return ends.map(percentChange).join(" to ");
}

// Shows the items a page at a time, so that thousands cost no more than a few.
// The history keeps how many were shown under `name`, so that Back finds them again.
async function inPages(container, items, draw, size, name) {
  let shown = 0;
  const button = h("button", { click: () => more(size, true) });
  async function more(count, isAsked) {
    const added = await draw(items.slice(shown, (shown += count)));
    container.append(...added);
    if (isAsked) {
      (added[0].closest("a") ?? added[0].querySelector("a"))?.focus({ preventScroll: true });
      remember({ [name]: shown });
    }
    button.textContent = `Show more (${wholeNumber(items.length - shown)} left)`;
    button.hidden = shown >= items.length;
  }
  await more(history.state?.[name] ?? size, false);
  return button;
}

// A heading that starts with # is that of a column of numbers. `cells` may give several `rows`.
async function table(headings, items, cells, size = 50) {
  const cell = (tag, column) => (headings[column].startsWith("#") ? `${tag}.number` : tag);
  const body = h("tbody");
  const row = (contents) => h("tr", contents.map((content, column) =>
    h(cell("td", column), { "data-label": headings[column].replace("#", "") }, h("span", content))));
  const rowsOf = async (item) => {
    const found = await cells(item);
    return (found.rows ?? [found]).map(row);
  };
  const draw = async (some) => (await Promise.all(some.map(rowsOf))).flat();
  const more = await inPages(body, items, draw, size, `${headings} ${items.length}`);
  const head = h("thead", h("tr", headings.map((text, column) => h(cell("th", column), { scope: "col" }, text.replace("#", "")))));
  return h("div.card.scroll", h("table", head, body), more);
}

function chooser(label, key, chosen, options) {
  const choices = options.map(([value, text]) => h("option", { value, selected: value === chosen }, text));
  return h("label", label, h("select", { id: `choose-${key}`, change: (event) => go({ [key]: event.target.value }) }, choices));
}
const runChooser = (suite, label, key, chosen) =>
  chooser(label, key, chosen.id, suite.runs.toReversed().map((run) => [run.id, runName(run)]));

function sparkline(points, changes) {
  const values = [...points.map((point) => point.value), ...points.filter(hasSoftware).map((point) => point.software)];
  const [low, high] = [Math.min(...values), Math.max(...values)];
  // At least 10% high, or a steady series' noise would look like drama.
  const span = Math.max(high - low, 0.1 * Math.abs(high)) || 1;
  const x = (index) => (points.length > 1 ? (100 * index) / (points.length - 1) : 50).toFixed(2);
  const y = (value) => (20 - (38 * (value - (low + high) / 2)) / span).toFixed(1);
  const place = (index) => `${x(index)} ${y(points[index].value)}`;
  const software = points.map((point, index) => {
    if (!hasSoftware(point)) return "";
    if (!hasSoftware(points[index - 1])) return `M${x(index)} ${y(point.software)}h0`;
    return `H${x(index - 0.5)}V${y(point.software)}H${x(index)}`;
  }).join("");
  const marks = changes.map((change) => [change, points.findIndex((point) => point.run.id === change.first_bad_run)]);
  return h("svg.spark", { viewBox: "0 0 100 40", preserveAspectRatio: "none", "aria-hidden": "true" },
    marks.filter(([, index]) => index > 0).map(([change, index]) =>
      h(`line.${toneOf(change)}`, { x1: x(index - 0.5), x2: x(index - 0.5), y1: 0, y2: 40 })),
    software && h("path.software", { d: software }),
    points.length && [h("path", { d: `M${points.map((_, index) => place(index)).join("L")}` }), h("path.last", { d: `M${place(points.length - 1)}h0` })]);
}
