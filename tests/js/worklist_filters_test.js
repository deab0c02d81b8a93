import assert from "node:assert/strict";
import {
  findAdjacentRow,
  listFilterValues,
  listVisibleRows,
} from "../../viewer/static/screens/worklist_filters.js";
import { INITIAL_STATE } from "../../viewer/static/store.js";

const ROWS = [
  { advice: "Routine", urgency: 0, uncertainty: 0.5, contradictsTruth: true },
  { advice: "Refused", urgency: -1, refusal: "The file is empty." },
  { advice: "Refer soon", urgency: 4, positiveFindings: ["ERM", "DME"], disagreement: true },
  { advice: "Routine", urgency: 0, uncertainty: 0.49 },
].map((row, index) => ({
  name: "",
  truth: "",
  uncertainty: 0,
  positiveFindings: [],
  index,
  ...row,
}));
const WORKLIST = { ...INITIAL_STATE.worklist, rows: ROWS, starredViews: new Map([[3, {}]]) };

/** @param {Partial<typeof WORKLIST>} change */
function listVisibleIndices(change) {
  return listVisibleRows({ ...WORKLIST, ...change }).map((row) => row.index);
}

Deno.test("rows are sorted stably, by urgency unless another order is selected", () => {
  assert.deepEqual(listVisibleIndices({}), [2, 0, 3, 1]);
  assert.deepEqual(listVisibleIndices({ sortOrder: "Most uncertain first" }), [0, 3, 1, 2]);
  assert.deepEqual(listVisibleIndices({ sortOrder: "Disagreements first" }), [2, 0, 1, 3]);
  assert.deepEqual(listVisibleIndices({ sortOrder: "By finding" }), [2, 0, 1, 3]);
});

Deno.test("filters select rows, and combine", () => {
  assert.deepEqual(listVisibleIndices({ findingFilter: "DME" }), [2]);
  assert.deepEqual(listVisibleIndices({ adviceFilter: "Routine" }), [0, 3]);
  assert.deepEqual(listVisibleIndices({ reviewFilter: "Near a threshold" }), [0]);
  assert.deepEqual(listVisibleIndices({ adviceFilter: "Routine", reviewFilter: "Starred" }), [3]);
});

Deno.test("the filters offer each advice and finding once", () => {
  assert.deepEqual(listFilterValues(ROWS), {
    adviceTitles: ["Refer soon", "Routine", "Refused"],
    findings: ["DME", "ERM"],
  });
});

Deno.test("stepping skips refused cases and stops at the ends", () => {
  const worklist = { ...WORKLIST, sortOrder: "As listed" };
  assert.equal(findAdjacentRow(worklist, ROWS[0], 1), ROWS[2]);
  assert.equal(findAdjacentRow(worklist, ROWS[0], -1), undefined);
  assert.equal(findAdjacentRow(worklist, ROWS[3], 1), undefined);
});

Deno.test("stepping continues from a case that has just been unstarred", () => {
  const starredViews = new Map([[0, {}], [3, {}]]);
  const worklist = { ...WORKLIST, sortOrder: "As listed", reviewFilter: "Starred", starredViews };
  assert.equal(findAdjacentRow(worklist, ROWS[2], 1), ROWS[3]);
  assert.equal(findAdjacentRow(worklist, ROWS[2], -1), ROWS[0]);
});
