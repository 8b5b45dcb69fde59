// Drawing a result. The outline is a line and uncertainty is stripes, so neither depends on colour.
import { newCanvas } from "./photo.js";

const WIDTH = 720;
const UNSURE_DEVIATION = 0.25; // From here on, the stripes are at their thickest.
const LEAST_UNCERTAINTY = 0.25; // Below this, there are none.
const STRIPE_PERIOD = 10;
const [BLACK, WHITE, YELLOW] = [[0, 0, 0], [255, 255, 255], [255, 214, 0]];

/** Resizes a map on the network's square grid bilinearly. */
export function resizeMap(values, width, height) {
  const side = Math.sqrt(values.length);
  const place = (i, count) => Math.min(Math.max(((i + 0.5) * side) / count - 0.5, 0), side - 1.0001);
  const resized = new Float32Array(width * height);
  for (let y = 0; y < height; y++) {
    const row = place(y, height);
    for (let x = 0; x < width; x++) {
      const column = place(x, width);
      const [at, right, down] = [Math.floor(row) * side + Math.floor(column), column % 1, row % 1];
      const above = values[at] * (1 - right) + values[at + 1] * right;
      const below = values[at + side] * (1 - right) + values[at + side + 1] * right;
      resized[y * width + x] = above * (1 - down) + below * down;
    }
  }
  return resized;
}

/** Draws the photo, with the outline and the uncertainty if `maps` are given. */
export function drawPicture(canvas, photo, maps) {
  const scale = WIDTH / Math.max(photo.width, photo.height);
  const [width, height] = [photo.width, photo.height].map((side) => Math.max(1, Math.round(side * scale)));
  const context = Object.assign(canvas, { width, height }).getContext("2d");
  context.drawImage(photo.canvas, 0, 0, width, height);
  if (!maps) return;
  const [probability, deviation] = [maps.probability, maps.uncertainty].map((m) => resizeMap(m, width, height));
  const inside = (x, y) =>
    probability[Math.min(Math.max(y, 0), height - 1) * width + Math.min(Math.max(x, 0), width - 1)] > 0.5;
  const nearEdge = (x, y, r) => inside(x - r, y) !== inside(x + r, y) || inside(x, y - r) !== inside(x, y + r);
  paint(context, 0, 0, width, height, (x, y) => {
    if (nearEdge(x, y, 1)) return WHITE;
    if (nearEdge(x, y, 3)) return BLACK;
    const at = y * width + x;
    // Samples can agree on a probability near one half, and that is not sure either.
    return stripe(x, y, Math.max(deviation[at] / UNSURE_DEVIATION, 1 - Math.abs(2 * probability[at] - 1)));
  });
}

export function drawLegend(canvas) {
  const context = Object.assign(canvas, { width: WIDTH, height: 104 }).getContext("2d");
  const [left, length] = [230, WIDTH - 230];
  context.fillStyle = "#b5656b";
  context.fillRect(0, 14, 170, 44);
  context.fillRect(left, 14, length, 44);
  paint(context, 10, 33, 150, 6, (_, y) => (y === 2 || y === 3 ? WHITE : BLACK));
  paint(context, left, 14, length, 44, (x, y) => stripe(x, y, x / length));
  Object.assign(context, { fillStyle: "black", font: "34px system-ui, sans-serif" });
  context.fillText("Outline", 0, 94);
  context.fillText("Sure", left, 94);
  context.textAlign = "right";
  context.fillText("Unsure", WIDTH, 94);
}

/** Returns one picture to keep: `lines` of text above `canvases`. */
export function sheet(lines, canvases) {
  const line = 40;
  const height = canvases.reduce((sum, each) => sum + each.height, line * lines.length + 20);
  const canvas = newCanvas(WIDTH, height);
  const context = canvas.getContext("2d");
  context.fillStyle = "white";
  context.fillRect(0, 0, WIDTH, height);
  context.fillStyle = "black";
  lines.forEach((text, place) => {
    context.font = `${place ? "26px" : "bold 32px"} system-ui, sans-serif`;
    context.fillText(text, 10, line * (place + 1), WIDTH - 20);
  });
  let top = line * lines.length + 20;
  for (const each of canvases) {
    context.drawImage(each, (WIDTH - each.width) / 2, top);
    top += each.height;
  }
  return canvas;
}

function stripe(x, y, uncertainty) {
  const thickness = uncertainty < LEAST_UNCERTAINTY ? 0 : 6 * Math.min(uncertainty, 1);
  const across = (x + y) % STRIPE_PERIOD;
  if (across >= thickness) return null;
  return across < 1 ? BLACK : YELLOW;
}

function paint(context, left, top, width, height, colourAt) {
  const image = context.getImageData(left, top, width, height);
  for (let y = 0; y < height; y++) {
    for (let x = 0; x < width; x++) {
      const colour = colourAt(x, y);
      if (colour) image.data.set(colour, 4 * (y * width + x));
    }
  }
  context.putImageData(image, left, top);
}
