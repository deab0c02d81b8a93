// Draws the regions of a photograph's slots, and their labels.

import { drawLabel } from "./canvas.js";
import { formatPercent } from "./formatting.js";
import { denormalisePoint } from "./geometry.js";

/** @import { Box, Photo, Point, Slot } from "../types.js" */

/**
 * @typedef {object} SlotOverlay
 * @property {Photo} photo
 * @property {readonly Slot[]} slots
 * @property {number} opacity
 * @property {boolean} showsStructures Whether the regions are filled and labelled.
 * @property {readonly number[] | null} highlights A brightness from 0 to 1 for each slot.
 * @property {boolean} isAttention Whether `highlights` are attention weights.
 */

const MIN_LABELLED_HIGHLIGHT = 0.02;

/** @param {readonly (readonly Point[])[]} rings @param {Box} box */
function createRegionPath(rings, box) {
  const path = new Path2D();
  for (const ring of rings) {
    path.moveTo(...denormalisePoint(ring[0], box));
    for (const point of ring) path.lineTo(...denormalisePoint(point, box));
    path.closePath();
  }
  return path;
}

/** @param {CanvasRenderingContext2D} context @param {SlotOverlay} overlay @param {Box} box */
export function drawSlotRegions(context, overlay, box) {
  const { photo, slots, opacity, showsStructures, highlights } = overlay;
  photo.regions.forEach(({ rings }, slot) => {
    const path = createRegionPath(rings, box);
    /** @param {string} colour @param {number} alpha */
    function fillRegion(colour, alpha) {
      context.fillStyle = colour;
      context.globalAlpha = alpha;
      context.fill(path, "evenodd");
    }
    const { colour } = slots[slot];
    const highlight = highlights?.[slot] ?? 0;
    if (highlights) fillRegion("#000", 0.5 * (1 - highlight) ** 2);
    if (showsStructures) fillRegion(colour, opacity * (highlights ? 0.4 * highlight : 0.24));
    const outlineGain = showsStructures && !highlights ? 1.25 : 0.35;
    context.strokeStyle = colour;
    context.lineWidth = 1.1 + 1.2 * highlight;
    context.globalAlpha = Math.max(highlight, opacity * outlineGain);
    context.stroke(path);
  });
}

/** @param {CanvasRenderingContext2D} context @param {SlotOverlay} overlay @param {Box} box */
export function drawSlotLabels(context, overlay, box) {
  const { photo, slots, opacity, showsStructures, highlights, isAttention } = overlay;
  photo.regions.forEach(({ label: labelPoint }, slot) => {
    if (!labelPoint) return;
    const { title, colour } = slots[slot];
    const position = denormalisePoint(labelPoint, box);
    if (!highlights) {
      if (showsStructures && opacity) drawLabel(context, title, position, colour);
    } else if (highlights[slot] >= MIN_LABELLED_HIGHLIGHT) {
      const text = isAttention ? `${title} ${formatPercent(highlights[slot])}` : title;
      drawLabel(context, text, position);
    }
  });
}
