import assert from "node:assert/strict";
import { getScaleBarLengths, measureSegment } from "../../viewer/static/tools/caliper_geometry.js";
import { assertAllClose } from "./assertions.js";

const IMAGE_SIZE = /** @type {const} */ ([120, 80]);
// 30 columns and 40 rows apart.
const START = /** @type {const} */ ([0.25, 0.25]);
const END = /** @type {const} */ ([0.5, 0.75]);

Deno.test("a length is in pixels unless the axial spacing is known", () => {
  for (const lateral of [null, 10]) {
    const measurement = measureSegment(START, END, IMAGE_SIZE, { axial: null, lateral });
    assert.deepEqual(measurement, { start: START, end: END, length: 50, unit: "px" });
  }
});

Deno.test("each axis is scaled by its own spacing", () => {
  const { length, unit } = measureSegment(START, END, IMAGE_SIZE, { axial: 2.5, lateral: 8 });
  assertAllClose([length], [260]); // 240 µm across and 100 µm down
  assert.equal(unit, "µm");
});

Deno.test("without a lateral spacing the segment is made vertical", () => {
  const measurement = measureSegment(END, START, IMAGE_SIZE, { axial: 4, lateral: null });
  assert.deepEqual(measurement, { start: END, end: [0.5, 0.25], length: 160, unit: "µm" });
});

Deno.test("the scale bars follow the spacing and the displayed size", () => {
  const box = { left: 5, top: 7, width: 240, height: 240 };
  assertAllClose(getScaleBarLengths(IMAGE_SIZE, { axial: 4, lateral: 10 }, box), [40, 150]);
  assertAllClose(getScaleBarLengths(IMAGE_SIZE, { axial: 4, lateral: null }, box), [0, 150]);
});
