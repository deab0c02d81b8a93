// Draws the segmentation, its labels and the scale bars over a B-scan.

import { getScaleBarLengths, SCALE_BAR_MICROMETRES } from "../tools/caliper_geometry.js";
import { drawLabel, FONT_FAMILY, getClientSize, LABEL_FONT, strokePath } from "./canvas.js";
import { denormalisePoint } from "./geometry.js";
import { layOutLabels } from "./label_layout.js";

/** @import { Box, LesionLabel, Palette, Settings, Size, Slice, Wording } from "../types.js" */
/** @import { PixelSpacing } from "../tools/caliper_geometry.js" */

const LEADER_GAP_PIXELS = 8;
const MIN_LABELLED_RANGE_PIXELS = 36;
const SCALE_BAR_MARGIN_PIXELS = 14;

/**
 * Return, for each structure, the mask palette that tints it and dims the others.
 * @param {Settings} settings @returns {Record<string, Palette>}
 */
export function createHighlightPalettes({ structures, wording }) {
  return Object.fromEntries(structures.map((highlighted) => {
    const { colour } = wording.structures[highlighted];
    const tint = [1, 3, 5].map((offset) => parseInt(colour.slice(offset, offset + 2), 16));
    const palette = structures.map((name) => name === highlighted ? [...tint, 56] : [0, 0, 0, 150]);
    return [highlighted, palette];
  }));
}

/**
 * @param {CanvasRenderingContext2D} context @param {Slice} slice @param {Box} box
 * @param {Settings} settings @param {boolean} isOutlineOnly
 */
export function drawSegmentation(context, slice, box, settings, isOutlineOnly) {
  const { wording: { structures, bruch }, innerBoundaries } = settings;
  context.lineJoin = "round";
  for (const { name, confident, points } of slice.strokes) {
    const isOutline = !innerBoundaries.includes(name);
    if (isOutlineOnly && !isOutline) continue;
    context.beginPath();
    for (const point of points) context.lineTo(...denormalisePoint(point, box));
    context.setLineDash(confident ? [] : [3, 5]);
    context.strokeStyle = confident ? (structures[name] ?? bruch).colour : "#fff";
    context.lineWidth = isOutline ? 1.4 : 1;
    context.globalAlpha = isOutline && confident ? 0.95 : 0.7;
    context.stroke();
  }
  context.setLineDash([]);
}

/**
 * @param {CanvasRenderingContext2D} context @param {readonly LesionLabel[]} labels @param {Box} box
 * @param {Wording["structures"]} structures
 */
export function drawLesionLabels(context, labels, box, structures) {
  const texts = labels.map(({ structure, size }) => `${structures[structure].short} ${size}`);
  context.font = LABEL_FONT;
  const widths = texts.map((text) => context.measureText(text).width);
  const positions = layOutLabels(labels, widths, box, getClientSize(context.canvas));
  const visibleLabels = labels.flatMap((label, index) => {
    const [position, { colour }] = [positions[index], structures[label.structure]];
    return position ? [{ ...label, position, colour, text: texts[index] }] : [];
  });
  for (const { anchor, isAbove, position, colour } of visibleLabels) {
    const leaderEnd = position[1] + (isAbove ? LEADER_GAP_PIXELS : -LEADER_GAP_PIXELS);
    strokePath(context, new Path2D(`M${denormalisePoint(anchor, box)}V${leaderEnd}`), colour, 0.7);
  }
  for (const { text, position, colour } of visibleLabels) {
    drawLabel(context, text, position, colour);
  }
}

/** @param {CanvasRenderingContext2D} context @param {Slice} slice @param {Box} box */
export function drawUncertainRanges(context, slice, { left, top, width }) {
  const y = Math.max(top, 0) + 8;
  context.fillStyle = "#dde4ec";
  context.font = `11px ${FONT_FAMILY}`;
  context.textAlign = "center";
  context.setLineDash([3, 3]);
  for (const [start, stop] of slice.uncertainRanges) {
    const path = new Path2D(`M${left + start * width} ${y}H${left + stop * width}`);
    strokePath(context, path, "#c8d2dc", 3);
    if ((stop - start) * width > MIN_LABELLED_RANGE_PIXELS) {
      context.fillText("unsure", left + (start + stop) / 2 * width, y + 15);
    }
  }
  context.setLineDash([]);
}

/**
 * Draw one bar for each axis, because a B-scan's pixels are anisotropic.
 * @param {CanvasRenderingContext2D} context @param {Size} imageSize @param {PixelSpacing} spacing
 * @param {Box} box
 */
export function drawScaleBars(context, imageSize, spacing, box) {
  if (!spacing.axial) return;
  const [lateralLength, axialLength] = getScaleBarLengths(imageSize, spacing, box);
  const [x, y] = getClientSize(context.canvas).map((length) => length - SCALE_BAR_MARGIN_PIXELS);
  strokePath(context, new Path2D(`M${x - lateralLength} ${y}H${x}v${-axialLength}`), "#fff", 1.5);
  drawLabel(context, `${SCALE_BAR_MICROMETRES} µm`, [x - 26, y - 12]);
}
