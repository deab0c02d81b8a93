// Pure helpers for points and boxes. "Normalised" coordinates run from 0 to 1 across an image.

/** @import { Bounds, Box, Point, Size } from "../types.js" */

/** @param {number} value @param {number} minimum @param {number} maximum */
export function clampValue(value, minimum, maximum) {
  return Math.min(Math.max(value, minimum), maximum);
}

/** Clamp a normalised point to the image. @param {Point} point @returns {Point} */
export function clampPoint([x, y]) {
  return [clampValue(x, 0, 1), clampValue(y, 0, 1)];
}

/** @param {Point} start @param {Point} end */
export function getDistance(start, end) {
  return Math.hypot(end[0] - start[0], end[1] - start[1]);
}

/** Convert a normalised point to pixels. @param {Point} point @param {Box} box @returns {Point} */
export function denormalisePoint([x, y], { left, top, width, height }) {
  return [left + x * width, top + y * height];
}

/** The inverse of `denormalisePoint`. @param {Point} point @param {Box} box @returns {Point} */
export function normalisePoint([x, y], { left, top, width, height }) {
  return [(x - left) / width, (y - top) / height];
}

/**
 * Return the largest box of `aspectRatio` (width / height) that is centred in `containerSize`.
 * @param {number} aspectRatio @param {Size} containerSize @returns {Box}
 */
export function fitBox(aspectRatio, [containerWidth, containerHeight]) {
  const width = Math.min(containerWidth, containerHeight * aspectRatio);
  const height = width / aspectRatio;
  return { left: (containerWidth - width) / 2, top: (containerHeight - height) / 2, width, height };
}

/**
 * Return the bounds, in whole image pixels, of the rectangle between two normalised corners.
 * @param {Point} start @param {Point} end @param {Size} imageSize @returns {Bounds}
 */
export function getPixelBounds([x0, y0], [x1, y1], [width, height]) {
  return [
    Math.round(Math.min(x0, x1) * width),
    Math.round(Math.min(y0, y1) * height),
    Math.round(Math.max(x0, x1) * width),
    Math.round(Math.max(y0, y1) * height),
  ];
}

/**
 * Return which of `binCount` equal bins holds the normalised `position`, clamped to the ends.
 * @param {number} position @param {number} binCount
 */
export function getBinIndex(position, binCount) {
  return clampValue(Math.floor(position * binCount), 0, binCount - 1);
}
