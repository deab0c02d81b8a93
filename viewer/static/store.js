// The application's state. Event handlers call `updateState`, and screens render in `watchState`.
// No state object or payload is mutated, so a change is detected by identity.

import { FITTED_VIEWPORT } from "./tools/viewport_geometry.js";

/** @import * as Types from "./types.js" */

/** @typedef {"reading" | "fundus" | "localisers"} CaseScreen The element id of a case's screen. */
/** @typedef {CaseScreen | "welcome" | "audit" | "working" | "worklist" | "compare"} ScreenId */
/** @typedef {"all" | "retina" | "none"} LayerLines */

/**
 * @typedef {object} PageState
 * @property {ScreenId} screen
 * @property {CaseScreen | null} caseScreen The screen on which the open case was last shown.
 * @property {boolean} isMarking Whether a drag on any image draws an arrow.
 * @property {boolean} isCorrecting Whether a correction is in flight.
 * @property {string} statusMessage
 * @property {string} errorMessage
 */

/**
 * @typedef {object} WelcomeState
 * @property {readonly Types.Example[]} examples
 * @property {string} refusal Why the last case could not be opened.
 * @property {{ grouping: Types.Grouping, files: readonly Types.UploadFile[] } | null}
 *   multiPatientUpload An upload that seems to hold several patients.
 */

/**
 * @typedef {object} ProgressState
 * @property {number} completed
 * @property {number} total
 * @property {{ slice: Types.Slice, size: Types.Size } | null} preview
 * @property {Types.Viewport} viewport
 */

/**
 * @typedef {object} CaseState
 * @property {Types.Case | null} payload
 * @property {string} caption
 * @property {Types.WorklistRow | null} worklistRow The row from which the case was opened.
 * @property {Partial<Record<string, Types.RelevanceMap>>} maps Fetched on request, by `getMapKey`.
 * @property {Partial<Record<string, readonly Types.PerturbationCurve[]>>} curves By `getMapKey`.
 */

/**
 * These outlive the open case, because the worklist can return to it.
 * @typedef {object} AnnotationState
 * @property {Partial<Record<string, readonly Types.Mark[]>>} marks By `getImageKey`.
 * @property {Partial<Record<string, Types.Case["clinicianDiagnoses"]>>} diagnoses By case token.
 */

/**
 * @typedef {object} OctState
 * @property {number} scanIndex
 * @property {number} sliceIndex
 * @property {string | null} findingName SAIL's selected finding; null for a circle scan.
 * @property {string | null} hmsFindingName
 * @property {string} method
 * @property {LayerLines} layerLines
 * @property {string | null} chartStructure The structure under the pointer in the bar chart.
 * @property {string | null} canvasStructure The structure under the pointer on the B-scan.
 * @property {boolean} showsSecondOpinion
 * @property {boolean} showsStageMap Whether the second opinion maps the AMD stage.
 * @property {boolean} showsNegativeBars Whether the layers of a negative finding were requested.
 * @property {boolean} isMeasuring
 * @property {number} opacity
 * @property {number} contrast
 * @property {Types.Viewport} viewport
 * @property {string | null} enFaceMode Null for the scan's default.
 * @property {Types.Point | null} draggedFovea The grid's centre, until the server responds.
 */

/** @typedef {{ side: number, slot: number, fellowSlot?: number }} SlotSelection */

/**
 * @typedef {object} FundusState
 * @property {number} groupIndex Which group of up to two photographs is shown.
 * @property {"structures" | "evidence" | "grade"} overlay
 * @property {Types.SlotChartKind} chartKind
 * @property {string | null} findingName
 * @property {boolean} showsNegativeChart Whether the slots of a negative finding were requested.
 * @property {boolean} isRedFree
 * @property {number} opacity
 * @property {number} querySide The side whose slots are the attention matrix's rows.
 * @property {SlotSelection | null} hoveredSlot
 * @property {SlotSelection | null} clickedSlot The slot that a figure shows.
 * @property {Types.Viewport} viewport The first pane's; the second pane's is linked to it.
 */

/** @typedef {{ token: string, scan: Types.Scan, title: string }} ComparedScan */

/**
 * @typedef {object} ComparisonState
 * @property {readonly ComparedScan[]} candidates
 * @property {readonly { candidateIndex: number, sliceIndex: number }[]} sides
 * @property {string} findingName
 * @property {Types.Viewport} viewport The first side's; the second side's is linked to it.
 */

/**
 * @typedef {object} WorklistState
 * @property {string | null} token
 * @property {readonly Types.WorklistRow[]} rows
 * @property {number} total The number of rows once every case is analysed.
 * @property {string} note
 * @property {Types.Grouping | null} proposedGrouping
 * @property {readonly Types.UploadFile[] | null} pendingFiles Uploaded once grouping is confirmed.
 * @property {Partial<Record<number, string | null>>} thumbnailUrls By row index.
 * @property {ReadonlyMap<number, Types.RecipeView>} starredViews By row index.
 * @property {Types.WorklistRow | null} requestedRow Its case may still be loading.
 * @property {string} adviceFilter
 * @property {string} findingFilter
 * @property {string} reviewFilter
 * @property {string} sortOrder
 * @property {boolean} showsCohort
 */

/**
 * @typedef {object} FigureState
 * @property {readonly Types.RecipeView[]} views Each `result` is a case token or a row index.
 * @property {string | null} worklistToken
 */

/**
 * @typedef {object} Sections
 * @property {PageState} page
 * @property {WelcomeState} welcome
 * @property {ProgressState} progress
 * @property {CaseState} case
 * @property {AnnotationState} annotations
 * @property {OctState} oct
 * @property {FundusState} fundus
 * @property {ComparisonState} comparison
 * @property {WorklistState} worklist
 * @property {FigureState} figure
 */

/** @typedef {{ readonly [Name in keyof Sections]: Readonly<Sections[Name]> }} State */
/** @typedef {{ [Name in keyof Sections]?: Partial<Sections[Name]> }} StateChange */

/** @type {State} */
export const INITIAL_STATE = {
  page: {
    screen: "welcome",
    caseScreen: null,
    isMarking: false,
    isCorrecting: false,
    statusMessage: "",
    errorMessage: "",
  },
  welcome: { examples: [], refusal: "", multiPatientUpload: null },
  progress: { completed: 0, total: 1, preview: null, viewport: FITTED_VIEWPORT },
  case: { payload: null, caption: "", worklistRow: null, maps: {}, curves: {} },
  annotations: { marks: {}, diagnoses: {} },
  oct: {
    scanIndex: 0,
    sliceIndex: 0,
    findingName: null,
    hmsFindingName: null,
    method: "evidence",
    layerLines: "all",
    chartStructure: null,
    canvasStructure: null,
    showsSecondOpinion: false,
    showsStageMap: false,
    showsNegativeBars: false,
    isMeasuring: false,
    opacity: 0.7,
    contrast: 1,
    viewport: FITTED_VIEWPORT,
    enFaceMode: null,
    draggedFovea: null,
  },
  fundus: {
    groupIndex: 0,
    overlay: "structures",
    chartKind: "evidence",
    findingName: null,
    showsNegativeChart: false,
    isRedFree: false,
    opacity: 0.7,
    querySide: 0,
    hoveredSlot: null,
    clickedSlot: null,
    viewport: FITTED_VIEWPORT,
  },
  comparison: { candidates: [], sides: [], findingName: "", viewport: FITTED_VIEWPORT },
  worklist: {
    token: null,
    rows: [],
    total: 0,
    note: "",
    proposedGrouping: null,
    pendingFiles: null,
    thumbnailUrls: {},
    starredViews: new Map(),
    requestedRow: null,
    adviceFilter: "",
    findingFilter: "",
    reviewFilter: "Any case",
    sortOrder: "Most urgent first",
    showsCohort: false,
  },
  figure: { views: [], worklistToken: null },
};

let state = INITIAL_STATE;

/** @type {(() => void)[]} */
const listeners = [];

export function getState() {
  return state;
}

/**
 * Merge each section of `change` into the state, then notify the watchers once, synchronously.
 * @param {StateChange} change
 */
export function updateState(change) {
  const sectionNames = /** @type {(keyof State)[]} */ (Object.keys(change));
  const sections = sectionNames.map((name) => [name, { ...state[name], ...change[name] }]);
  state = { ...state, ...Object.fromEntries(sections) };
  for (const listener of listeners) listener();
}

/**
 * Call `render` now and whenever a property of `select`'s result changes, unless it is null.
 * `render` must not update the state.
 * @template {object} View
 * @param {(state: State) => View | null} select @param {(view: View) => void} render
 */
export function watchState(select, render) {
  /** @type {View | null} */
  let previousView = null;
  function renderIfChanged() {
    const view = select(state);
    const hasChanged = view && !(previousView && isShallowEqual(view, previousView));
    previousView = view;
    if (hasChanged) render(view);
  }
  listeners.push(renderIfChanged);
  renderIfChanged();
}

/**
 * Like `watchState`, but `render` depends on, and receives, only the properties in `keys`.
 * @template {object} View
 * @template {string} Key
 * @param {(state: State) => View | null} select @param {readonly (Key & keyof View)[]} keys
 * @param {(view: Pick<View, Key & keyof View>) => void} render
 */
export function watchKeys(select, keys, render) {
  watchState((currentState) => {
    const view = select(currentState);
    const entries = view && keys.map((key) => [key, view[key]]);
    return entries && /** @type {Pick<View, Key & keyof View>} */ (Object.fromEntries(entries));
  }, render);
}

/** @template {object} View @param {View} first @param {View} second */
function isShallowEqual(first, second) {
  const keys = /** @type {(keyof View)[]} */ (Object.keys({ ...first, ...second }));
  return keys.every((key) => Object.is(first[key], second[key]));
}

/**
 * Identify a slice or photograph. The key is unchanged by a correction that keeps the pixels.
 * @param {string} token @param {Types.Scan | Types.Photo} image
 */
export function getImageKey(token, { subject }, sliceIndex = 0) {
  return `${token}/${subject.key}/${sliceIndex}`;
}

/** @param {string} imageKey @param {string | null} findingName @param {string} method */
export function getMapKey(imageKey, findingName, method) {
  return `${imageKey}/${findingName}/${method}`;
}

/** @param {ScreenId} screen @returns {screen is CaseScreen} */
export function isCaseScreen(screen) {
  return ["reading", "fundus", "localisers"].includes(screen);
}

/** @param {ScreenId} screen @returns {Partial<PageState>} */
export function getScreenChange(screen) {
  const change = { screen, isMarking: false, errorMessage: "" };
  return isCaseScreen(screen) ? { ...change, caseScreen: screen } : change;
}

/** @param {ScreenId} screen */
export function showScreen(screen) {
  updateState({ page: getScreenChange(screen) });
}

/** @param {string} errorMessage */
export function showError(errorMessage) {
  updateState({ page: { errorMessage } });
}
