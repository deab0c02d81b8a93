import assert from "node:assert/strict";
import { layOutLabels } from "../../viewer/static/rendering/label_layout.js";

const IMAGE_BOX = { left: 0, top: 0, width: 400, height: 200 };

/** @param {number[]} anchorXs */
function layOutDetachments(anchorXs, box = IMAGE_BOX) {
  const labels = anchorXs.map((x) => ({
    anchor: /** @type {const} */ ([x, 0.4]),
    clearY: 0.5,
    isAbove: false,
  }));
  return layOutLabels(labels, labels.map(() => 92), box, [400, 200]);
}

Deno.test("labels that would overlap are stacked, and those without space are left out", () => {
  const expected = [[200, 122.5], [225, 137.5], [175, 152.5], null, [350, 122.5]];
  assert.deepEqual(layOutDetachments([0.5, 0.5625, 0.4375, 0.5, 0.99]), expected);
});

Deno.test("a lesion that is panned out of view has no label", () => {
  assert.deepEqual(layOutDetachments([0.1], { ...IMAGE_BOX, left: -100 }), [null]);
});
