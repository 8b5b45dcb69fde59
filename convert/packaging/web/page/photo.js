// From a photo's file to the pixels that training saw.

/** Returns the upright photo, reduced as Pillow reduces a large JPEG, and its full size. */
export async function readPhoto(file, side) {
  const bitmap = await createImageBitmap(file);
  const { width, height } = bitmap;
  const step = [8, 4, 2].find((each) => Math.min(width, height) / each >= 2 * side) ?? 1;
  const canvas = newCanvas(Math.ceil(width / step), Math.ceil(height / step));
  const context = canvas.getContext("2d", { willReadFrequently: true });
  context.fillRect(0, 0, canvas.width, canvas.height); // Transparent pixels lie over black, as in Python.
  context.imageSmoothingQuality = "high";
  context.drawImage(bitmap, 0, 0, canvas.width, canvas.height);
  bitmap.close();
  return { canvas, width, height };
}

/** Returns RGB, stretched to a square by Pillow's antialiased filter. A canvas's own would alias. */
export function squarePixels({ canvas }, side) {
  const { data, width, height } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
  return resizeAndTranspose(resizeAndTranspose(data, 4, width, height, side), 3, height, side, side);
}

export function newCanvas(width, height) {
  return Object.assign(document.createElement("canvas"), { width, height });
}

function resizeAndTranspose(source, channels, width, height, side) {
  const target = new Uint8Array(side * height * 3);
  const scale = width / side;
  const reach = Math.max(scale, 1);
  for (let x = 0; x < side; x++) {
    const centre = (x + 0.5) * scale;
    const first = Math.max(0, Math.round(centre - reach));
    const length = Math.min(width, Math.round(centre + reach)) - first;
    const weights = Array.from({ length }, (_, i) => Math.max(0, 1 - Math.abs(first + i + 0.5 - centre) / reach));
    const total = weights.reduce((a, b) => a + b);
    for (let y = 0; y < height; y++) {
      for (let channel = 0; channel < 3; channel++) {
        let sum = 0;
        for (let i = 0; i < length; i++) sum += weights[i] * source[(y * width + first + i) * channels + channel];
        target[(x * height + y) * 3 + channel] = sum / total + 0.5;
      }
    }
  }
  return target;
}
