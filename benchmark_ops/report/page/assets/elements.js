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
const caseName = (it) => [it.benchmark, " ", quiet(detailOf(it))];
const caseLink = (suite, it, run) => link(address("case", suite, { id: it.id, run: run.id }), caseName(it));
const seriesLink = (suite, series, ...children) => link(address("series", suite, { id: series.series }), children);
const runLink = (suite, id) =>
  suite.runById.has(id) ? link(address("night", suite, { run: id }), runName(suite.runById.get(id))) : id;
const tile = (name, value, note) => h("div.card", h("span.quiet.small", name), h("b", value), h("span.quiet.small", note));
const facts = (entries) =>
  h("dl", Object.entries(entries).filter(([, it]) => it?.length ?? it).map(([name, it]) => [h("dt", name), h("dd", it)]));
const bar = (share) => h("span.bars", h("span.bar", { style: `width: ${100 * Math.max(0, share)}%` }));

const VERDICTS = {
  regression: ["bad", "✖"], new_failure: ["bad", "✖"], missing: ["warn", "○"], machine: ["warn", "◆"],
  shift: ["warn", "◆"], improvement: ["good", "✔"], recovered: ["good", "↩"],
};
const badge = (tone, text) => h(`span.badge.${tone}`, text);
const verdictName = (verdict) => capitalized(settings.nouns[verdict][0]);
const verdictBadge = (verdict) => badge(VERDICTS[verdict][0], `${VERDICTS[verdict][1]} ${verdictName(verdict)}`);
const statusBadge = (status) =>
  badge(status === "ok" ? "good" : hasFailed(status) ? "bad" : "warn", statusName(status || "not planned"));

// Such as "−6.0% worse". It is coloured only for a change that was confirmed.
function movement(ratio, better, { isConfirmed = false, isRise = ratio > 1 } = {}) {
  if (ratio == null || !Number.isFinite(ratio)) return "";
  const isBetter = isRise === (better === "higher");
  const word = better && percent(ratio) !== "0.0%" ? (isBetter ? " better" : " worse") : "";
  return h(`span.${isConfirmed && word ? (isBetter ? "good" : "bad") : "quiet"}`, percent(ratio), word);
}

// The movement from one point to another. It is called better or worse only if they are apart.
function difference(series, from, to) {
  const hasMoved = isJudged(series) && areApart(series, from, to);
  return movement(to.value / from.value, hasMoved ? series.better : null, { isRise: to.value > from.value });
}

const changeSize = (change) => movement(change.before < 0 ? 2 - change.ratio : change.ratio, change.better, { isConfirmed: true, isRise: change.after > change.before });

// Shows the items a page at a time, so that thousands cost no more than a few.
async function inPages(container, items, draw, size) {
  let shown = 0;
  const button = h("button", { click: () => more(true) });
  async function more(isAsked) {
    const added = await draw(items.slice(shown, (shown += size)));
    container.append(...added);
    if (isAsked) (added[0].closest("a") ?? added[0].querySelector("a"))?.focus({ preventScroll: true });
    button.textContent = `Show more (${(items.length - shown).toLocaleString("en-US")} left)`;
    button.hidden = shown >= items.length;
  }
  await more(false);
  return button;
}

// A heading that starts with # is that of a column of numbers.
async function table(headings, items, cells, size = 50) {
  const cell = (tag, at) => (headings[at].startsWith("#") ? `${tag}.number` : tag);
  const body = h("tbody");
  const row = async (item) => h("tr", (await cells(item)).map((content, at) => h(cell("td", at), content)));
  const more = await inPages(body, items, (some) => Promise.all(some.map(row)), size);
  const head = h("thead", h("tr", headings.map((text, at) => h(cell("th", at), { scope: "col" }, text.replace("#", "")))));
  return h("div.card.scroll", h("table", head, body), more);
}

function chooser(label, key, chosen, options) {
  const choices = options.map(([value, text]) => h("option", { value, selected: value === chosen }, text));
  return h("label", label, h("select", { id: `choose-${key}`, change: (event) => go({ [key]: event.target.value }) }, choices));
}
const runChooser = (suite, label, key, chosen) =>
  chooser(label, key, chosen.id, suite.runs.toReversed().map((run) => [run.id, runName(run)]));

function sparkline(points, changes) {
  const values = points.map((point) => point.value);
  const [low, high] = [Math.min(...values), Math.max(...values)];
  // At least 10% high, or a steady series' noise would look like drama.
  const span = Math.max(high - low, 0.1 * Math.abs(high)) || 1;
  const x = (at) => (points.length > 1 ? (100 * at) / (points.length - 1) : 50).toFixed(2);
  const place = (at) => `${x(at)} ${(20 - (38 * (values[at] - (low + high) / 2)) / span).toFixed(1)}`;
  const marks = changes.map((change) => [change, points.findIndex((point) => point.run.id === change.first_bad_run)]);
  return h("svg.spark", { viewBox: "0 0 100 40", preserveAspectRatio: "none", "aria-hidden": "true" },
    marks.filter(([, at]) => at > 0).map(([change, at]) =>
      h(`line.${VERDICTS[change.verdict][0]}`, { x1: x(at - 0.5), x2: x(at - 0.5), y1: 0, y2: 40 })),
    points.length && [h("path", { d: `M${values.map((_, at) => place(at)).join("L")}` }), h("path.last", { d: `M${place(points.length - 1)}h0` })]);
}
