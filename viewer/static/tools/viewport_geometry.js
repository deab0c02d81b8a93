// Zoom and pan as pure functions of a `Viewport`. Positions are CSS pixels in the container.

import { clampPoint, clampValue, fitBox, normalisePoint } from "../rendering/geometry.js";

/** @import { Bounds, Box, Point, Size, Viewport } from "../types.js" */
/** @typedef {{ containerSize: Size, aspectRatio: number }} ViewportLayout */

export const MAX_ZOOM = 24;

/** @type {Viewport} */
export const FITTED_VIEWPORT = { zoom: 1, centre: [0.5, 0.5] };

/**
 * Return the image's box in the container.
 * @param {Viewport} viewport @param {ViewportLayout} layout @returns {Box}
 */
export function getImageBox({ zoom, centre }, { containerSize, aspectRatio }) {
  const fittedBox = fitBox(aspectRatio, containerSize);
  const [width, height] = [fittedBox.width * zoom, fittedBox.height * zoom];
  return {
    left: containerSize[0] / 2 - centre[0] * width,
    top: containerSize[1] / 2 - centre[1] * height,
    width,
    height,
  };
}

/**
 * Return the normalised bounds of the visible part of the image.
 * @param {Viewport} viewport @param {ViewportLayout} layout @returns {Bounds}
 */
export function getVisibleBounds(viewport, layout) {
  const box = getImageBox(viewport, layout);
  return [
    ...clampPoint(normalisePoint([0, 0], box)),
    ...clampPoint(normalisePoint(layout.containerSize, box)),
  ];
}

/**
 * Move the image point at `start` to `end`, as far as the image's edges allow.
 * @param {Viewport} viewport @param {ViewportLayout} layout @param {Point} start @param {Point} end
 */
export function panViewport(viewport, layout, start, end) {
  return anchorPoint(viewport, layout, normalisePoint(start, getImageBox(viewport, layout)), end);
}

/**
 * Multiply the zoom by `factor`, keeping the image point at `position` fixed.
 * @param {Viewport} viewport @param {ViewportLayout} layout @param {number} factor
 * @param {Point} position
 */
export function zoomViewport(viewport, layout, factor, position) {
  const imagePoint = normalisePoint(position, getImageBox(viewport, layout));
  const zoom = clampValue(viewport.zoom * factor, 1, MAX_ZOOM);
  return anchorPoint({ ...viewport, zoom }, layout, imagePoint, position);
}

/**
 * Convert between the viewports of two linked images, in either direction. The fellow eye's is
 * mirrored, so that both show the same anatomy.
 * @param {Viewport} viewport @param {string | null} eye @param {string | null} otherEye
 * @returns {Viewport}
 */
export function linkViewport(viewport, eye, otherEye) {
  if (!eye || !otherEye || eye === otherEye) return viewport;
  return { zoom: viewport.zoom, centre: [1 - viewport.centre[0], viewport.centre[1]] };
}

/**
 * Bring the normalised `imagePoint` to `position`, without panning past an edge of the image.
 * @param {Viewport} viewport @param {ViewportLayout} layout @param {Point} imagePoint
 * @param {Point} position @returns {Viewport}
 */
function anchorPoint(viewport, layout, imagePoint, position) {
  const box = getImageBox(viewport, layout);
  const currentPoint = normalisePoint(position, box);
  /** @param {0 | 1} axis @param {number} imageLength */
  const getCentre = (axis, imageLength) => {
    const margin = Math.min(layout.containerSize[axis] / imageLength / 2, 0.5);
    const centre = viewport.centre[axis] + imagePoint[axis] - currentPoint[axis];
    return clampValue(centre, margin, 1 - margin);
  };
  return { zoom: viewport.zoom, centre: [getCentre(0, box.width), getCentre(1, box.height)] };
}
