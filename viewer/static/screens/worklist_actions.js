// Loads a worklist and its cases from the server.

import { fetchEvent, fetchOrShowError, RequestScope, streamEvents } from "../api/client.js";
import { getState, INITIAL_STATE, showError, updateState } from "../store.js";
import { caseScope, showCase, showRefusal } from "./case_actions.js";
import { findAdjacentRow, listFilterValues } from "./worklist_filters.js";

/** @import * as Types from "../types.js" */
/** @import { WorklistState } from "../store.js" */

const CASE_CACHE_SIZE = 3; // The server retains a few more.

/** The request that streams the rows. */
const listingScope = new RequestScope();

/** Every request about the current worklist's rows. */
const rowScope = new RequestScope();

/** By row index. @type {Map<number, Promise<Types.CaseEvent | Types.ApiErrorEvent | null>>} */
const caseCache = new Map();

/** @param {Partial<WorklistState>} change */
export function updateWorklist(change) {
  updateState({ worklist: change });
}

/**
 * Discard the rows but keep the filters, then apply `change`.
 * @param {Partial<WorklistState>} change
 */
function resetWorklist(change) {
  const { adviceFilter, findingFilter, reviewFilter, sortOrder, showsCohort } = getState().worklist;
  const preferences = { adviceFilter, findingFilter, reviewFilter, sortOrder, showsCohort };
  rowScope.renewSignal();
  caseCache.clear();
  updateState({
    case: { worklistRow: null },
    worklist: { ...INITIAL_STATE.worklist, ...preferences, ...change },
  });
}

/** @param {Extract<Types.WorklistEvent, { kind: "worklist" }>} event */
function appendRows({ worklistToken: token, offset, rows: newRows, total, note }) {
  const { rows: previousRows, adviceFilter, findingFilter } = getState().worklist;
  const indexedRows = newRows.map((row, index) => ({ ...row, index: offset + index }));
  const rows = [...previousRows.slice(0, offset), ...indexedRows];
  const { adviceTitles, findings } = listFilterValues(rows);
  updateWorklist({
    token,
    rows,
    total,
    note,
    adviceFilter: adviceTitles.includes(adviceFilter) ? adviceFilter : "",
    findingFilter: findings.includes(findingFilter) ? findingFilter : "",
  });
}

/**
 * Open the server path `source`. With a confirmed `grouping`, any pending upload is sent instead.
 * @param {string} source @param {Types.Grouping | null} grouping
 */
export async function openWorklist(source, grouping) {
  const files = getState().worklist.pendingFiles;
  const signal = listingScope.renewSignal();
  resetWorklist({ note: "Opening…" });
  const events = grouping && files
    ? streamEvents("worklist/upload", { grouping }, { files, signal })
    : streamEvents("worklist/open", { source, grouping }, { signal });
  for await (const event of events) {
    if (event.kind === "worklist") appendRows(event);
    else if (event.kind === "grouping") resetWorklist({ proposedGrouping: event.grouping });
    else resetWorklist({ note: event.message });
  }
}

/**
 * Ask the user to confirm a grouping, after which `pendingFiles` are uploaded as a worklist.
 * @param {Types.Grouping} proposedGrouping @param {readonly Types.UploadFile[]} pendingFiles
 */
export function proposeGrouping(proposedGrouping, pendingFiles) {
  listingScope.renewSignal();
  resetWorklist({ proposedGrouping, pendingFiles });
}

export function stopWorklist() {
  listingScope.renewSignal();
  updateWorklist({ total: 0, note: "Stopped. Open it again to go on." });
}

/** @param {number[]} indices */
export async function loadThumbnails(indices) {
  const { token: worklistToken } = getState().worklist;
  if (!worklistToken) return;
  const { signal } = rowScope;
  const event = await fetchOrShowError("worklist/thumbnails", { worklistToken, indices }, {
    signal,
  });
  if (!event) return;
  const urls = Object.fromEntries(indices.map((index, position) => [index, event.urls[position]]));
  updateWorklist({ thumbnailUrls: { ...getState().worklist.thumbnailUrls, ...urls } });
}

/**
 * Return the row's case, an error event, or null if the worklist was closed.
 * @param {Types.WorklistRow} row
 */
export async function fetchRowCase({ index }) {
  const { token: worklistToken } = getState().worklist;
  if (!worklistToken) return null;
  const { signal } = rowScope;
  const request = caseCache.get(index) ??
    fetchEvent("worklist/case", { worklistToken, index }, { signal });
  caseCache.set(index, request);
  for (const key of [...caseCache.keys()].slice(0, -CASE_CACHE_SIZE)) caseCache.delete(key);
  const event = await request;
  if (event?.kind === "error") caseCache.delete(index);
  return event;
}

/**
 * Show the row's case, then prefetch the next one in `direction`.
 * @param {Types.WorklistRow} row @param {1 | -1} direction
 */
export async function openRow(row, direction = 1) {
  updateWorklist({ requestedRow: row });
  const signal = caseScope.renewSignal();
  const event = await fetchRowCase(row);
  if (!event || signal.aborted) return;
  if (event.kind === "error") return showRefusal(event.message);
  await showCase(event, signal, row);
  const nextRow = findAdjacentRow(getState().worklist, row, direction);
  if (nextRow && !signal.aborted) fetchRowCase(nextRow);
}

/** @param {1 | -1} direction */
export function openAdjacentRow(direction) {
  const { worklist } = getState();
  const row = worklist.requestedRow && findAdjacentRow(worklist, worklist.requestedRow, direction);
  if (row) openRow(row, direction);
}

/**
 * @param {Types.WorklistRow} row @param {number} maxStarCount
 * @param {Types.RecipeView} view How the grid figure shows the case.
 */
export function toggleStar({ index }, maxStarCount, view = {}) {
  const starredViews = new Map(getState().worklist.starredViews);
  if (!starredViews.delete(index)) starredViews.set(index, view);
  if (starredViews.size > maxStarCount) showError(`A grid holds up to ${maxStarCount} cases.`);
  else updateWorklist({ starredViews });
}
