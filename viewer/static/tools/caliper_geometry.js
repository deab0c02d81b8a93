// Lengths on a B-scan, as pure functions of its size in pixels and its spacing in µm per pixel.

/** @import { Box, Point, Size, Spacing } from "../types.js" */
/** @typedef {Pick<Spacing, "axial" | "lateral">} PixelSpacing */

export const SCALE_BAR_MICROMETRES = 200;

/**
 * Measure between two normalised points: in µm if the axial spacing is known, else in pixels.
 * Without a lateral spacing only a vertical segment has a length in µm, so `end` is moved.
 * @param {Point} start @param {Point} end @param {Size} imageSize @param {PixelSpacing} spacing
 * @returns {{ start: Point, end: Point, length: number, unit: "µm" | "px" }}
 */
export function measureSegment(start, end, [width, height], { axial, lateral }) {
  const [columnCount, rowCount] = [(end[0] - start[0]) * width, (end[1] - start[1]) * height];
  if (!axial) return { start, end, length: Math.hypot(columnCount, rowCount), unit: "px" };
  if (!lateral) {
    return { start, end: [start[0], end[1]], length: Math.abs(rowCount * axial), unit: "µm" };
  }
  return { start, end, length: Math.hypot(columnCount * lateral, rowCount * axial), unit: "µm" };
}

/**
 * Return the scale bars' lateral and axial lengths in CSS pixels; 0 for an unknown spacing.
 * @param {Size} imageSize @param {PixelSpacing} spacing @param {Box} imageBox @returns {Size}
 */
export function getScaleBarLengths([width, height], { axial, lateral }, imageBox) {
  return [
    lateral ? SCALE_BAR_MICROMETRES / lateral / width * imageBox.width : 0,
    axial ? SCALE_BAR_MICROMETRES / axial / height * imageBox.height : 0,
  ];
}
