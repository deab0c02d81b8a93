// Pointer events as drags and positions.

import { clampPoint, getDistance, normalisePoint } from "../rendering/geometry.js";

/** @import { Point } from "../types.js" */

/**
 * @typedef {object} Drag
 * @property {PointerEvent} startEvent
 * @property {PointerEvent} event The latest event.
 * @property {number} distance CSS pixels between the two events.
 * @property {boolean} isFinished
 */

/**
 * Call `onDrag` on pointer down, on each move and on pointer up.
 * @param {HTMLElement} element @param {(drag: Drag) => void} onDrag
 */
export function trackDrag(element, onDrag) {
  /** @type {PointerEvent | null} */
  let startEvent = null;
  /** @param {PointerEvent} event */
  function reportDrag(event) {
    if (!startEvent) return;
    const distance = getDistance([startEvent.x, startEvent.y], [event.x, event.y]);
    onDrag({ startEvent, event, distance, isFinished: event.type === "pointerup" });
  }
  element.addEventListener("pointerdown", (event) => {
    element.setPointerCapture(event.pointerId);
    startEvent = event;
    reportDrag(event);
  });
  element.addEventListener("pointermove", reportDrag);
  element.addEventListener("pointerup", reportDrag);
  element.addEventListener("lostpointercapture", () => startEvent = null);
}

/**
 * Call `onHover` with each pointer event over `element`, and with null when the pointer leaves.
 * @param {HTMLElement} element @param {(event: PointerEvent | null) => void} onHover
 * @param {{ persistsAfterTouch?: boolean }} options Whether a lifted finger keeps its position.
 */
export function trackHover(element, onHover, { persistsAfterTouch = false } = {}) {
  element.addEventListener("pointermove", onHover);
  element.addEventListener("pointerdown", onHover);
  element.addEventListener("pointerleave", (event) => {
    if (!persistsAfterTouch || event.pointerType !== "touch") onHover(null);
  });
}

/**
 * Return the event's position in CSS pixels from the element's padding edge.
 * @param {Element} element @param {MouseEvent} event @returns {Point}
 */
export function getLocalPosition(element, { clientX, clientY }) {
  const { left, top } = element.getBoundingClientRect();
  return [clientX - left - element.clientLeft, clientY - top - element.clientTop];
}

/**
 * Return the event's position, normalised and clamped to the element.
 * @param {Element} element @param {MouseEvent} event
 */
export function getNormalisedPosition(element, { clientX, clientY }) {
  return clampPoint(normalisePoint([clientX, clientY], element.getBoundingClientRect()));
}
