// The en face projection and the ETDRS grid, as pure functions.
//
// A scan point is normalised: x runs across a B-scan's columns and y along the slices.
// An extent is the scan's size along those two axes, and is in µm like the grid's radii.

import { clampPoint, fitBox } from "../rendering/geometry.js";

/** @import { Point, Size } from "../types.js" */
/** @typedef {readonly [number, number, number, number, number, number]} Transform As in canvas. */
/** @typedef {{ readonly fovea: Point, readonly extent: Size }} GridPlacement */

/** The direction in the scan of each quadrant, in the server's order. @type {readonly Point[]} */
export const QUADRANT_DIRECTIONS = [[1, 0], [0, 1], [-1, 0], [0, -1]];

/** @type {readonly Point[]} */
const DIAGONAL_DIRECTIONS = [[1, 1], [1, -1], [-1, 1], [-1, -1]];

/**
 * Return the transform from scan points to canvas pixels, which fits the scan isotropically.
 * @param {readonly [Point, Point]} axes The unit vectors, on the canvas, of the scan's x and y.
 * @param {Size} extent @param {Size} canvasSize @returns {Transform}
 */
export function getEnFaceTransform([xAxis, yAxis], [xExtent, yExtent], canvasSize) {
  const [width, height] = xAxis[0] ? [xExtent, yExtent] : [yExtent, xExtent];
  const scale = fitBox(width / height, canvasSize).width / width;
  const [a, b] = xAxis.map((component) => component * xExtent * scale);
  const [c, d] = yAxis.map((component) => component * yExtent * scale);
  return [a, b, c, d, (canvasSize[0] - a - c) / 2, (canvasSize[1] - b - d) / 2];
}

/** @param {Point} scanPoint @param {Transform} transform @returns {Point} */
export function projectToCanvas([x, y], [a, b, c, d, e, f]) {
  return [a * x + c * y + e, b * x + d * y + f];
}

/**
 * The inverse of `projectToCanvas`, clamped to the scan.
 * @param {Point} canvasPoint @param {Transform} transform
 */
export function projectToScan([x, y], [a, b, c, d, e, f]) {
  const determinant = a * d - b * c;
  return clampPoint([
    (d * (x - e) - c * (y - f)) / determinant,
    (a * (y - f) - b * (x - e)) / determinant,
  ]);
}

/** Return the distance in µm. @param {Point} scanPoint @param {GridPlacement} placement */
export function getDistanceFromFovea([x, y], { fovea, extent }) {
  return Math.hypot((x - fovea[0]) * extent[0], (y - fovea[1]) * extent[1]);
}

/**
 * Move `fovea` by the drag from `start` to `end`, keeping it inside the scan.
 * @param {Point} fovea @param {Point} start @param {Point} end
 */
export function translateFovea(fovea, start, end) {
  return clampPoint([fovea[0] + end[0] - start[0], fovea[1] + end[1] - start[1]]);
}

/**
 * Lay out the grid in canvas pixels. `labelPositions` has the central subfield, then the inner and
 * the outer ring, each in the order of `QUADRANT_DIRECTIONS`.
 * @param {GridPlacement} placement @param {readonly number[]} radii The three circles', ascending.
 * @param {Transform} transform
 */
export function layOutGrid({ fovea, extent }, radii, transform) {
  /** @param {number} distance @param {Point} direction */
  const getOffsetPoint = (distance, [x, y]) =>
    projectToCanvas(
      [fovea[0] + x * distance / extent[0], fovea[1] + y * distance / extent[1]],
      transform,
    );
  const centre = projectToCanvas(fovea, transform);
  const pixelsPerMicrometre = Math.hypot(transform[0], transform[1]) / extent[0];
  const labelRadii = [1, 2].map((ring) => 0.55 * radii[ring - 1] + 0.45 * radii[ring]);
  return {
    centre,
    circleRadii: radii.map((radius) => radius * pixelsPerMicrometre),
    diagonals: DIAGONAL_DIRECTIONS.map((direction) =>
      [radii[0], radii[2]].map((radius) => getOffsetPoint(radius * Math.SQRT1_2, direction))
    ),
    labelPositions: [
      centre,
      ...labelRadii.flatMap((radius) =>
        QUADRANT_DIRECTIONS.map((direction) => getOffsetPoint(radius, direction))
      ),
    ],
  };
}
