// Draws the en face view of a volume with its ETDRS grid, or a scan's localiser.

import {
  getEnFaceTransform,
  layOutGrid,
  projectToCanvas,
  QUADRANT_DIRECTIONS,
} from "../tools/etdrs_geometry.js";
import { drawEndpoint, drawImageInBox, drawLabel, getClientSize, strokePath } from "./canvas.js";
import { getColouredGrid } from "./colour_mapping.js";
import { getImage } from "./decoding.js";
import { denormalisePoint, fitBox, getDistance } from "./geometry.js";

/** @import { EnFace, Scan, ScanLocaliser, Settings } from "../types.js" */
/** @import { OctView } from "../screens/oct_state.js" */

const SLICE_LINE_COLOUR = "#66e0ff";
const SLICE_LINE_WIDTH = 1.5;

/** @param {EnFace} enFace @param {Element} canvas */
export function getCanvasTransform({ axes, etdrs }, canvas) {
  return getEnFaceTransform(axes, etdrs?.extent ?? [1, 1], getClientSize(canvas));
}

/**
 * @param {CanvasRenderingContext2D} context @param {EnFace} enFace @param {OctView} view
 * @param {Settings} settings
 */
export function drawEnFace(context, enFace, view, settings) {
  const { scan, sliceIndex, thicknessPart, lesionMap, draggedFovea, findingName } = view;
  const transform = getCanvasTransform(enFace, context.canvas);
  context.save();
  context.transform(...transform);
  const background = thicknessPart
    ? getColouredGrid(enFace.thickness[thicknessPart].levels, settings.thicknessPalette)
    : getImage(enFace);
  context.drawImage(background, 0, 0, 1, 1);
  if (view.enFaceMode === "evidence" && findingName) {
    context.globalAlpha = view.opacity;
    context.drawImage(getColouredGrid(enFace.evidence[findingName], settings.palette), 0, 0, 1, 1);
  }
  if (lesionMap) {
    context.drawImage(getColouredGrid(lesionMap.levels, settings.lesionPalette), 0, 0, 1, 1);
  }
  context.restore();

  const sliceY = (sliceIndex + 0.5) / scan.slices.length;
  const [start, end] = [0, 1].map((x) => projectToCanvas([x, sliceY], transform));
  strokePath(context, new Path2D(`M${start}L${end}`), SLICE_LINE_COLOUR, SLICE_LINE_WIDTH);
  if ((thicknessPart || lesionMap) && enFace.etdrs) {
    const { fovea, extent, sectors } = enFace.etdrs;
    const layout = layOutGrid(
      { fovea: draggedFovea ?? fovea, extent },
      settings.etdrsRadii,
      transform,
    );
    // The sectors' values are stale while the grid is dragged.
    drawEtdrsGrid(context, layout, draggedFovea || !thicknessPart ? [] : sectors[thicknessPart]);
  }
  QUADRANT_DIRECTIONS.forEach(([x, y], index) => {
    const position = projectToCanvas([0.5 + 0.47 * x, 0.5 + 0.46 * y], transform);
    drawLabel(context, enFace.sides[index], position, "#9fe9ff");
  });
}

/**
 * @param {CanvasRenderingContext2D} context @param {ReturnType<typeof layOutGrid>} layout
 * @param {readonly (number | null)[]} sectorValues
 */
function drawEtdrsGrid(context, { centre, circleRadii, diagonals, labelPositions }, sectorValues) {
  const path = new Path2D();
  for (const radius of circleRadii) {
    path.moveTo(centre[0] + radius, centre[1]);
    path.arc(...centre, radius, 0, 2 * Math.PI);
  }
  for (const [start, end] of diagonals) {
    path.moveTo(...start);
    path.lineTo(...end);
  }
  strokePath(context, path, "#fffb", 1);
  sectorValues.forEach((value, index) => {
    if (value !== null) drawLabel(context, String(Math.round(value)), labelPositions[index]);
  });
}

/**
 * @param {CanvasRenderingContext2D} context @param {ScanLocaliser} localiser
 * @param {{ scan: Scan, sliceIndex: number }} view
 */
export function drawLocaliser(context, localiser, { scan, sliceIndex }) {
  const image = getImage(localiser);
  const box = fitBox(image.width / image.height, getClientSize(context.canvas));
  drawImageInBox(context, image, box);
  if (!localiser.lines) return;
  // `start` is the B-scan's left edge. `end` is its right edge, or a circle scan's centre.
  const [x0, y0, x1, y1] = localiser.lines[sliceIndex];
  const [start, end] = [denormalisePoint([x0, y0], box), denormalisePoint([x1, y1], box)];
  const path = new Path2D();
  if (scan.pattern === "circle") {
    path.arc(...end, getDistance(start, end), 0, 2 * Math.PI);
  } else {
    path.moveTo(...start);
    path.lineTo(...end);
  }
  strokePath(context, path, SLICE_LINE_COLOUR, SLICE_LINE_WIDTH);
  drawEndpoint(context, start);
}
