// The address after # says all that is shown, so every view can be shared.

const TABS = { night: "Last night", trends: "Trends", side: "Side by side", runs: "Two runs", decisions: "Decisions" };
const TAB_OF = { series: "trends", change: "night", case: "night" };
const THEMES = ["light dark", "light", "dark"];
let latestRender = 0, whenShown = [];

const currentQuery = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

// Changes part of the address, and stays in place.
function go(changes) {
  amendAddress(changes, null);
  return render(false);
}

function amendAddress(changes, state = history.state) {
  const kept = Object.entries({ ...currentQuery(), ...changes }).filter(([, value]) => value);
  history.replaceState(state, "", `#${new URLSearchParams(kept)}`);
}

// Keeps something with this place in the browser's history.
const remember = (facts) => history.replaceState({ ...history.state, ...facts }, "");

async function render(isNewPlace) {
  const turn = ++latestRender, query = currentQuery(), main = document.querySelector("main");
  const views = { night: nightView, trends: trendsView, series: seriesView, change: changeView, case: caseView, side: sideView, runs: runsView, decisions: decisionsView };
  const view = Object.hasOwn(views, query.view ?? "") ? query.view : "night";
  const chosen = settings.suites.find((other) => other.name === (query.suite ?? other.name));
  const suite = settings.suites.length ? await openSuite((chosen ?? settings.suites[0]).name) : null;
  main.setAttribute("aria-busy", "true");
  const content = !suite ? emptyView() : (chosen && (await views[view](suite, query))) || absentView();
  if (turn !== latestRender) return;
  const focused = document.activeElement;
  document.querySelector("header").replaceChildren(...headerOf(suite, TAB_OF[view] ?? view));
  main.replaceChildren(h("div", content));
  whenShown.splice(0).forEach((action) => action());
  document.title = [main.querySelector("h1").textContent, suite?.name, "benchmark-ops"].filter(Boolean).join(" · ");
  if (isNewPlace) {
    scrollTo(0, history.state?.scrolled ?? 0);
    main.focus({ preventScroll: true });
  } else document.getElementById(focused.id)?.focus();
  await drawCharts();
  main.removeAttribute("aria-busy");
}

function headerOf(suite, tab) {
  const root = document.documentElement.style;
  const theme = Math.max(0, THEMES.indexOf(root.colorScheme));
  const switchTheme = () => ((root.colorScheme = THEMES[(theme + 1) % 3]), render(false));
  const suites = settings.suites.map((other) => h("option", { value: other.name, selected: other.name === suite.name }, other.name, other.is_bad && " ✖"));
  return [
    h("b", "benchmark-ops"),
    h("nav", suite && Object.entries(TABS).map(([view, text]) => h("a", { href: address(view, suite), "aria-current": view === tab && "page" }, text))),
    suites.length > 1
      ? h("select", { id: "suite", "aria-label": "Suite", change: (event) => (location.hash = address(tab, { name: event.target.value })) }, suites)
      : quiet(suite?.name),
    // Airflow's address bar does not follow the page that it frames.
    self === top ? "" : h("a", { href: location.href, title: "Copy this link" }, "Link to this view"),
    h("button", { id: "theme", click: switchTheme }, `Theme: ${["auto", "light", "dark"][theme]}`),
  ];
}

const emptyView = () => [
  h("h1", "No runs yet"),
  h("p.quiet", "This page fills in after the first run. To see one now:"),
  h("p.card", command("run", "smoke")),
];

const absentView = () => [
  h("h1", "That is not in this report"),
  h("p", "It may be older than the runs that it holds, or not published yet. ", link("#", "Go to last night"), "."),
];

async function start() {
  settings = await jsonOf("settings");
  document.querySelector("footer").append(`Built ${when(settings.built)} from ${settings.store}`);
  addEventListener("click", (event) => event.target.closest("a, .chart") && remember({ scrolled: scrollY }), true);
  // Or Back could show a page from memory after a logout.
  addEventListener("pageshow", (event) => event.persisted && settings.is_served && location.reload());
  addEventListener("hashchange", () => render(true));
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => render(false));
  await render(false);
}
