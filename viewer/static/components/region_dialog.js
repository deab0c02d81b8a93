// The dialog that shows which region of the source image was analysed, and lets the user redraw it.

import { getPixelBounds } from "../rendering/geometry.js";
import { getNormalisedPosition, trackDrag } from "../tools/pointer.js";
import { getButton, getElement, queryElement } from "./dom.js";

/** @import { Bounds, Scan, Slice } from "../types.js" */

/**
 * @param {() => { scan: Scan, slice: Slice }} getView
 * @param {(region: Bounds) => void} onSubmit Receives the region in pixels of the source image.
 */
export function initRegionDialog(getView, onSubmit) {
  const dialog = queryElement(document, "#region", HTMLDialogElement);
  const imageContainer = queryElement(dialog, ".sheet", HTMLElement);
  const submitButton = getButton("region-read");
  const getImageSize = () => getView().scan.frame.size;

  /** @param {Bounds} region */
  function selectRegion(region) {
    const size = getImageSize();
    const [left, top, right, bottom] = region.map((edge, index) => 100 * edge / size[index % 2]);
    queryElement(dialog, ".outline", HTMLElement).style.inset = `${top}% ${100 - right}% ${
      100 - bottom
    }% ${left}%`;
    submitButton.disabled = false;
    submitButton.onclick = () => onSubmit(region);
  }

  trackDrag(imageContainer, ({ startEvent, event }) => {
    const start = getNormalisedPosition(imageContainer, startEvent);
    selectRegion(
      getPixelBounds(start, getNormalisedPosition(imageContainer, event), getImageSize()),
    );
  });
  getElement("region-whole").onclick = () => selectRegion([0, 0, ...getImageSize()]);
  getElement("show-region").onclick = () => {
    const { scan: { frame }, slice } = getView();
    queryElement(dialog, "img", HTMLImageElement).src = frame.imageUrl ?? slice.imageUrl;
    selectRegion(frame.region);
    submitButton.disabled = true;
    dialog.showModal();
  };
}
