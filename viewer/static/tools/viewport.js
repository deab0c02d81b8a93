// Turns wheel, drag and pinch gestures into changes of a `Viewport`, which the store holds.

import { getClientSize } from "../rendering/canvas.js";
import { getDistance, normalisePoint } from "../rendering/geometry.js";
import { getLocalPosition } from "./pointer.js";
import {
  FITTED_VIEWPORT,
  getImageBox,
  getVisibleBounds,
  panViewport,
  zoomViewport,
} from "./viewport_geometry.js";

/** @import { Point, Viewport } from "../types.js" */

const BUTTON_ZOOM_FACTOR = 1.5;
const WHEEL_LINE_PIXELS = 30;
const LOG_ZOOM_PER_WHEEL_PIXEL = 0.002;

/**
 * @typedef {object} ViewportOptions
 * @property {() => Viewport} getViewport
 * @property {() => number} getAspectRatio
 * @property {() => boolean} canPan False while another tool uses the drag.
 * @property {(viewport: Viewport) => void} onChange
 * @property {(pixels: number) => boolean} [onScroll] Receives the wheel unless Ctrl is held, and
 *   returns true to prevent the zoom.
 */

export class ViewportController {
  #options;
  /** The last position of each pressed pointer, by its id. @type {Map<number, Point>} */
  #pointerPositions = new Map();

  /** @param {HTMLElement} element @param {ViewportOptions} options */
  constructor(element, options) {
    this.element = element;
    this.#options = options;
    element.addEventListener("wheel", (event) => this.#handleWheel(event), { passive: false });
    element.addEventListener("pointerdown", (event) => {
      element.setPointerCapture(event.pointerId);
      this.#pointerPositions.set(event.pointerId, getLocalPosition(element, event));
    });
    element.addEventListener("pointermove", (event) => this.#handlePointerMove(event));
    element.addEventListener("lostpointercapture", ({ pointerId }) => {
      this.#pointerPositions.delete(pointerId);
    });
    element.addEventListener("dblclick", () => options.onChange(FITTED_VIEWPORT));
  }

  getImageBox() {
    return getImageBox(this.#options.getViewport(), this.#getLayout());
  }

  getVisibleBounds() {
    return getVisibleBounds(this.#options.getViewport(), this.#getLayout());
  }

  /** Return the normalised image point under `event`. @param {MouseEvent} event */
  getImagePoint(event) {
    return normalisePoint(getLocalPosition(this.element, event), this.getImageBox());
  }

  /** @param {Record<"zoomIn" | "zoomOut" | "fit", HTMLElement>} buttons */
  bindButtons({ zoomIn, zoomOut, fit }) {
    zoomIn.onclick = () => this.#applyZoom(BUTTON_ZOOM_FACTOR);
    zoomOut.onclick = () => this.#applyZoom(1 / BUTTON_ZOOM_FACTOR);
    fit.onclick = () => this.#options.onChange(FITTED_VIEWPORT);
  }

  #getLayout() {
    const aspectRatio = this.#options.getAspectRatio();
    return { containerSize: getClientSize(this.element), aspectRatio };
  }

  /** @param {number} factor @param {Point} position */
  #applyZoom(factor, position = [this.element.clientWidth / 2, this.element.clientHeight / 2]) {
    const { getViewport, onChange } = this.#options;
    onChange(zoomViewport(getViewport(), this.#getLayout(), factor, position));
  }

  /** @param {WheelEvent} event */
  #handleWheel(event) {
    event.preventDefault();
    const pixels = event.deltaY * (event.deltaMode ? WHEEL_LINE_PIXELS : 1);
    if (!event.ctrlKey && !event.metaKey && this.#options.onScroll?.(pixels)) return;
    const factor = Math.exp(-pixels * LOG_ZOOM_PER_WHEEL_PIXEL);
    this.#applyZoom(factor, getLocalPosition(this.element, event));
  }

  /** @param {PointerEvent} event */
  #handlePointerMove(event) {
    const start = this.#pointerPositions.get(event.pointerId);
    if (!start) return;
    const end = getLocalPosition(this.element, event);
    const pinchAnchor = this.#pointerPositions.values().find((position) => position !== start);
    this.#pointerPositions.set(event.pointerId, end);
    const { canPan, getViewport, onChange } = this.#options;
    if (pinchAnchor) {
      const factor = (getDistance(end, pinchAnchor) || 1) / (getDistance(start, pinchAnchor) || 1);
      this.#applyZoom(factor, pinchAnchor);
    } else if (canPan()) {
      onChange(panViewport(getViewport(), this.#getLayout(), start, end));
    }
  }
}
