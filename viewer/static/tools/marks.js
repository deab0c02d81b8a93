// The user's arrows and labels, which the store holds for each image and its figure includes.

import { getElement, getInput } from "../components/dom.js";
import { drawLabel, strokePath } from "../rendering/canvas.js";
import { clampPoint, denormalisePoint, getDistance } from "../rendering/geometry.js";
import { getState, updateState, watchKeys } from "../store.js";
import { trackDrag } from "./pointer.js";

/** @import { Box, Mark } from "../types.js" */
/** @import { ViewportController } from "./viewport.js" */

const MIN_ARROW_PIXELS = 6; // A shorter drag adds only the label.
const ARROWHEAD_PIXELS = 11;
const ARROWHEAD_RADIANS = 0.4;
const LABEL_OFFSET_PIXELS = 11;

/** @param {string | null} imageKey */
export function getMarks(imageKey) {
  return (imageKey && getState().annotations.marks[imageKey]) || [];
}

/** @param {string} imageKey @param {readonly Mark[]} marks */
function setMarks(imageKey, marks) {
  updateState({ annotations: { marks: { ...getState().annotations.marks, [imageKey]: marks } } });
}

/** @param {CanvasRenderingContext2D} context @param {Mark} mark @param {Box} box */
function drawMark(context, { start, end, text }, box) {
  const [tail, tip] = [denormalisePoint(start, box), denormalisePoint(end, box)];
  if (!getDistance(tail, tip)) return drawLabel(context, text, tail);
  const shaftAngle = Math.atan2(tail[1] - tip[1], tail[0] - tip[0]);
  const [firstCorner, secondCorner] = [ARROWHEAD_RADIANS, -ARROWHEAD_RADIANS].map((angle) => [
    tip[0] + ARROWHEAD_PIXELS * Math.cos(shaftAngle + angle),
    tip[1] + ARROWHEAD_PIXELS * Math.sin(shaftAngle + angle),
  ]);
  const arrow = new Path2D(`M${tail}L${tip}M${firstCorner}L${tip}L${secondCorner}`);
  strokePath(context, arrow, "#000", 4);
  strokePath(context, arrow, "#fff", 2);
  const labelOffset = tail[1] > tip[1] ? LABEL_OFFSET_PIXELS : -LABEL_OFFSET_PIXELS;
  drawLabel(context, text, [tail[0], tail[1] + labelOffset]);
}

export class MarkTool {
  #viewport;
  #getImageKey;
  /** The mark that is being dragged. @type {Mark | null} */
  #draft = null;

  /**
   * @param {ViewportController} viewport @param {() => string | null} getImageKey
   * @param {() => void} onChange
   */
  constructor(viewport, getImageKey, onChange) {
    this.#viewport = viewport;
    this.#getImageKey = getImageKey;
    trackDrag(viewport.element, ({ startEvent, event, distance, isFinished }) => {
      const imageKey = getImageKey();
      if (!imageKey || !getState().page.isMarking) return;
      const isArrow = distance >= MIN_ARROW_PIXELS;
      const start = clampPoint(viewport.getImagePoint(startEvent));
      const end = isArrow ? clampPoint(viewport.getImagePoint(event)) : start;
      const mark = { start, end, text: getInput("mark-text").value.trim() };
      this.#draft = isFinished ? null : mark;
      if (isFinished && (mark.text || isArrow)) setMarks(imageKey, [...getMarks(imageKey), mark]);
      onChange();
    });
    getElement("clear-marks").addEventListener("click", () => {
      const imageKey = getImageKey();
      if (imageKey && viewport.element.checkVisibility()) setMarks(imageKey, []);
    });
    watchKeys((state) => state.annotations, ["marks"], onChange);
  }

  /** @param {CanvasRenderingContext2D} context */
  drawMarks(context) {
    const box = this.#viewport.getImageBox();
    for (const mark of getMarks(this.#getImageKey())) drawMark(context, mark, box);
    if (this.#draft) drawMark(context, this.#draft, box);
  }
}
