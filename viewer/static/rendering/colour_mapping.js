// Colours grids with a palette, and filters photographs. Results are cached by their source.

import { getContext } from "./canvas.js";
import { getGridValues } from "./decoding.js";

/** @import { EncodedGrid, Palette } from "../types.js" */

/** @type {WeakMap<EncodedGrid, Map<Palette, HTMLCanvasElement>>} */
const colouredGrids = new WeakMap();

/** @type {WeakMap<HTMLImageElement, HTMLCanvasElement>} */
const redFreeImages = new WeakMap();

/**
 * Resize `canvas` to `columnCount` columns, and paint one pixel for each of the `levels`.
 * @param {HTMLCanvasElement} canvas @param {ArrayLike<number>} levels @param {number} columnCount
 * @param {Palette} palette
 */
function paintLevels(canvas, levels, columnCount, palette) {
  const packedColours = new Uint32Array(Uint8Array.from(palette.flat()).buffer);
  const imageData = new ImageData(columnCount, levels.length / columnCount);
  const pixels = new Uint32Array(imageData.data.buffer);
  for (let index = 0; index < pixels.length; index++) pixels[index] = packedColours[levels[index]];
  [canvas.width, canvas.height] = [imageData.width, imageData.height];
  getContext(canvas).putImageData(imageData, 0, 0);
}

/** @param {EncodedGrid} grid @param {Palette} palette */
export function getColouredGrid(grid, palette) {
  const canvasByPalette = colouredGrids.get(grid) ?? new Map();
  colouredGrids.set(grid, canvasByPalette);
  /** @type {HTMLCanvasElement | undefined} */
  let canvas = canvasByPalette.get(palette);
  if (!canvas) {
    canvas = document.createElement("canvas");
    paintLevels(canvas, getGridValues(grid), grid.columns, palette);
    canvasByPalette.set(palette, canvas);
  }
  return canvas;
}

/** @param {HTMLCanvasElement} canvas @param {Palette} palette */
export function paintColourBar(canvas, palette) {
  paintLevels(canvas, [...palette.keys()], palette.length, palette);
}

/** Return the green channel as a greyscale image. @param {HTMLImageElement} image */
export function getRedFreeImage(image) {
  const cachedCanvas = redFreeImages.get(image);
  if (cachedCanvas) return cachedCanvas;
  const canvas = document.createElement("canvas");
  [canvas.width, canvas.height] = [image.naturalWidth, image.naturalHeight];
  const context = getContext(canvas, { willReadFrequently: true });
  context.drawImage(image, 0, 0);
  const imageData = context.getImageData(0, 0, canvas.width, canvas.height);
  const { data } = imageData;
  for (let red = 0; red < data.length; red += 4) data[red] = data[red + 2] = data[red + 1];
  context.putImageData(imageData, 0, 0);
  redFreeImages.set(image, canvas);
  return canvas;
}
