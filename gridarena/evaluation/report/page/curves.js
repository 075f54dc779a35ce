// Learning curves: one metric at a time, a line for each run.

function showCurves(curves) {
  const metrics = Object.keys(curves);
  if (!metrics.length) return;
  const draw = () => {
    const runs = curves[metrics[byId("metric").value]];
    const lines = Object.values(runs).map((points, index) => ({ points, color: nthColor(index) }));
    const entry = (name, index) =>
      element("li", {}, element("span", { style: `background: ${nthColor(index)}` }), ...breakable(name));
    byId("chart").replaceChildren(lineChart(lines, byId("chart").clientWidth, 300, "Learning curves", "agent steps"));
    byId("legend").replaceChildren(...Object.keys(runs).map(entry));
  };
  offer(byId("metric"), metrics);
  byId("metric").onchange = draw;
  byId("curves").hidden = false;
  fitTo(byId("chart"), draw);
}
