// Each finding's probability along a volume, and slice navigation by drag, keyboard and wheel.

import {
  createElement,
  getElement,
  isEventFrom,
  queryElement,
  setText,
  setVisibility,
} from "../components/dom.js";
import { createDrawScheduler, resetCanvas } from "../rendering/canvas.js";
import { clampValue, getBinIndex } from "../rendering/geometry.js";
import { getState, watchKeys } from "../store.js";
import { getNormalisedPosition, trackDrag } from "../tools/pointer.js";
import {
  getOctView,
  listScanFindings,
  selectOctView,
  showFinding,
  updateOct,
} from "./oct_state.js";

/** @type {Partial<Record<string, number>>} */
const SLICE_OFFSET_BY_KEY = {
  ArrowLeft: -1,
  ArrowUp: -1,
  ArrowRight: 1,
  ArrowDown: 1,
  PageUp: -10,
  PageDown: 10,
};
const WHEEL_PIXELS_PER_SLICE = 40; // A touchpad sends many smaller deltas.

/** @param {number} offset */
function moveSlice(offset) {
  const { scan, sliceIndex } = getOctView();
  updateOct({ sliceIndex: clampValue(sliceIndex + offset, 0, scan.slices.length - 1) });
}

/** @param {HTMLCanvasElement} canvas */
function drawProbabilities(canvas) {
  const view = selectOctView(getState());
  if (!view || !canvas.clientWidth) return;
  const context = resetCanvas(canvas);
  const findings = Object.values(listScanFindings(view.scan));
  const sliceWidth = canvas.clientWidth / view.scan.slices.length;
  const rowHeight = canvas.clientHeight / findings.length;
  findings.forEach(({ sliceProbabilities, threshold }, row) => {
    context.fillStyle = "#161e28";
    context.fillRect(0, row * rowHeight + 1, canvas.clientWidth, rowHeight - 1);
    sliceProbabilities.forEach((probability, index) => {
      const [left, right] = [index, index + 1].map((edge) => Math.round(edge * sliceWidth));
      context.fillStyle = probability >= threshold ? "#f6a73b" : "#66768a";
      context.fillRect(left, (row + 1) * rowHeight, right - left, -probability * (rowHeight - 2));
    });
  });
  context.fillStyle = "#fff";
  context.fillRect((view.sliceIndex + 0.5) * sliceWidth - 1, 0, 2, canvas.clientHeight);
}

/** Return the wheel handler for the B-scan canvases, which consumes the wheel in a volume. */
export function initSliceNavigator() {
  const canvas = queryElement(document, "#strip canvas", HTMLCanvasElement);
  const scheduleDraw = createDrawScheduler(canvas, () => drawProbabilities(canvas));
  trackDrag(canvas, ({ event }) => {
    const [x] = getNormalisedPosition(canvas, event);
    updateOct({ sliceIndex: getBinIndex(x, getOctView().scan.slices.length) });
  });
  addEventListener("keydown", (event) => {
    const offset = SLICE_OFFSET_BY_KEY[event.key];
    if (!offset || !canvas.checkVisibility()) return;
    if (isEventFrom(event, "input, select:not(.eye-menu)")) return;
    event.preventDefault();
    moveSlice(offset);
  });

  watchKeys(selectOctView, ["scan"], ({ scan }) => {
    setVisibility({ strip: scan.slices.length > 1 });
    canvas.ariaValueMax = String(scan.slices.length);
    const buttons = Object.entries(listScanFindings(scan)).map(([name, { short, title }]) =>
      createElement("button", {
        title: `Go to the peak: ${title}`,
        onclick: () => showFinding(name),
      }, short)
    );
    getElement("strip-names").replaceChildren(...buttons);
  });
  watchKeys(selectOctView, ["scan", "sliceIndex"], ({ scan, sliceIndex }) => {
    canvas.ariaValueNow = String(sliceIndex + 1);
    setText({ "strip-place": `Slice ${sliceIndex + 1} of ${scan.slices.length}` });
    scheduleDraw();
  });

  let accumulatedPixels = 0;
  /** @param {number} pixels */
  return function scrollSlices(pixels) {
    if (getOctView().scan.slices.length < 2) return false;
    accumulatedPixels += pixels;
    if (Math.abs(accumulatedPixels) >= WHEEL_PIXELS_PER_SLICE) {
      moveSlice(Math.sign(accumulatedPixels));
      accumulatedPixels = 0;
    }
    return true;
  };
}
