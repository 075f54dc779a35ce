async function unpack(base64) {
  const bytes = Uint8Array.from(atob(base64), (character) => character.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

const { game, summary, players, reels, losses, settings, tables = {}, curves = {} } = await unpack(byId("data").textContent);
document.title = byId("title").textContent = `${game} report`;
byId("summary").textContent = summary;
byId("settings").textContent = JSON.stringify(settings, null, 2);
byId("settings").parentElement.hidden = !settings;
byId("tables").replaceChildren(...Object.entries(tables).map(tableSection));
showViewer(reels, players, losses);
showCurves(curves);
