// Line charts, drawn at the width that they are shown at, so that their text keeps its size.

const MARGINS = { left: 60, right: 16, top: 8, bottom: 36 };
const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 6 });

// A tick is a round number, so it needs no more than to be short.
const tickText = (tick) => (tick && Math.abs(tick) < 1e-3 ? Number(tick.toPrecision(6)).toExponential() : compact.format(tick));

function axis(values, start, end, mostTicks) {
  const [least, most] = [Math.min(...values), Math.max(...values)];
  const span = most - least || Math.abs(most) || 1;
  const power = 10 ** Math.floor(Math.log10(span / mostTicks));
  const step = power * [1, 2, 5, 10].find((factor) => span / (factor * power) <= mostTicks);
  const first = Math.floor(least / step);
  const count = Math.max(1, Math.ceil(most / step) - first);
  return {
    ticks: Array.from({ length: count + 1 }, (_, index) => (first + index) * step),
    at: (value) => start + ((value / step - first) / count) * (end - start),
    valueAt: (place) => (((place - start) / (end - start)) * count + first) * step,
  };
}

// Each line has `points` and a `color`. The chart that is returned has its `xAxis`.
function lineChart(lines, width, height, title, xName) {
  const { left, right, top, bottom } = MARGINS;
  const points = lines.flatMap((line) => line.points);
  const x = axis(points.map(([x]) => x), left, width - right, Math.max(3, Math.min(8, width / 110)));
  const y = axis(points.map(([, y]) => y), height - bottom, top, height / 50);
  const label = (text, x, y, anchor) => svg("text", { x, y, "text-anchor": anchor }, text);
  const chart = svg(
    "svg",
    { width, height, role: "img", "aria-label": title },
    ...y.ticks.flatMap((tick) => [
      svg("line", { x1: left, x2: width - right, y1: y.at(tick), y2: y.at(tick) }),
      label(tickText(tick), left - 8, y.at(tick) + 4, "end"),
    ]),
    ...x.ticks.map((tick) => label(tickText(tick), x.at(tick), height - bottom + 16, "middle")),
    label(xName, width / 2, height - 4, "middle"),
    ...lines.flatMap(({ points, color }) => {
      const placed = points.map(([along, up]) => [x.at(along), y.at(up)]);
      const dots = placed.length > 30 ? [] : placed.map(([cx, cy]) => svg("circle", { cx, cy, r: 3, fill: color }));
      return [svg("polyline", { points: placed.join(" "), stroke: color }), ...dots];
    }),
  );
  return Object.assign(chart, { xAxis: x });
}

const nthColor = (index) => `hsl(${(205 + index * 137.5) % 360} 70% 50%)`;
