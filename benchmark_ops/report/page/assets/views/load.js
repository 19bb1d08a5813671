// A language model's times against its throughput, as the load on it grows.

const LOADS = ["concurrency", "rate", "batch_size"];
const LOAD_TIMES = { latency: "Latency", ttft: "Time to the first token", tpot: "Time for each further token" };

// `labelOf` names a case's curve, given its settings and the key that changes along it.
async function loadCharts(suite, cases, run, labelOf) {
  const wanted = cases.flatMap((aCase) => aCase.series.filter(({ name }) => name === "throughput" || Object.hasOwn(LOAD_TIMES, name)));
  const pointAt = await pointsFor(suite, wanted);
  const points = wanted.map((series) => ({ series, ...pointAt(series, run) })).filter((point) => point.isOk);
  const loads = [...Map.groupBy(points, (point) => point.series.case)].flatMap(([aCase, own]) => {
    const key = LOADS.find((key) => typeof aCase.params[key] === "number");
    const metrics = Object.fromEntries(own.map((point) => [point.series.name, point]));
    if (!key || !metrics.throughput) return [];
    return [{ ...metrics, key, amount: aCase.params[key], curve: `${labelOf({ settings: settingsOf(aCase) }, key)}, by ${key}` }];
  });
  return Object.keys(LOAD_TIMES).flatMap((name) => {
    const curves = [...Map.groupBy(loads.filter((load) => load[name]), (load) => load.curve).values()].filter((own) => own.length > 1);
    return inGroupsOf(MOST_CURVES, curves).map((some) => loadChart(name, some.flat()));
  });
}

function loadChart(name, loads) {
  const [time, speed] = [name, "throughput"].map((metric) => loads[0][metric].series);
  const timeOf = (load) => inUnitOf(time, load[name]).value, speedOf = (load) => inUnitOf(speed, load.throughput).value;
  const { size, y } = axisFor(loads.map(timeOf), name, time.unit, { scale: { zero: true } });
  const values = loads.map((load) => ({
    case: load.curve, amount: load.amount, load: `${load.key}=${load.amount}`, x: speedOf(load), y: timeOf(load) / size,
    [name]: quantity(timeOf(load), time.unit), throughput: quantity(speedOf(load), speed.unit),
  }));
  const x = { field: "x", type: "quantitative", title: speed.unit ?? "throughput", scale: { zero: true } };
  const { color, shape, legend } = curveStyles([...new Set(loads.map((load) => load.curve))]);
  return chart(`${LOAD_TIMES[name]} against throughput`, {
    data: { values },
    layer: [
      // In the order of the load, since past saturation the throughput stands still or falls.
      { mark: "line", encoding: { x, y, color, order: { field: "amount", type: "quantitative" } } },
      { mark: { type: "point", filled: true, size: 70, opacity: 1 }, encoding: { x, y, color, shape, tooltip: tooltips("case", "load", name, "throughput") } },
      { mark: { type: "text", dx: -7, dy: -9, align: "right", fontSize: 12 }, encoding: { x, y, color, text: { field: "amount" } } },
    ],
  }, { height: 300, legend, note: "Lower and further right is better. Each number is a point's load." });
}
