// Filters and sorts the worklist's rows, as pure functions.

/** @import { WorklistRow } from "../types.js" */
/** @import { WorklistState } from "../store.js" */

/** The keys of `WorklistState` that `listVisibleRows` depends on. */
export const FILTER_KEYS = /** @type {const} */ ([
  "rows",
  "adviceFilter",
  "findingFilter",
  "reviewFilter",
  "sortOrder",
  "starredViews",
]);

const MIN_NEAR_THRESHOLD_UNCERTAINTY = 0.5;

/** @type {Record<string, (row: WorklistRow, isStarred: boolean) => boolean>} */
export const REVIEW_FILTERS = {
  "Any case": () => true,
  "Near a threshold": (row) => row.uncertainty >= MIN_NEAR_THRESHOLD_UNCERTAINTY,
  "Models disagree": (row) => Boolean(row.disagreement),
  "Stage indeterminate": (row) => Boolean(row.stageIndeterminate),
  "Wrong against the truth": (row) => Boolean(row.contradictsTruth),
  "Starred": (_row, isStarred) => isStarred,
};

/**
 * Order rows by their first positive finding; rows without one come last.
 * @param {WorklistRow} first @param {WorklistRow} second
 */
function compareFindings({ positiveFindings: [first] }, { positiveFindings: [second] }) {
  return first && second ? first.localeCompare(second) : Number(!first) - Number(!second);
}

/** @type {Record<string, (first: WorklistRow, second: WorklistRow) => number>} */
export const SORT_ORDERS = {
  "Most urgent first": (first, second) => second.urgency - first.urgency,
  "Most uncertain first": (first, second) => second.uncertainty - first.uncertainty,
  "Disagreements first": (first, second) =>
    Number(second.disagreement ?? false) - Number(first.disagreement ?? false),
  "Wrong first": (first, second) =>
    Number(second.contradictsTruth ?? false) - Number(first.contradictsTruth ?? false),
  "By finding": compareFindings,
  "As listed": () => 0,
};

/** @param {Pick<WorklistState, typeof FILTER_KEYS[number]>} worklist */
export function listVisibleRows(worklist) {
  const { rows, adviceFilter, findingFilter, reviewFilter, sortOrder, starredViews } = worklist;
  return rows
    .filter((row) => !adviceFilter || row.advice === adviceFilter)
    .filter((row) => !findingFilter || row.positiveFindings.includes(findingFilter))
    .filter((row) => REVIEW_FILTERS[reviewFilter](row, starredViews.has(row.index)))
    .sort(SORT_ORDERS[sortOrder]);
}

/**
 * Return the distinct advice titles by descending urgency, and the findings in sorted order.
 * @param {readonly WorklistRow[]} rows
 */
export function listFilterValues(rows) {
  const rowsByUrgency = rows.toSorted(SORT_ORDERS["Most urgent first"]);
  return {
    adviceTitles: [...new Set(rowsByUrgency.map((row) => row.advice))],
    findings: [...new Set(rows.flatMap((row) => row.positiveFindings))].sort(),
  };
}

/**
 * Return the visible row `offset` positions from `row`, skipping refused cases. A row that its
 * filter no longer matches, such as one just unstarred, keeps its position.
 * @param {WorklistState} worklist @param {WorklistRow} row @param {number} offset
 * @returns {WorklistRow | undefined}
 */
export function findAdjacentRow(worklist, row, offset) {
  const visibleRows = new Set(listVisibleRows(worklist));
  const rows = worklist.rows
    .filter((other) => other === row || (visibleRows.has(other) && !other.refusal))
    .sort(SORT_ORDERS[worklist.sortOrder]);
  return rows[rows.indexOf(row) + offset];
}
