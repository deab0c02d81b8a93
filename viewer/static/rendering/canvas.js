// Canvas helpers.

/** @import { Box, Point, Size } from "../types.js" */

export const FONT_FAMILY = "Inter, system-ui, sans-serif";
export const LABEL_FONT = `600 11px ${FONT_FAMILY}`;

/** @param {Element} element @returns {Size} */
export function getClientSize({ clientWidth, clientHeight }) {
  return [clientWidth, clientHeight];
}

/** @param {HTMLCanvasElement} canvas @param {CanvasRenderingContext2DSettings} [options] */
export function getContext(canvas, options) {
  const context = canvas.getContext("2d", options);
  if (!context) throw new Error('canvas.getContext("2d") returned null.');
  return context;
}

/**
 * Clear `canvas`, resize it to device pixels, and return a context that draws in CSS pixels.
 * @param {HTMLCanvasElement} canvas
 */
export function resetCanvas(canvas) {
  canvas.width = canvas.clientWidth * devicePixelRatio;
  canvas.height = canvas.clientHeight * devicePixelRatio;
  const context = getContext(canvas);
  context.scale(devicePixelRatio, devicePixelRatio);
  context.imageSmoothingQuality = "high";
  return context;
}

/**
 * Return a function that schedules one call of `draw` on the next frame, as does a resize.
 * @param {Element} element @param {() => void} draw
 */
export function createDrawScheduler(element, draw) {
  let frameId = 0;
  function scheduleDraw() {
    cancelAnimationFrame(frameId);
    frameId = requestAnimationFrame(draw);
  }
  new ResizeObserver(scheduleDraw).observe(element);
  return scheduleDraw;
}

/** @param {CanvasRenderingContext2D} context @param {CanvasImageSource} image @param {Box} box */
export function drawImageInBox(context, image, { left, top, width, height }) {
  context.drawImage(image, left, top, width, height);
}

/**
 * Stroke `path` at full opacity.
 * @param {CanvasRenderingContext2D} context @param {Path2D} path @param {string} colour
 * @param {number} lineWidth
 */
export function strokePath(context, path, colour, lineWidth) {
  context.strokeStyle = colour;
  context.lineWidth = lineWidth;
  context.globalAlpha = 1;
  context.stroke(path);
}

/**
 * Outline a small square in the current style.
 * @param {CanvasRenderingContext2D} context
 * @param {Point} position
 */
export function drawEndpoint(context, [x, y]) {
  context.strokeRect(x - 1.5, y - 1.5, 3, 3);
}

/**
 * Draw centred text with a dark outline, which is legible on any image.
 * @param {CanvasRenderingContext2D} context @param {string} text @param {Point} position
 */
export function drawLabel(context, text, [x, y], colour = "#fff") {
  context.save();
  context.font = LABEL_FONT;
  context.textAlign = "center";
  context.textBaseline = "middle";
  context.lineJoin = "round";
  context.lineWidth = 3;
  context.globalAlpha = 1;
  context.strokeStyle = "#000b";
  context.fillStyle = colour;
  context.setLineDash([]);
  context.strokeText(text, x, y);
  context.fillText(text, x, y);
  context.restore();
}
