// The caliper: a drag on a B-scan measures a length.

import { drawEndpoint, drawLabel, strokePath } from "../rendering/canvas.js";
import { denormalisePoint } from "../rendering/geometry.js";
import { measureSegment } from "./caliper_geometry.js";
import { trackDrag } from "./pointer.js";

/** @import { Point, Size } from "../types.js" */
/** @import { PixelSpacing } from "./caliper_geometry.js" */
/** @import { ViewportController } from "./viewport.js" */

export class CaliperTool {
  #viewport;
  /** The last drag, in normalised coordinates. @type {{ start: Point, end: Point } | null} */
  #segment = null;

  /**
   * @param {ViewportController} viewport
   * @param {() => boolean} isActive
   * @param {() => void} onChange
   */
  constructor(viewport, isActive, onChange) {
    this.#viewport = viewport;
    trackDrag(viewport.element, ({ startEvent, event }) => {
      if (!isActive()) return;
      const [start, end] = [viewport.getImagePoint(startEvent), viewport.getImagePoint(event)];
      this.#segment = { start, end };
      onChange();
    });
  }

  clearSegment() {
    this.#segment = null;
  }

  /**
   * Draw the segment, and publish its length as the element's `data-length`.
   * @param {CanvasRenderingContext2D} context @param {Size} imageSize @param {PixelSpacing} spacing
   */
  drawSegment(context, imageSize, spacing) {
    const { dataset } = this.#viewport.element;
    dataset.length = "";
    if (!this.#segment) return;
    const measurement = measureSegment(this.#segment.start, this.#segment.end, imageSize, spacing);
    const box = this.#viewport.getImageBox();
    const start = denormalisePoint(measurement.start, box);
    const end = denormalisePoint(measurement.end, box);
    strokePath(context, new Path2D(`M${start}L${end}`), "#fff", 1.5);
    drawEndpoint(context, start);
    drawEndpoint(context, end);
    dataset.length = `${Math.round(measurement.length)} ${measurement.unit}`;
    drawLabel(context, dataset.length, [end[0] + 30, end[1] + 12]);
  }
}
