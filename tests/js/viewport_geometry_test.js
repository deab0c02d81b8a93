import assert from "node:assert/strict";
import { normalisePoint } from "../../viewer/static/rendering/geometry.js";
import {
  FITTED_VIEWPORT,
  getImageBox,
  getVisibleBounds,
  linkViewport,
  MAX_ZOOM,
  panViewport,
  zoomViewport,
} from "../../viewer/static/tools/viewport_geometry.js";
import { assertAllClose } from "./assertions.js";

const LAYOUT = /** @type {const} */ ({ containerSize: [800, 600], aspectRatio: 2 });
const ZOOMED_VIEWPORT = /** @type {const} */ ({ zoom: 4, centre: [0.25, 0.5] });

Deno.test("a fitted image is centred and wholly visible", () => {
  const expectedBox = { left: 0, top: 100, width: 800, height: 400 };
  assert.deepEqual(getImageBox(FITTED_VIEWPORT, LAYOUT), expectedBox);
  assertAllClose(getVisibleBounds(FITTED_VIEWPORT, LAYOUT), [0, 0, 1, 1]);
});

Deno.test("a zoomed image reports its visible part", () => {
  assertAllClose(getVisibleBounds(ZOOMED_VIEWPORT, LAYOUT), [0.125, 0.3125, 0.375, 0.6875]);
});

Deno.test("zooming keeps the image point under the pointer", () => {
  const viewport = zoomViewport(FITTED_VIEWPORT, LAYOUT, 4, [200, 260]);
  assert.equal(viewport.zoom, 4);
  assertAllClose(normalisePoint([200, 260], getImageBox(viewport, LAYOUT)), [0.25, 0.4]);
});

Deno.test("the zoom is limited, and zooming out fully recentres the image", () => {
  assert.equal(zoomViewport(ZOOMED_VIEWPORT, LAYOUT, 1000, [0, 0]).zoom, MAX_ZOOM);
  assert.deepEqual(zoomViewport(ZOOMED_VIEWPORT, LAYOUT, 0.01, [10, 20]), FITTED_VIEWPORT);
});

Deno.test("panning follows the pointer and stops at the image's edges", () => {
  assertAllClose(panViewport(ZOOMED_VIEWPORT, LAYOUT, [400, 300], [80, 460]).centre, [0.35, 0.4]);
  const cornerViewport = panViewport(ZOOMED_VIEWPORT, LAYOUT, [0, 0], [9000, -9000]);
  assertAllClose(getVisibleBounds(cornerViewport, LAYOUT), [0, 0.625, 0.25, 1]);
  assert.deepEqual(panViewport(FITTED_VIEWPORT, LAYOUT, [0, 0], [50, 50]), FITTED_VIEWPORT);
});

Deno.test("only the fellow eye's viewport is mirrored", () => {
  assert.deepEqual(linkViewport(ZOOMED_VIEWPORT, "OD", "OS"), { zoom: 4, centre: [0.75, 0.5] });
  for (const [eye, otherEye] of [["OD", "OD"], ["OD", null], [null, "OS"]]) {
    assert.deepEqual(linkViewport(ZOOMED_VIEWPORT, eye, otherEye), ZOOMED_VIEWPORT);
  }
});
