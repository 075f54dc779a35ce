// Painting a turn: the shapes of envs/canvas.py, or a PNG for a game that has none.

const PAINTERS = {
  block(pen, [left, top, right, bottom], rounding) {
    pen.roundRect(left, top, right - left + 1, bottom - top + 1, rounding);
  },
  wedge(pen, [left, top, right, bottom], start, end) {
    const middle = [(left + right) / 2, (top + bottom) / 2];
    pen.moveTo(...middle);
    pen.arc(...middle, (right - left) / 2, (start * Math.PI) / 180, (end * Math.PI) / 180);
  },
  polygon(pen, corners) {
    for (let index = 0; index < corners.length; index += 2) pen.lineTo(corners[index], corners[index + 1]);
  },
};

function paint(canvas, backdrop, frame) {
  const pen = canvas.getContext("2d");
  if (canvas.width !== frame.size[0] || canvas.height !== frame.size[1]) [canvas.width, canvas.height] = frame.size;
  canvas.frame = frame;
  for (const [kind, color, ...rest] of [...backdrop, ...frame.shapes]) {
    pen.fillStyle = `rgb(${color})`;
    pen.beginPath();
    PAINTERS[kind](pen, ...rest);
    pen.fill();
  }
  if (frame.png) {
    const image = new Image();
    image.onload = () => canvas.frame === frame && pen.drawImage(image, 0, 0);
    image.src = `data:image/png;base64,${frame.png}`;
  }
}

// What a GIF has beside the board. As text, it keeps its size on a small screen.
function panelLine([label, value, color, bar]) {
  const swatch = element("span", { class: "swatch", style: `background: rgb(${color})` });
  const filled = bar === null ? [] : [element("span", { class: "bar", style: `width: ${100 * bar}%; background: rgb(${color})` })];
  return element("li", {}, element("span", {}, swatch, label), element("span", {}, value), ...filled);
}
