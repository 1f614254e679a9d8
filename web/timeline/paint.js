// Draws columns of states and of memory on a canvas that has one pixel for each.

import { STATE_COUNT } from "../model/types.js";
import { themeValue } from "../ui/dom.js";

/** @param {number} pixels In CSS. */
export function inDevicePixels(pixels) {
  return Math.max(Math.round(pixels * devicePixelRatio), 1);
}

/**
 * As one pixel of an image's memory.
 * @param {string} name
 */
function pixelOf(name) {
  const bytes = [1, 3, 5].map((at) => parseInt(themeValue(name).slice(at, at + 2), 16));
  return new Uint32Array(Uint8Array.of(...bytes, 255).buffer)[0];
}

/** @param {HTMLCanvasElement} canvas */
function contextOf(canvas) {
  return /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
}

/**
 * Pixel by pixel, which is far quicker than a rectangle for each state of each column.
 * @param {HTMLCanvasElement} canvas
 * @param {import("./states.js").Look[]} looks
 * @param {Float32Array} shares
 * @param {number} full The share that fills the height.
 */
export function paintStates(canvas, looks, shares, full) {
  const { width, height } = canvas;
  const image = new ImageData(width, height);
  const pixels = new Uint32Array(image.data.buffer);
  const colors = looks.map(({ color }) => pixelOf(color));
  for (let x = 0; x < width; x++) {
    for (let i = 0, y = 0, sum = 0; i < looks.length; i++) {
      const share = shares[x * STATE_COUNT + looks[i].state];
      if (!share) continue;
      sum += share;
      // A brief burst must not round to nothing.
      const top = Math.min(Math.max(Math.round((sum * height) / full), y + 1), height);
      for (; y < top; y++) pixels[(height - 1 - y) * width + x] = colors[i];
    }
  }
  contextOf(canvas).putImageData(image, 0, 0);
}

/**
 * @param {HTMLCanvasElement} canvas
 * @param {Float64Array} bytes By column; 0 where there was no process.
 * @param {number} peak
 */
export function paintMemory(canvas, bytes, peak) {
  const { height } = canvas;
  const context = contextOf(canvas);
  const margin = devicePixelRatio;
  const line = new Path2D();
  context.fillStyle = `${themeValue("memory")}38`;
  for (const [x, size] of bytes.entries()) {
    if (!size) continue;
    const y = margin + (1 - size / peak) * (height - 2 * margin);
    if (bytes[x - 1]) line.lineTo(x, y);
    else line.moveTo(x, y);
    context.fillRect(x, y, 1, height - y);
  }
  context.lineJoin = "round";
  context.lineWidth = devicePixelRatio;
  context.strokeStyle = themeValue("memory");
  context.stroke(line);
}
