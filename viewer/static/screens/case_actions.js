// Opens, corrects and closes the case. Only the latest request for a case may change the screen.

import { RequestScope, streamEvents } from "../api/client.js";
import { decodeCase, decodeSlice } from "../rendering/decoding.js";
import { formatTabTitle, hasDiagnosis } from "../rendering/formatting.js";
import {
  getScreenChange,
  getState,
  INITIAL_STATE,
  showError,
  showScreen,
  updateState,
} from "../store.js";
import { FITTED_VIEWPORT } from "../tools/viewport_geometry.js";
import { getGroupChange } from "./fundus_state.js";
import { getOctChangeForCase, getOctView } from "./oct_state.js";

/** @import * as Types from "../types.js" */
/** @import { CaseScreen } from "../store.js" */
/** @typedef {Extract<keyof Types.Routes, `corrections/${string}`>} CorrectionRoute */

export const ANALYSING_MESSAGE = "Analysing…";

/** The requests for the case that is on screen or loading. */
export const caseScope = new RequestScope();

/** @param {NonNullable<Types.Case["fundus"]>} fundus */
function listFundusResults({ pair, photos }) {
  return pair ? [pair, ...photos] : photos;
}

/**
 * Return the screens that the case has images for, with their tab titles.
 * @param {Types.Case} payload
 */
export function listCaseScreens({ scans, fundus, localisers }) {
  /** @type {[CaseScreen, string][]} */
  const screens = [];
  if (scans.length) screens.push(["reading", formatTabTitle("OCT", scans)]);
  if (fundus) screens.push(["fundus", formatTabTitle("Photographs", listFundusResults(fundus))]);
  if (localisers.length) screens.push(["localisers", "Localiser"]);
  return screens;
}

/** Return the first screen with a diagnosis, else the first screen. @param {Types.Case} payload */
function selectInitialScreen(payload) {
  const { scans, fundus } = payload;
  if (!scans.some(hasDiagnosis) && fundus && listFundusResults(fundus).some(hasDiagnosis)) {
    return "fundus";
  }
  return listCaseScreens(payload)[0][0];
}

/** @param {string} statusMessage */
function clearCase(statusMessage) {
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
  updateState({
    page: { ...getScreenChange("welcome"), caseScreen: null, statusMessage },
    welcome: { refusal: "", multiPatientUpload: null },
    progress: INITIAL_STATE.progress,
    case: INITIAL_STATE.case,
  });
}

/**
 * Remove the patient from the screen and cancel their requests. Return the next case's signal.
 * @param {string} statusMessage
 */
export function closeCase(statusMessage = "") {
  clearCase(statusMessage);
  return caseScope.renewSignal();
}

/** @param {string} refusal */
export function showRefusal(refusal) {
  closeCase();
  updateState({ welcome: { refusal } });
}

/** Show the open case, or the welcome screen if there is none. */
export function returnToCase() {
  showScreen(getState().page.caseScreen ?? "welcome");
}

/**
 * Decode and show a case, unless `signal` is aborted first. If it has the open case's token, the
 * view is preserved.
 * @param {Types.CaseResponse} response @param {AbortSignal} signal
 * @param {Types.WorklistRow | null} worklistRow
 */
export async function showCase(response, signal, worklistRow = null) {
  const payload = await decodeCase(response, getState().case.payload?.scans);
  if (signal.aborted) return;
  const { token, example } = payload;
  if (token !== getState().case.payload?.token) clearCase("");
  const state = getState();
  const { diagnoses } = state.annotations;
  // The worklist caches its responses, so the store's diagnoses may be newer than the payload's.
  const caseDiagnoses = (worklistRow && diagnoses[token]) ?? payload.clinicianDiagnoses;
  const exampleCaption = example && `${example.title} · ${example.credit}`;
  const retainedScreen = worklistRow ? null : state.page.caseScreen;
  updateState({
    page: getScreenChange(retainedScreen ?? selectInitialScreen(payload)),
    welcome: example ? { examples: state.welcome.examples.with(example.index, example) } : {},
    progress: INITIAL_STATE.progress,
    case: {
      payload,
      worklistRow,
      caption: worklistRow?.name ?? exampleCaption ?? state.case.caption,
    },
    annotations: { diagnoses: { ...diagnoses, [token]: caseDiagnoses } },
    oct: getOctChangeForCase(state, payload),
    fundus: payload.fundus ? getGroupChange(payload.fundus, 0) : {},
  });
}

/** @param {Extract<Types.AnalysisEvent, { kind: "progress" }>} event @param {AbortSignal} signal */
async function showProgress({ completed, total, previewSlice, size }, signal) {
  updateState({ page: { statusMessage: "" }, progress: { completed, total } });
  if (!previewSlice) return;
  await decodeSlice(previewSlice);
  if (signal.aborted) return;
  updateState({
    page: getScreenChange("working"),
    progress: { preview: { slice: previewSlice, size }, viewport: FITTED_VIEWPORT },
  });
}

/**
 * Send a request that ends in a case, and apply its events to the store.
 * @template {CorrectionRoute | "examples/open" | "cases/upload"} Route
 * @param {Route} route @param {Types.Routes[Route][0]} body
 * @param {(message: string) => void} onError @param {readonly Types.UploadFile[]} [files]
 */
async function requestCase(route, body, onError, files) {
  const { signal } = caseScope;
  /** @type {AsyncIterable<Types.AnalysisEvent | Types.ApiErrorEvent>} */
  const events = streamEvents(route, body, { files, signal });
  for await (const event of events) {
    switch (event.kind) {
      case "status":
        updateState({ page: { statusMessage: event.message } });
        break;
      case "progress":
        await showProgress(event, signal);
        break;
      case "case":
        await showCase(event, signal);
        break;
      case "multiplePatients":
        // The server has discarded the files, so either choice uploads them again.
        closeCase();
        updateState({
          welcome: { multiPatientUpload: { grouping: event.grouping, files: files ?? [] } },
        });
        break;
      case "error":
        onError(event.message);
    }
  }
}

/** @param {number} index */
export function openExample(index) {
  closeCase(getState().welcome.examples[index].isDownloaded ? ANALYSING_MESSAGE : "Downloading…");
  requestCase("examples/open", { index }, showRefusal);
}

/** @param {readonly Types.UploadFile[]} files @param {{ singlePatient: boolean }} options */
export function uploadCase(files, options) {
  closeCase(ANALYSING_MESSAGE);
  requestCase("cases/upload", options, showRefusal, files);
}

/** Return the fields that identify the scan on screen in a request. */
export function getScanRequest() {
  const { payload: { token }, scanIndex } = getOctView();
  return { token, scanIndex };
}

/**
 * Send a correction. The case's screens are inert meanwhile, because a correction can reorder the
 * images that the next one would refer to by index.
 * @template {CorrectionRoute} Route
 * @param {Route} route @param {Types.Routes[Route][0]} body
 */
export async function correctCase(route, body) {
  const focusedElement = document.activeElement;
  updateState({ page: { isCorrecting: true } });
  await requestCase(route, body, (message) => {
    if (getState().page.screen === "working") returnToCase();
    showError(message);
  });
  updateState({ page: { isCorrecting: false } });
  if (focusedElement instanceof HTMLElement) focusedElement.focus();
}
