async function unpack(base64) {
  const bytes = Uint8Array.from(atob(base64), (character) => character.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

function tint(text) {
  const lead = parseFloat(text) - 50;
  return text ? `background: color-mix(in srgb, var(${lead > 0 ? "--good" : "--bad"}) ${Math.abs(lead)}%, transparent)` : "";
}

function tableSection([id, { title, headings, rows }]) {
  const cell = (text) => {
    const [figure, interval = ""] = text.split("\n");
    return element("td", { style: id === "matrix" ? tint(text) : "" }, figure, element("small", {}, interval.replace("..", " to ")));
  };
  const row = ([name, ...cells]) => element("tr", {}, element("th", { scope: "row" }, name), ...cells.map(cell));
  const head = element("tr", {}, ...headings.map((heading) => element("th", { scope: "col" }, heading)));
  const table = element("table", {}, element("thead", {}, head), element("tbody", {}, ...rows.map(row)));
  return element("section", { id }, element("h2", {}, title), table);
}

const { game, summary, players, reels, settings, tables = {}, curves = {} } = await unpack(byId("data").textContent);
document.title = byId("title").textContent = `${game} report`;
byId("summary").textContent = summary;
byId("settings").textContent = JSON.stringify(settings, null, 2);
byId("settings").parentElement.hidden = !settings;
byId("tables").replaceChildren(...Object.entries(tables).map(tableSection));
showViewer(reels, players);
showCurves(curves);
