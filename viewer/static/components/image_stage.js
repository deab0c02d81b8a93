// What the B-scan and photograph canvases share: a `.stage` element with two canvases and a legend.

import { paintColourBar } from "../rendering/colour_mapping.js";
import { queryElement } from "./dom.js";

/** @import { Palette } from "../types.js" */

/** @param {HTMLElement} element @param {Palette} palette */
export function initImageStage(element, palette) {
  paintColourBar(queryElement(element, ".key canvas", HTMLCanvasElement), palette);
  const legend = queryElement(element, ".legend", HTMLElement);
  const legendTitle = queryElement(legend, ".map-title", HTMLElement);
  return {
    imageCanvas: queryElement(element, ".picture", HTMLCanvasElement),
    overlayCanvas: queryElement(element, ".overlay", HTMLCanvasElement),
    /** @param {string} title @param {boolean} isVisible */
    renderLegend(title, isVisible) {
      legendTitle.textContent = title;
      legend.hidden = !isVisible;
    },
  };
}
