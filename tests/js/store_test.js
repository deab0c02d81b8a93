import assert from "node:assert/strict";
import { getState, INITIAL_STATE, updateState, watchKeys } from "../../viewer/static/store.js";

Deno.test("an update replaces one section and mutates no earlier state", () => {
  const previousState = getState();
  updateState({ oct: { opacity: 0.2 } });
  assert.deepEqual(getState().oct, { ...previousState.oct, opacity: 0.2 });
  assert.equal(previousState.oct.opacity, 0.7);
  assert.equal(getState().fundus, previousState.fundus);
  updateState(INITIAL_STATE);
});

Deno.test("a watcher renders once for each change of its keys, and not for a null view", () => {
  /** @type {object[]} */
  const views = [];
  watchKeys(
    ({ page, oct }) => page.screen === "welcome" ? oct : null,
    ["scanIndex", "sliceIndex"],
    (view) => views.push(view),
  );
  updateState({ oct: { contrast: 2, sliceIndex: 0 } });
  updateState({ oct: { scanIndex: 1, sliceIndex: 3 } });
  updateState({ page: { screen: "audit" }, oct: { sliceIndex: 4 } });
  assert.deepEqual(views, [{ scanIndex: 0, sliceIndex: 0 }, { scanIndex: 1, sliceIndex: 3 }]);
  updateState(INITIAL_STATE);
});
