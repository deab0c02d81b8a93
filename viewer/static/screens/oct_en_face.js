// The OCT screen's en face panel. A drag selects a slice, or moves the centre of the ETDRS grid.

import {
  getElement,
  getSelect,
  queryElement,
  renderOptions,
  setText,
  setVisibility,
} from "../components/dom.js";
import { createTable } from "../components/tables.js";
import { createDrawScheduler, resetCanvas } from "../rendering/canvas.js";
import { paintColourBar } from "../rendering/colour_mapping.js";
import { drawEnFace, drawLocaliser, getCanvasTransform } from "../rendering/en_face.js";
import { formatThickness } from "../rendering/formatting.js";
import { getBinIndex } from "../rendering/geometry.js";
import { getState, watchKeys } from "../store.js";
import { getDistanceFromFovea, projectToScan, translateFovea } from "../tools/etdrs_geometry.js";
import { getLocalPosition, trackDrag } from "../tools/pointer.js";
import { correctCase, getScanRequest } from "./case_actions.js";
import { getOctView, listEnFaceModes, selectOctView, updateOct } from "./oct_state.js";

/** @import { Scan, Settings, Wording } from "../types.js" */
/** @import { Drag } from "../tools/pointer.js" */

const MIN_DRAG_PIXELS = 3;

/** The other modes are named by lesion or layer. @type {Partial<Record<string, string>>} */
const MODE_TITLES = { evidence: "Evidence", projection: "Projection", localiser: "Localiser" };

/** @param {string} mode @param {Wording} wording */
function formatMode(mode, { lesions, structures }) {
  if (lesions[mode]) return `Segmented height: ${lesions[mode].short}`;
  return MODE_TITLES[mode] ?? `Thickness: ${structures[mode]?.short ?? "retina"}`;
}

/** @param {Drag} drag @param {HTMLCanvasElement} canvas @param {number} centralRadius In µm. */
async function handleDrag({ startEvent, event, distance, isFinished }, canvas, centralRadius) {
  const { scan, enFaceMode, thicknessPart, lesionMap, draggedFovea } = getOctView();
  const { enFace } = scan.measurements;
  if (!enFace || enFaceMode === "localiser") return;
  const transform = getCanvasTransform(enFace, canvas);
  const start = projectToScan(getLocalPosition(canvas, startEvent), transform);
  const end = projectToScan(getLocalPosition(canvas, event), transform);
  const grid = thicknessPart || lesionMap ? enFace.etdrs : null;
  if (!grid || getDistanceFromFovea(start, grid) > centralRadius) {
    return updateOct({ sliceIndex: getBinIndex(end[1], scan.slices.length) });
  }
  if (distance < MIN_DRAG_PIXELS && !draggedFovea) return;
  const fovea = translateFovea(grid.fovea, start, end);
  updateOct({ draggedFovea: fovea });
  if (!isFinished) return;
  await correctCase("corrections/fovea", { ...getScanRequest(), fovea });
  updateOct({ draggedFovea: null });
}

/** @param {Scan} scan @param {string | null} thicknessPart @param {Wording} wording */
function formatMeasurements({ measurements: { enFace, lesions } }, thicknessPart, wording) {
  const extent = wording.structures[thicknessPart ?? ""]?.title.toLowerCase() ?? wording.retina;
  if (!enFace?.etdrs) return thicknessPart ? `Thickness, ${extent}.` : "";
  const { sectors, fluid } = enFace.etdrs;
  const centralThickness = formatThickness(sectors[thicknessPart ?? "retina"][0], "µm");
  const sentence = `Central subfield ${centralThickness}, ${extent}.`;
  return lesions ? sentence : `${sentence} Intraretinal fluid ${Math.round(fluid)} nL.`;
}

/** @param {Scan} scan @param {string} gapNote */
function formatGridNote({ measurements: { enFace }, pattern }, gapNote) {
  if (enFace?.etdrs) return `${enFace.etdrs.note} Drag its centre to move it. ${gapNote}`;
  if (pattern === "raster") {
    return `For the ETDRS grid, enter the spacing under Measure. ${gapNote}`;
  }
  return gapNote;
}

/** @param {Settings} settings */
export function initEnFacePanel(settings) {
  const { wording } = settings;
  const modeSelect = getSelect("en-face-view");
  const canvas = queryElement(document, "#en-face > canvas", HTMLCanvasElement);
  const legend = getElement("en-face-key");
  const scheduleDraw = createDrawScheduler(canvas, () => {
    const view = selectOctView(getState());
    if (!view || !canvas.clientWidth) return;
    const { enFace, localiser } = view.scan.measurements;
    const context = resetCanvas(canvas);
    if (localiser && view.enFaceMode === "localiser") drawLocaliser(context, localiser, view);
    else if (enFace) drawEnFace(context, enFace, view, settings);
  });
  modeSelect.onchange = () => updateOct({ enFaceMode: modeSelect.value });
  trackDrag(canvas, (drag) => handleDrag(drag, canvas, settings.etdrsRadii[0]));

  watchKeys(selectOctView, ["scan"], ({ scan }) => {
    renderOptions(
      modeSelect,
      listEnFaceModes(scan).map((mode) => [mode, formatMode(mode, wording)]),
    );
    const volumes = scan.measurements.lesions?.volumes ?? [];
    getElement("lesion-volumes").replaceChildren(...volumes.length ? [createTable(volumes)] : []);
  });
  watchKeys(
    selectOctView,
    ["scan", "enFaceMode", "thicknessPart", "lesionMap", "showsSecondOpinion"],
    (view) => {
      const { scan, enFaceMode, thicknessPart, lesionMap } = view;
      const { enFace, unit } = scan.measurements;
      const map = thicknessPart ? enFace?.thickness[thicknessPart] : lesionMap;
      modeSelect.value = enFaceMode ?? "";
      setVisibility({
        "en-face": enFaceMode && !view.showsSecondOpinion,
        "en-face-key": map || enFaceMode === "evidence",
      });
      const endLabels = map ? [`${map.low}`, `${map.high} ${unit}`] : ["against", "for"];
      legend.querySelectorAll("i").forEach((label, index) => label.textContent = endLabels[index]);
      // Level 0 of a height palette is transparent.
      const heightPalette = lesionMap ? settings.lesionPalette : settings.thicknessPalette;
      const palette = map ? heightPalette.slice(1) : settings.palette;
      paintColourBar(queryElement(legend, "canvas", HTMLCanvasElement), palette);
      setText({
        "en-face-numbers": formatMeasurements(scan, thicknessPart, wording),
        "en-face-note": map ? formatGridNote(scan, lesionMap ? "" : "Gaps are unsure.") : "",
      });
    },
  );
  watchKeys(
    selectOctView,
    ["scan", "sliceIndex", "enFaceMode", "findingName", "opacity", "draggedFovea"],
    scheduleDraw,
  );
}
