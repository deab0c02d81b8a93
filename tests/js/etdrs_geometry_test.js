import {
  getDistanceFromFovea,
  getEnFaceTransform,
  layOutGrid,
  projectToCanvas,
  projectToScan,
  translateFovea,
} from "../../viewer/static/tools/etdrs_geometry.js";
import { assertAllClose } from "./assertions.js";

const PLACEMENT = /** @type {const} */ ({ fovea: [0.5, 0.5], extent: [8000, 4000] });
const RADII = [500, 1500, 3000];
// Both scale by 0.05 pixels per µm.
const HORIZONTAL_SCAN = getEnFaceTransform([[1, 0], [0, 1]], PLACEMENT.extent, [400, 400]);
const VERTICAL_SCAN = getEnFaceTransform([[0, -1], [1, 0]], PLACEMENT.extent, [600, 400]);

Deno.test("a scan is fitted to the canvas in its true proportions and direction", () => {
  assertAllClose(projectToCanvas([0, 0], HORIZONTAL_SCAN), [0, 100]);
  assertAllClose(projectToCanvas([1, 1], HORIZONTAL_SCAN), [400, 300]);
  assertAllClose(projectToCanvas([0, 0], VERTICAL_SCAN), [200, 400]);
  assertAllClose(projectToCanvas([1, 1], VERTICAL_SCAN), [400, 0]);
});

Deno.test("a canvas position maps back to the scan, and is clamped to it", () => {
  for (const transform of [HORIZONTAL_SCAN, VERTICAL_SCAN]) {
    assertAllClose(projectToScan(projectToCanvas([0.2, 0.7], transform), transform), [0.2, 0.7]);
  }
  assertAllClose(projectToScan([100, 10], HORIZONTAL_SCAN), [0.25, 0]);
});

Deno.test("the distance from the fovea uses each axis's extent", () => {
  assertAllClose([getDistanceFromFovea([0.5375, 0.6], PLACEMENT)], [500]);
});

Deno.test("a dragged fovea moves with the pointer and stays in the scan", () => {
  assertAllClose(translateFovea([0.5, 0.9], [0.45, 0.8], [0.65, 1]), [0.7, 1]);
});

Deno.test("the grid's circles are 1, 3 and 6 mm across, with diagonals between them", () => {
  const { centre, circleRadii, diagonals } = layOutGrid(PLACEMENT, RADII, HORIZONTAL_SCAN);
  assertAllClose(centre, [200, 200]);
  assertAllClose(circleRadii, [25, 75, 150]);
  const expected = [25, 25, 150, 150].map((radius) => 200 + radius * Math.SQRT1_2);
  assertAllClose(diagonals[0].flat(), expected);
});

Deno.test("the sectors' labels rotate with the scan", () => {
  const { labelPositions } = layOutGrid(PLACEMENT, RADII, VERTICAL_SCAN);
  assertAllClose(labelPositions[0], [300, 200]);
  const innerRing = [[300, 152.5], [347.5, 200], [300, 247.5], [252.5, 200]];
  assertAllClose(labelPositions.slice(1, 5).flat(), innerRing.flat());
  assertAllClose(labelPositions[5], [300, 91.25]);
});
