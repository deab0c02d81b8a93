// The OCT screen: its controls, its findings and its two B-scan canvases.

import { initDiagnosisButtons } from "../components/diagnosis_buttons.js";
import {
  getElement,
  getInput,
  getSelect,
  renderList,
  renderSegments,
  setPressed,
  setPressedValue,
  setText,
  setVisibility,
} from "../components/dom.js";
import { initEyeSelect } from "../components/eye_select.js";
import { renderFindings, renderHmsSteps } from "../components/findings.js";
import { initRegionDialog } from "../components/region_dialog.js";
import { createScanElement, initScanCanvas } from "../components/scan_canvas.js";
import { formatTabTitle } from "../rendering/formatting.js";
import { getState, watchKeys } from "../store.js";
import { getMarks } from "../tools/marks.js";
import { correctCase, getScanRequest } from "./case_actions.js";
import { initEnFacePanel } from "./oct_en_face.js";
import { formatMethod, initExplanationPanel } from "./oct_explanation.js";
import {
  getOctView,
  getScanChange,
  listScanFindings,
  selectOctView,
  showFinding,
  toggleStageMap,
  updateOct,
} from "./oct_state.js";
import { initThicknessPanel } from "./oct_thickness.js";
import { initSliceNavigator } from "./slice_navigator.js";

/** @import { Bounds, FigureKind, FigureOptions, Scan, ScanFinding } from "../types.js" */
/** @import { Settings, Wording } from "../types.js" */
/** @import { LayerLines, State } from "../store.js" */
/** @import { ScanCanvasOptions, ScanCanvasView } from "../components/scan_canvas.js" */
/** @import { OctView } from "./oct_state.js" */

/** @type {[LayerLines, string][]} */
const LAYER_LINE_CHOICES = [["all", "All layers"], ["retina", "Outline"], ["none", "No lines"]];

/** @param {Settings} settings */
export function initOctScreen(settings) {
  const viewport = initCanvases(settings, initSliceNavigator());
  viewport.bindButtons({
    zoomIn: getElement("zoom-in"),
    zoomOut: getElement("zoom-out"),
    fit: getElement("fit"),
  });
  initControls(settings);
  initFindings(settings);
  initExplanationPanel(settings);
  initEnFacePanel(settings);
  initThicknessPanel(settings);
  initRegionDialog(getOctView, (region) => {
    correctCase("corrections/region", { ...getScanRequest(), region });
  });
  return { getFigureOptions: () => buildFigureOptions(getOctView(), viewport.getVisibleBounds()) };
}

/** @param {OctView} view @param {Bounds} visibleBounds @returns {FigureOptions} */
function buildFigureOptions(view, visibleBounds) {
  /** @type {FigureKind[]} */
  const kinds = ["scan", "methods", "report"];
  if (view.scan.slices.length > 1) kinds.unshift("volume");
  const hmsMethod = view.showsStageMap ? "amd_stage" : "hms";
  return {
    kinds,
    view: {
      scan: view.scanIndex,
      slice: view.sliceIndex,
      finding: view.showsSecondOpinion ? view.hmsFindingName : view.findingName,
      method: view.showsSecondOpinion ? hmsMethod : view.method,
      window: visibleBounds,
      opacity: view.opacity,
      contrast: view.contrast,
      lines: view.layerLines,
      bars: view.showsNegativeBars,
      part: view.thicknessPart ?? "retina",
      marks: getMarks(view.imageKey),
    },
  };
}

/** @param {ScanFinding} finding @param {OctView} view */
function formatSliceFinding({ title, slicePercents }, { scan, sliceIndex }) {
  return `${title}, ${slicePercents[sliceIndex]}${scan.slices.length > 1 ? " on this slice" : ""}`;
}

/** @param {OctView} view @param {Wording} wording */
function formatSailTitle(view, wording) {
  const { finding, scan } = view;
  if (!finding) return "";
  const method = formatMethod(view.method, wording);
  if (view.showsSecondOpinion) return `SAIL’s ${method}: ${formatSliceFinding(finding, view)}`;
  return `${method}: ${scan.slices.length > 1 ? formatSliceFinding(finding, view) : finding.title}`;
}

/** @param {OctView} view @returns {ScanCanvasView} */
function getCanvasView(view) {
  const { scan: { size, spacing }, slice, imageKey, viewport, layerLines } = view;
  const { opacity, contrast, isMeasuring, chartStructure: highlightedStructure } = view;
  const display = { viewport, layerLines, opacity, contrast, isMeasuring, highlightedStructure };
  const lesionLabels = view.scan.measurements.lesions?.labels[view.sliceIndex];
  return { slice, size, spacing, imageKey, lesionLabels, ...display };
}

/**
 * Return the viewport controller of SAIL's canvas. HMS's canvas shares its viewport.
 * @param {Settings} settings @param {ScanCanvasOptions["onScroll"]} onScroll
 */
function initCanvases(settings, onScroll) {
  /** @type {Omit<ScanCanvasOptions, "selectView">} */
  const handlers = {
    onScroll,
    onViewportChange: (viewport) => updateOct({ viewport }),
    onStructureHover: (canvasStructure) => updateOct({ canvasStructure }),
  };
  const hmsElement = createScanElement("hms-stage");
  getElement("stages").append(hmsElement);
  initScanCanvas(hmsElement, settings, {
    ...handlers,
    selectView(state) {
      const view = selectOctView(state);
      if (!view?.showsSecondOpinion || !view.hmsFinding || !view.hmsFindingName) return null;
      const canvasView = { ...getCanvasView(view), layerLines: /** @type {const} */ ("none") };
      if (view.showsStageMap) {
        const { levels, title = "not staged on this slice" } = view.slice.stageMap ?? {};
        return { ...canvasView, mapLevels: levels, mapTitle: `AMD stage: ${title}` };
      }
      return {
        ...canvasView,
        mapLevels: view.slice.hms[view.hmsFindingName]?.levels,
        mapTitle: `HMS’s Grad-CAM: ${formatSliceFinding(view.hmsFinding, view)}`,
      };
    },
  });
  return initScanCanvas(getElement("stage"), settings, {
    ...handlers,
    selectView(state) {
      const view = selectOctView(state);
      if (!view) return null;
      const mapTitle = formatSailTitle(view, settings.wording);
      return { ...getCanvasView(view), mapLevels: view.map?.levels, mapTitle };
    },
  });
}

/**
 * Number a tab only if the eye does not identify it.
 * @param {Scan} scan
 * @param {readonly Scan[]} scans
 */
function formatScanTab(scan, scans) {
  const sameEyeScans = scans.filter((other) => other.eye === scan.eye);
  const title = scan.eye && sameEyeScans.length === 1
    ? scan.eye
    : `${scan.eye ?? "Scan"} ${sameEyeScans.indexOf(scan) + 1}`;
  return formatTabTitle(title, [scan]);
}

/** @param {Settings} settings */
function initControls({ wording }) {
  initEyeSelect(
    getSelect("eye"),
    getElement("eye-source"),
    wording,
    (state) => selectOctView(state)?.scan ?? null,
    (eye) => correctCase("corrections/scan-eye", { ...getScanRequest(), eye }),
  );
  renderSegments(
    getElement("lines"),
    LAYER_LINE_CHOICES,
    (layerLines) => updateOct({ layerLines }),
  );
  getElement("second").onclick = () =>
    updateOct({ showsSecondOpinion: !getState().oct.showsSecondOpinion, isMeasuring: false });
  getElement("measuring").onclick = () =>
    updateOct({ isMeasuring: !getState().oct.isMeasuring, showsSecondOpinion: false });
  getElement("stage-map").onclick = toggleStageMap;
  for (const key of /** @type {const} */ (["opacity", "contrast"])) {
    const slider = getInput(key);
    slider.oninput = () => updateOct({ [key]: slider.valueAsNumber });
    watchKeys(selectOctView, [key], (view) => slider.valueAsNumber = view[key]);
  }

  watchKeys(selectOctView, ["payload"], ({ payload: { scans } }) => {
    renderSegments(
      getElement("scans"),
      scans.map((scan, index) => [index, formatScanTab(scan, scans)]),
      (scanIndex) => updateOct(getScanChange(getState().oct, scans, scanIndex)),
    );
    setVisibility({ scans: scans.length > 1 });
  });
  watchKeys(selectOctView, ["payload", "scan", "scanIndex"], ({ payload, scan, scanIndex }) => {
    setPressedValue(getElement("scans"), scanIndex);
    renderList(getElement("flags"), [...scan.flags, ...payload.notes]);
    setVisibility({ methods: scan.primaryFinding, second: scan.hms, "scan-verdict": scan.hms });
    getElement("stages").classList.toggle("stacked", scan.size[0] > 2 * scan.size[1]);
  });
  watchKeys(
    selectOctView,
    ["layerLines", "showsSecondOpinion", "isMeasuring", "finding"],
    (view) => {
      const { showsSecondOpinion, isMeasuring } = view;
      setPressedValue(getElement("lines"), view.layerLines);
      setPressed(getElement("second"), showsSecondOpinion);
      setPressed(getElement("measuring"), isMeasuring);
      const showsSailPanels = view.finding && !showsSecondOpinion && !isMeasuring;
      setVisibility({
        "opinion": showsSecondOpinion,
        "hms-stage": showsSecondOpinion,
        "sentence": !showsSecondOpinion,
        "findings": showsSailPanels,
        "rule": showsSailPanels,
        "by-layer": showsSailPanels,
        "more": showsSailPanels,
      });
    },
  );
}

/** @param {Settings} settings */
function initFindings(settings) {
  const selectSubject = (/** @type {State} */ state) => selectOctView(state)?.scan.subject;
  initDiagnosisButtons(getElement("scan-verdict"), settings, selectSubject);
  watchKeys(selectOctView, ["scan"], ({ scan }) => {
    renderFindings(getElement("findings"), listScanFindings(scan), showFinding, scan.hms?.stages);
    renderFindings(getElement("hms-findings"), scan.hms?.findings ?? {}, showFinding);
    renderHmsSteps(getElement("route"), scan.hms?.route ?? []);
    const { lesions } = scan.measurements;
    setText({ rule: scan.aggregationRule, lesions: lesions?.summary ?? "" });
    setVisibility({ lesions, "stage-map": Number.isInteger(scan.hms?.stageSliceIndex) });
  });
  watchKeys(selectOctView, ["showsStageMap"], ({ showsStageMap }) => {
    setPressed(getElement("stage-map"), showsStageMap);
  });
  watchKeys(selectOctView, ["scan", "finding", "findingName", "hmsFindingName"], (view) => {
    setPressedValue(getElement("findings"), view.findingName);
    setPressedValue(getElement("hms-findings"), view.hmsFindingName);
    setText({
      sentence: view.finding?.sentence ?? "No finding is assessed on a scan of the disc.",
    });
  });
}
