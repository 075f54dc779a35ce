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
  text(pen, [x, y], text, size, side) {
    Object.assign(pen, { font: `${size - 2}px system-ui, sans-serif`, textAlign: side, textBaseline: "top" });
    pen.fillText(text, x, y + 4);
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
