import assert from "node:assert/strict";
import { fitBox, getBinIndex, getPixelBounds } from "../../viewer/static/rendering/geometry.js";

Deno.test("an image is fitted and centred along its shorter axis", () => {
  assert.deepEqual(fitBox(2, [400, 400]), { left: 0, top: 100, width: 400, height: 200 });
  assert.deepEqual(fitBox(0.5, [400, 400]), { left: 100, top: 0, width: 200, height: 400 });
});

Deno.test("a region has the same pixel bounds whichever way it is dragged", () => {
  assert.deepEqual(getPixelBounds([0.1, 0.25], [0.5, 1], [901, 400]), [90, 100, 451, 400]);
  assert.deepEqual(getPixelBounds([0.5, 0.25], [0.1, 1], [901, 400]), [90, 100, 451, 400]);
  assert.deepEqual(getPixelBounds([0.5, 1], [0.1, 0.25], [901, 400]), [90, 100, 451, 400]);
});

Deno.test("a position at or beyond an edge selects the first or last slice", () => {
  const positions = [-0.1, 0, 0.39, 0.4, 1, 1.2];
  assert.deepEqual(positions.map((position) => getBinIndex(position, 5)), [0, 0, 1, 2, 4, 4]);
});
