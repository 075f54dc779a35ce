// Learning curves: one metric at a time, a line for each run and a colour for each method.

function showCurves(curves) {
  const metrics = Object.keys(curves);
  if (!metrics.length) return;
  const methods = [...new Set(Object.values(curves).flat().map(({ method }) => method))];
  const colorOf = (method) => nthColor(methods.indexOf(method));
  const draw = () => {
    const runs = curves[metrics[byId("metric").value]];
    const lines = runs.map(({ method, points }) => ({ points, color: colorOf(method) }));
    const entry = ([method, own]) => {
      const swatch = element("span", { class: "swatch", style: `background: ${colorOf(method)}` });
      const which = own.length > 1 ? ` (${own.length} runs)` : own[0].run === method ? "" : ` (${own[0].run})`;
      return element("li", { title: own.map(({ run }) => run).join("\n") }, swatch, ...breakable(method + which));
    };
    byId("chart").replaceChildren(lineChart(lines, byId("chart").clientWidth, 300, "Learning curves", "agent steps"));
    byId("legend").replaceChildren(...[...Map.groupBy(runs, ({ method }) => method)].map(entry));
  };
  offer(byId("metric"), metrics);
  byId("metric").onchange = draw;
  byId("curves").hidden = false;
  fitTo(byId("chart"), draw);
}
