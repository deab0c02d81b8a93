// The comparison screen: two scans side by side, with one viewport and one map scale.

import { createElement, getElement, getSelect, renderOptions } from "../components/dom.js";
import { createScanElement, initScanCanvas } from "../components/scan_canvas.js";
import { renderTables } from "../components/tables.js";
import { getImageKey, getScreenChange, getState, updateState, watchKeys } from "../store.js";
import { FITTED_VIEWPORT, linkViewport } from "../tools/viewport_geometry.js";
import { buildEvidenceTable, buildThicknessTable } from "./comparison_tables.js";

/** @import { Case, Settings, Viewport, Wording } from "../types.js" */
/** @import { ComparedScan, ComparisonState, State } from "../store.js" */

const MAP_OPACITY = 0.7;

/** @param {State} state */
const selectComparison = ({ comparison }) => comparison.sides.length ? comparison : null;

/** @param {Pick<ComparisonState, "candidates" | "sides">} comparison @param {number} side */
const getCandidate = ({ candidates, sides }, side) => candidates[sides[side].candidateIndex];

/** @param {readonly ComparedScan[]} candidates @param {number} candidateIndex */
function selectMiddleSlice(candidates, candidateIndex) {
  return {
    candidateIndex,
    sliceIndex: Math.floor(candidates[candidateIndex].scan.slices.length / 2),
  };
}

/**
 * Compare the first two scans of one case, or the same eye in two cases.
 * @param {readonly { payload: Case, caption: string }[]} cases @param {Wording} wording
 */
export function openComparison(cases, wording) {
  const candidates = cases.flatMap(({ payload: { token, scans }, caption }) =>
    scans.map((scan, index) => {
      const titleParts = [caption, wording.eyes[scan.eye ?? "unknown"]];
      if (scans.length > 1) titleParts.push(`scan ${index + 1}`);
      return { token, scan, title: titleParts.filter(Boolean).join(", ") };
    })
  );
  const first = candidates[0].scan;
  const laterScans = cases[1]?.payload.scans;
  const second = laterScans
    ? laterScans.find(({ eye }) => eye === first.eye) ?? laterScans[0]
    : candidates[1].scan;
  const positiveScan = [first, second].find((scan) =>
    scan.findings[scan.primaryFinding ?? ""]?.positive
  );
  const candidateIndices = [0, candidates.findLastIndex(({ scan }) => scan === second)];
  updateState({
    page: getScreenChange("compare"),
    comparison: {
      candidates,
      sides: candidateIndices.map((index) => selectMiddleSlice(candidates, index)),
      findingName: (positiveScan ?? first).primaryFinding ?? "",
      viewport: FITTED_VIEWPORT,
    },
  });
}

/**
 * Convert between the stored viewport and that of `side`.
 * @param {Viewport} viewport @param {ComparisonState} comparison @param {number} side
 */
function convertViewport(viewport, comparison, side) {
  const [firstEye, eye] = [0, side].map((index) => getCandidate(comparison, index).scan.eye);
  return linkViewport(viewport, firstEye, eye);
}

/** @param {Settings} settings @param {number} side */
function initSide(settings, side) {
  const scanSelect = createElement("select", { ariaLabel: "Scan" });
  const slider = createElement("input", { type: "range", ariaLabel: "Slice", min: "0" });
  const sideLabel = createElement("strong", {}, "AB"[side]);
  const toolbar = createElement("div", { className: "tools" }, sideLabel, scanSelect, slider);
  const scanElement = createScanElement(`side-${side}`);
  getElement("sides").append(createElement("div", {}, toolbar, scanElement));

  scanSelect.onchange = () => {
    const { candidates, sides } = getState().comparison;
    const selection = selectMiddleSlice(candidates, scanSelect.selectedIndex);
    updateState({ comparison: { sides: sides.with(side, selection), viewport: FITTED_VIEWPORT } });
  };
  slider.oninput = () => {
    const { sides } = getState().comparison;
    const selection = { ...sides[side], sliceIndex: slider.valueAsNumber };
    updateState({ comparison: { sides: sides.with(side, selection) } });
  };
  watchKeys(selectComparison, ["candidates"], ({ candidates }) => {
    renderOptions(scanSelect, candidates.map(({ title }, index) => [index, title]));
  });
  watchKeys(selectComparison, ["candidates", "sides"], (comparison) => {
    const sliceCount = getCandidate(comparison, side).scan.slices.length;
    scanSelect.selectedIndex = comparison.sides[side].candidateIndex;
    slider.max = String(sliceCount - 1);
    slider.valueAsNumber = comparison.sides[side].sliceIndex;
    slider.hidden = sliceCount < 2;
  });

  initScanCanvas(scanElement, settings, {
    selectView(state) {
      const comparison = selectComparison(state);
      if (!comparison) return null;
      const { token, scan } = getCandidate(comparison, side);
      const { sliceIndex } = comparison.sides[side];
      const slice = scan.slices[sliceIndex];
      return {
        slice,
        size: scan.size,
        spacing: scan.spacing,
        imageKey: getImageKey(token, scan, sliceIndex),
        viewport: convertViewport(comparison.viewport, comparison, side),
        layerLines: "retina",
        lesionLabels: scan.measurements.lesions?.labels[sliceIndex],
        opacity: MAP_OPACITY,
        mapLevels: slice.maps[comparison.findingName]?.evidence.levels,
        mapTitle: `Evidence: ${scan.findings[comparison.findingName]?.title}`,
      };
    },
    onViewportChange(viewport) {
      updateState({
        comparison: { viewport: convertViewport(viewport, getState().comparison, side) },
      });
    },
  });
}

/** @param {Settings} settings */
export function initComparisonScreen(settings) {
  const { wording } = settings;
  const findingSelect = getSelect("compare-finding");
  for (const side of [0, 1]) initSide(settings, side);
  findingSelect.onchange = () => updateState({ comparison: { findingName: findingSelect.value } });
  getElement("open-compare").onclick = () => {
    const { payload } = getState().case;
    if (payload) openComparison([{ payload, caption: "" }], wording);
  };
  watchKeys(selectComparison, ["candidates"], ({ candidates }) => {
    const findings = new Map(candidates.flatMap(({ scan }) => Object.entries(scan.findings)));
    renderOptions(findingSelect, [...findings].map(([name, { title }]) => [name, title]));
  });
  watchKeys(selectComparison, ["candidates", "sides", "findingName"], (comparison) => {
    const [first, second] = [0, 1].map((side) => getCandidate(comparison, side).scan);
    findingSelect.value = comparison.findingName;
    renderTables(getElement("changes"), [
      buildThicknessTable(first, second, wording),
      buildEvidenceTable(first, second, comparison.findingName, wording),
    ]);
  });
}
