// The tables come sorted, best first. A click on a heading sorts by that column.

function tint(text) {
  const lead = parseFloat(text) - 50;
  return text ? `background: color-mix(in srgb, var(${lead > 0 ? "--good" : "--bad"}) ${Math.abs(lead)}%, transparent)` : "";
}

function ascending(first, second) {
  const [ours, theirs] = [first, second].map((text) => parseFloat(text.replaceAll(",", "")));
  return isNaN(ours - theirs) ? first.localeCompare(second, "en", { numeric: true }) : ours - theirs;
}

function tableSection([id, { title, headings, rows, notes }]) {
  const cell = (text, column) => {
    const [figure, interval = ""] = text.split("\n");
    const ends = element("small", {}, interval.replace("..", " to "));
    const looks = { style: id === "matrix" ? tint(text) : "", class: text ? "" : "blank" };
    return element("td", { ...looks, "data-heading": headings[column + 1] }, figure, ends);
  };
  const row = ([name, ...cells]) => element("tr", {}, element("th", { scope: "row" }, ...breakable(name)), ...cells.map(cell));
  const body = element("tbody", {}, ...rows.map(row));
  const heads = headings.map((heading, column) => {
    const head = element("th", { scope: "col" }, element("button", {}, heading));
    head.onclick = () => {
      const way = head.ariaSort === "descending" ? 1 : -1;
      for (const each of heads) each.ariaSort = each !== head ? null : way > 0 ? "ascending" : "descending";
      body.replaceChildren(...rows.toSorted((first, second) => way * ascending(first[column], second[column])).map(row));
    };
    return head;
  });
  const table = element("table", {}, element("thead", {}, element("tr", {}, ...heads)), body);
  const remarks = notes.map((note) => element("p", { class: "note" }, ...breakable(note)));
  return element("section", { id }, element("h2", {}, title), element("div", { class: "sideways" }, table), ...remarks);
}
