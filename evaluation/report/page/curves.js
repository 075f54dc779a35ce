// Learning curves: one metric at a time, a line for each run.

const CHART = { width: 1000, height: 300, left: 56, right: 24, top: 10, bottom: 40 };
const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 4 });
const runColor = (index) => `hsl(${(205 + index * 137.5) % 360} 70% 50%)`;

function axis(values, start, end) {
  const [least, most] = [Math.min(...values), Math.max(...values)];
  const span = most - least || Math.abs(most) || 1;
  const power = 10 ** Math.floor(Math.log10(span / 5));
  const step = power * [1, 2, 5, 10].find((factor) => span / (factor * power) <= 6);
  const first = Math.floor(least / step);
  const count = Math.max(1, Math.ceil(most / step) - first);
  return {
    ticks: Array.from({ length: count + 1 }, (_, index) => (first + index) * step),
    at: (value) => start + ((value / step - first) / count) * (end - start),
  };
}

function chart(runs) {
  const { width, height, left, right, top, bottom } = CHART;
  const points = runs.flat();
  const x = axis([0, ...points.map(([steps]) => steps)], left, width - right);
  const y = axis(points.map(([, value]) => value), height - bottom, top);
  const label = (text, x, y, anchor) => svg("text", { x, y, "text-anchor": anchor }, text);
  return svg(
    "svg",
    { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": "Learning curves" },
    ...y.ticks.flatMap((tick) => [
      svg("line", { x1: left, x2: width - right, y1: y.at(tick), y2: y.at(tick) }),
      label(compact.format(tick), left - 8, y.at(tick) + 4, "end"),
    ]),
    ...x.ticks.map((tick) => label(compact.format(tick), x.at(tick), height - bottom + 18, "middle")),
    label("agent steps", width / 2, height - 2, "middle"),
    ...runs.flatMap((run, index) => {
      const placed = run.map(([steps, value]) => [x.at(steps), y.at(value)]);
      const dots = placed.length > 30 ? [] : placed.map(([cx, cy]) => svg("circle", { cx, cy, r: 3, fill: runColor(index) }));
      return [svg("polyline", { points: placed.join(" "), stroke: runColor(index) }), ...dots];
    }),
  );
}

function showCurves(curves) {
  const metrics = Object.keys(curves);
  if (!metrics.length) return;
  const draw = () => {
    const runs = curves[metrics[byId("metric").value]];
    const entry = (name, index) => element("li", {}, element("span", { style: `background: ${runColor(index)}` }), name);
    byId("chart").replaceChildren(chart(Object.values(runs)));
    byId("legend").replaceChildren(...Object.keys(runs).map(entry));
  };
  offer(byId("metric"), metrics);
  byId("metric").onchange = draw;
  byId("curves").hidden = false;
  draw();
}
