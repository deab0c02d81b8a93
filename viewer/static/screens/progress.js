// The screen shown while a volume is analysed: its middle slice and a progress bar.

import { getElement, queryElement, setText } from "../components/dom.js";
import { createScanElement, initScanCanvas } from "../components/scan_canvas.js";
import { getState, updateState, watchKeys } from "../store.js";
import { caseScope, closeCase, returnToCase } from "./case_actions.js";

/** @import { Settings } from "../types.js" */

const UNKNOWN_SPACING = { axial: null, lateral: null };

function cancelAnalysis() {
  if (!getState().case.payload) return closeCase();
  caseScope.renewSignal();
  returnToCase();
}

/** @param {Settings} settings */
export function initProgressScreen(settings) {
  const previewElement = createScanElement("first-slice");
  getElement("working").append(previewElement);
  initScanCanvas(previewElement, settings, {
    selectView: ({ progress: { preview, viewport } }) =>
      preview && { ...preview, viewport, spacing: UNKNOWN_SPACING, layerLines: "all" },
    onViewportChange: (viewport) => updateState({ progress: { viewport } }),
  });
  getElement("cancel").onclick = cancelAnalysis;
  watchKeys((state) => state.progress, ["completed", "total"], ({ completed, total }) => {
    const progressBar = queryElement(document, "#progress", HTMLProgressElement);
    [progressBar.max, progressBar.value] = [total, completed];
    setText({
      "progress-words": `Reading slice ${completed} of ${total}. This is the middle one.`,
    });
  });
}
