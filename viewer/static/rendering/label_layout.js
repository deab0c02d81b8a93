// Positions the labels of a B-scan's lesions, clear of the retina and of each other.

import { clampValue, denormalisePoint } from "./geometry.js";

/** @import { Box, LesionLabel, Point, Size } from "../types.js" */

const LINE_HEIGHT = 15;
const MARGIN = 4;
const MAX_LINE_COUNT = 3;

/**
 * Return the centre of each label, or null if it has no space. Earlier labels take precedence.
 * @param {readonly Pick<LesionLabel, "anchor" | "clearY" | "isAbove">[]} labels
 * @param {readonly number[]} textWidths @param {Box} imageBox @param {Size} canvasSize
 * @returns {(Point | null)[]}
 */
export function layOutLabels(labels, textWidths, imageBox, [width, height]) {
  /** @type {{ x: number, y: number, halfWidth: number }[]} */
  const occupied = [];
  return labels.map(({ anchor, clearY, isAbove }, index) => {
    const [anchorX, edgeY] = denormalisePoint([anchor[0], clearY], imageBox);
    if (anchorX < 0 || anchorX > width) return null;
    const halfWidth = textWidths[index] / 2 + MARGIN;
    const x = clampValue(anchorX, halfWidth, width - halfWidth);
    for (let line = 0; line < MAX_LINE_COUNT; line++) {
      const y = edgeY + (isAbove ? -LINE_HEIGHT : LINE_HEIGHT) * (line + 1.5);
      if (y < LINE_HEIGHT / 2 || y > height - LINE_HEIGHT / 2) return null;
      const isFree = occupied.every((other) =>
        Math.abs(other.x - x) >= other.halfWidth + halfWidth ||
        Math.abs(other.y - y) >= LINE_HEIGHT - 1
      );
      if (isFree) {
        occupied.push({ x, y, halfWidth });
        return [x, y];
      }
    }
    return null;
  });
}
