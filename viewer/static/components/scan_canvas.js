// A B-scan with one relevance map, its segmentation, and a tooltip for what is under the pointer.

import { createDrawScheduler, drawImageInBox, resetCanvas } from "../rendering/canvas.js";
import { getColouredGrid } from "../rendering/colour_mapping.js";
import { getImage, sampleGrid } from "../rendering/decoding.js";
import {
  createHighlightPalettes,
  drawLesionLabels,
  drawScaleBars,
  drawSegmentation,
  drawUncertainRanges,
} from "../rendering/scan_overlay.js";
import { getState, watchKeys, watchState } from "../store.js";
import { CaliperTool } from "../tools/caliper.js";
import { MarkTool } from "../tools/marks.js";
import { getLocalPosition, trackHover } from "../tools/pointer.js";
import { ViewportController } from "../tools/viewport.js";
import { FITTED_VIEWPORT } from "../tools/viewport_geometry.js";
import { cloneElement, getElement, queryElement } from "./dom.js";
import { initImageStage } from "./image_stage.js";

/** @import { EncodedGrid, LesionLabel, Settings, Size, Slice, Viewport } from "../types.js" */
/** @import { LayerLines, State } from "../store.js" */
/** @import { PixelSpacing } from "../tools/caliper_geometry.js" */

/**
 * @typedef {object} ScanCanvasView
 * @property {Slice} slice
 * @property {Size} size
 * @property {PixelSpacing} spacing
 * @property {Viewport} viewport
 * @property {LayerLines} layerLines
 * @property {string} [imageKey]
 * @property {EncodedGrid} [mapLevels]
 * @property {string} [mapTitle]
 * @property {number} [opacity]
 * @property {number} [contrast]
 * @property {readonly LesionLabel[]} [lesionLabels]
 * @property {string | null} [highlightedStructure]
 * @property {boolean} [isMeasuring]
 */

/**
 * @typedef {object} ScanCanvasOptions
 * @property {(state: State) => ScanCanvasView | null} selectView
 * @property {(viewport: Viewport) => void} onViewportChange
 * @property {(structure: string | null) => void} [onStructureHover]
 * @property {(pixels: number) => boolean} [onScroll] See `ViewportOptions`.
 */

/** Return a copy of the page's B-scan element. @param {string} id */
export function createScanElement(id) {
  return Object.assign(cloneElement(getElement("stage")), { id });
}

/** A B-scan is mostly dark, so contrast pivots on 25% grey, not 50%. @param {number} contrast */
function getContrastFilter(contrast) {
  return `brightness(${2 * contrast / (1 + contrast)}) contrast(${(1 + contrast) / 2})`;
}

/**
 * @param {HTMLElement} element @param {Settings} settings @param {ScanCanvasOptions} options
 * @returns {ViewportController}
 */
export function initScanCanvas(element, settings, options) {
  const { wording: { structures }, palette } = settings;
  const { imageCanvas, overlayCanvas, renderLegend } = initImageStage(element, palette);
  const tooltip = queryElement(element, ".tip", HTMLElement);
  const highlightPalettes = createHighlightPalettes(settings);
  const getView = () => options.selectView(getState());
  const isMeasuring = () => Boolean(getView()?.isMeasuring);
  const isMarking = () => getState().page.isMarking;
  const scheduleDraw = createDrawScheduler(element, drawScan);
  const viewport = new ViewportController(element, {
    getViewport: () => getView()?.viewport ?? FITTED_VIEWPORT,
    getAspectRatio() {
      const [width, height] = getView()?.size ?? [1, 1];
      // Some scanners sample depth so finely that square pixels would stretch the retina.
      return Math.max(width / height, 1);
    },
    canPan: () => !isMeasuring() && !isMarking(),
    onChange: options.onViewportChange,
    onScroll: options.onScroll,
  });
  const caliper = new CaliperTool(viewport, () => isMeasuring() && !isMarking(), scheduleDraw);
  const markTool = new MarkTool(viewport, () => getView()?.imageKey ?? null, scheduleDraw);

  function drawScan() {
    const view = getView();
    if (!view || !element.clientWidth) return;
    const { slice, size, spacing, layerLines, mapLevels, highlightedStructure } = view;
    const box = viewport.getImageBox();
    drawImageInBox(resetCanvas(imageCanvas), getImage(slice), box);
    imageCanvas.style.filter = getContrastFilter(view.contrast ?? 1);

    const context = resetCanvas(overlayCanvas);
    context.globalAlpha = view.opacity ?? 1;
    if (mapLevels) drawImageInBox(context, getColouredGrid(mapLevels, palette), box);
    context.globalAlpha = 1;
    if (highlightedStructure) {
      const highlight = getColouredGrid(slice.mask, highlightPalettes[highlightedStructure]);
      drawImageInBox(context, highlight, box);
    }
    if (layerLines !== "none") {
      drawSegmentation(context, slice, box, settings, layerLines === "retina");
      drawLesionLabels(context, view.lesionLabels ?? [], box, structures);
    }
    drawUncertainRanges(context, slice, box);
    drawScaleBars(context, size, spacing, box);
    caliper.drawSegment(context, size, spacing);
    markTool.drawMarks(context);
  }

  /** Return the structure that the tooltip names. @param {PointerEvent | null} event */
  function updateTooltip(event) {
    const view = getView();
    tooltip.hidden = true;
    if (!event || !view || view.isMeasuring) return null; // The tooltip would cover the caliper.
    const point = viewport.getImagePoint(event);
    const structureIndex = sampleGrid(view.slice.mask, point);
    if (structureIndex === null) return null;
    const structure = settings.structures[structureIndex];
    /** @param {readonly [number, number]} range */
    const isUnderPointer = ([start, stop]) => point[0] >= start && point[0] < stop;
    const lesion = view.lesionLabels?.find((label) =>
      label.structure === structure && isUnderPointer(label.columnRange)
    );
    const size = lesion ? `, ${lesion.size}` : "";
    const caveat = view.slice.uncertainRanges.some(isUnderPointer) ? " (unsure)" : "";
    tooltip.hidden = false;
    tooltip.textContent = `${structures[structure].title}${size}${caveat}`;
    const [x, y] = getLocalPosition(element, event);
    tooltip.style.left = `${Math.min(x + 14, element.clientWidth - tooltip.offsetWidth - 4)}px`;
    tooltip.style.top = `${Math.max(y - 34, 4)}px`;
    return structure;
  }

  trackHover(element, (event) => {
    const structure = updateTooltip(event);
    options.onStructureHover?.(structure);
  }, { persistsAfterTouch: true });
  watchKeys(options.selectView, ["slice", "isMeasuring"], () => caliper.clearSegment());
  watchState(options.selectView, ({ mapTitle = "", mapLevels }) => {
    renderLegend(mapTitle, Boolean(mapLevels));
    scheduleDraw();
  });
  return viewport;
}
