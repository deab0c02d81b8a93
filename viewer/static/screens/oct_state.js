// Selectors and transitions of the OCT screen's state.

import { hasDiagnosis } from "../rendering/formatting.js";
import { getImageKey, getMapKey, getState, updateState } from "../store.js";
import { FITTED_VIEWPORT } from "../tools/viewport_geometry.js";

/** @import { Case, RelevanceMap, Scan, ScanFinding } from "../types.js" */
/** @import { OctState, State } from "../store.js" */
/** @typedef {NonNullable<ReturnType<typeof selectOctView>>} OctView */

/** Return the scan's en face modes; the first is the default. @param {Scan} scan */
export function listEnFaceModes({ measurements: { enFace, localiser } }) {
  const modes = [];
  if (enFace) {
    const [retina, ...layers] = Object.keys(enFace.thickness);
    modes.push(retina, "evidence", ...Object.keys(enFace.lesions), "projection", ...layers);
  }
  if (localiser) modes.push("localiser");
  return modes;
}

/**
 * Return SAIL's findings, followed by those that only HMS assesses.
 * @param {Scan} scan @returns {Record<string, ScanFinding>}
 */
export function listScanFindings({ findings, hms }) {
  const hmsOnlyFindings = Object.entries(hms?.findings ?? {})
    .filter(([name]) => name !== "normal" && !findings[name])
    .map(([name, finding]) => [name, { ...finding, title: `${finding.title} (by HMS)` }]);
  return { ...findings, ...Object.fromEntries(hmsOnlyFindings) };
}

/**
 * Resolve the state against the open case; null if that has no scan. `method` and `enFaceMode`
 * fall back to their defaults where the slice or scan lacks the selected one.
 * @param {State} state
 */
export function selectOctView({ case: { payload, maps, curves }, oct }) {
  const scan = payload?.scans[oct.scanIndex];
  if (!payload || !scan) return null;
  const { findingName, sliceIndex } = oct;
  const slice = scan.slices[sliceIndex];
  const imageKey = getImageKey(payload.token, scan, sliceIndex);
  /** @param {string} method @returns {RelevanceMap | undefined} */
  const findMap = (method) =>
    slice.maps[findingName ?? ""]?.[method] ?? maps[getMapKey(imageKey, findingName, method)];
  const method = findMap(oct.method) ? oct.method : "evidence";
  const enFaceModes = listEnFaceModes(scan);
  const enFaceMode = enFaceModes.find((mode) => mode === oct.enFaceMode) ?? enFaceModes.at(0);
  return {
    ...oct,
    payload,
    scan,
    slice,
    imageKey,
    method,
    findMap,
    map: findMap(method),
    curves: curves[getMapKey(imageKey, findingName, method)],
    finding: findingName ? scan.findings[findingName] : null,
    hmsFinding: scan.hms?.findings[oct.hmsFindingName ?? ""] ?? null,
    enFaceMode: enFaceMode ?? null,
    lesionMap: scan.measurements.enFace?.lesions[enFaceMode ?? ""] ?? null,
    thicknessPart: enFaceMode && scan.measurements.enFace?.thickness[enFaceMode]
      ? enFaceMode
      : null,
  };
}

/** Return the current view, for the handlers of controls that are shown only with a scan. */
export function getOctView() {
  const view = selectOctView(getState());
  if (!view) throw new Error("Expected an open case with a scan.");
  return view;
}

/** Apply `change`, first storing any fallback of `method`. @param {Partial<OctState>} change */
export function updateOct(change) {
  updateState({ oct: { method: selectOctView(getState())?.method ?? "evidence", ...change } });
}

/**
 * Return the change that shows a scan from its middle slice and its primary finding.
 * @param {OctState} oct @param {readonly Scan[]} scans @param {number} scanIndex
 * @returns {Partial<OctState>}
 */
export function getScanChange(oct, scans, scanIndex) {
  const { slices, primaryFinding, hms } = scans[scanIndex];
  const isConfirmedByHms = hms?.findings[primaryFinding ?? ""]?.positive;
  return {
    scanIndex,
    sliceIndex: Math.floor(slices.length / 2),
    findingName: primaryFinding,
    hmsFindingName: isConfirmedByHms ? primaryFinding : hms?.primaryFinding ?? null,
    showsSecondOpinion: oct.showsSecondOpinion && Boolean(hms),
    showsNegativeBars: false,
    showsStageMap: false,
    chartStructure: null,
    viewport: FITTED_VIEWPORT,
    enFaceMode: null,
    draggedFovea: null,
  };
}

/**
 * Return the change for a new `payload`. A correction can reorder the scans; the view stays on the
 * same pixels if they are still in the case, and otherwise on the same scan index.
 * @param {State} state @param {Case} payload @returns {Partial<OctState>}
 */
export function getOctChangeForCase(state, { token, scans }) {
  if (!scans.length) return {};
  const { oct } = state;
  const previousView = selectOctView(state);
  const method = previousView?.method ?? oct.method;
  if (previousView?.payload.token !== token) {
    const initialScan = scans.find(hasDiagnosis) ?? scans.find((scan) => scan.primaryFinding);
    const scanIndex = initialScan ? scans.indexOf(initialScan) : 0;
    return { ...getScanChange(oct, scans, scanIndex), method, contrast: 1, isMeasuring: false };
  }
  const scanIndex = scans.findIndex((scan) => scan.slices === previousView.scan.slices);
  if (scanIndex >= 0) return { scanIndex, method, draggedFovea: null };
  return { ...getScanChange(oct, scans, Math.min(oct.scanIndex, scans.length - 1)), method };
}

/**
 * Select a finding in each model that assesses it, and go to its peak slice. A finding that only
 * HMS assesses opens the second opinion.
 * @param {string} name
 */
export function showFinding(name) {
  const { scan, showsSecondOpinion } = getOctView();
  const sailFinding = scan.findings[name];
  const hmsFinding = scan.hms?.findings[name];
  const displayedFinding = hmsFinding && (showsSecondOpinion || !sailFinding)
    ? hmsFinding
    : sailFinding;
  updateOct({
    ...(sailFinding
      ? { findingName: name, showsNegativeBars: false }
      : { showsSecondOpinion: true, isMeasuring: false }),
    ...(hmsFinding && { hmsFindingName: name }),
    showsStageMap: false,
    sliceIndex: displayedFinding.peakSliceIndex,
  });
}

/** Switch HMS's map between a finding's and the AMD stage's, on the slice that sets the stage. */
export function toggleStageMap() {
  const { scan, showsStageMap, sliceIndex } = getOctView();
  if (showsStageMap) return updateOct({ showsStageMap: false });
  updateOct({
    showsStageMap: true,
    hmsFindingName: "amd",
    sliceIndex: scan.hms?.stageSliceIndex ?? sliceIndex,
  });
}
