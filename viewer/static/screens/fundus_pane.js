// One photograph of the fundus screen: its laterality, its DR stage and its canvas.

import { initDiagnosisButtons } from "../components/diagnosis_buttons.js";
import { cloneElement, getElement, queryElement } from "../components/dom.js";
import { initEyeSelect } from "../components/eye_select.js";
import { initImageStage } from "../components/image_stage.js";
import { createDrawScheduler, drawImageInBox, resetCanvas } from "../rendering/canvas.js";
import { getColouredGrid, getRedFreeImage } from "../rendering/colour_mapping.js";
import { getImage, sampleGrid } from "../rendering/decoding.js";
import { drawSlotLabels, drawSlotRegions } from "../rendering/slot_overlay.js";
import { getImageKey, getState, watchKeys, watchState } from "../store.js";
import { MarkTool } from "../tools/marks.js";
import { trackHover } from "../tools/pointer.js";
import { ViewportController } from "../tools/viewport.js";
import { linkViewport } from "../tools/viewport_geometry.js";
import { correctCase } from "./case_actions.js";
import {
  getFundusView,
  getSlotHighlights,
  getVisiblePhotos,
  groupPhotos,
  selectFundusView,
  setHoveredSlot,
  updateFundus,
} from "./fundus_state.js";

/** @import { Settings, Viewport } from "../types.js" */
/** @import { State } from "../store.js" */

/** @param {State} state @param {number} side */
function selectPaneView(state, side) {
  const view = selectFundusView(state);
  const photo = view && getVisiblePhotos(view)[side];
  if (!view || !photo) return null;
  const { overlay, finding } = view;
  const levelsByOverlay = {
    structures: null,
    evidence: finding?.levels[side],
    grade: photo.grade.levels,
  };
  return {
    ...view,
    photo,
    imageKey: getImageKey(view.payload.token, photo),
    mapLevels: levelsByOverlay[overlay],
    mapTitle: overlay === "grade" ? `Grad-CAM: ${photo.grade.mappedStage}` : finding?.title ?? "",
  };
}

/** @param {HTMLElement} element @param {Settings} settings @param {number} side */
function initPhotoCanvas(element, { palette }, side) {
  const { imageCanvas, overlayCanvas, renderLegend } = initImageStage(element, palette);
  const getView = () => selectPaneView(getState(), side);
  /** Convert between the stored viewport and this side's. @param {Viewport} viewport */
  function convertViewport(viewport) {
    const photos = getVisiblePhotos(getFundusView());
    return linkViewport(viewport, photos[0].eye, photos[side].eye);
  }
  const scheduleDraw = createDrawScheduler(element, drawPhoto);
  const viewport = new ViewportController(element, {
    getViewport: () => convertViewport(getState().fundus.viewport),
    getAspectRatio: () => 1,
    canPan: () => !getState().page.isMarking,
    onChange: (changed) => updateFundus({ viewport: convertViewport(changed) }),
  });
  const markTool = new MarkTool(viewport, () => getView()?.imageKey ?? null, scheduleDraw);

  function drawPhoto() {
    const view = getView();
    if (!view || !element.clientWidth) return;
    const { photo, opacity, mapLevels } = view;
    const box = viewport.getImageBox();
    const image = view.isRedFree ? getRedFreeImage(getImage(photo)) : getImage(photo);
    drawImageInBox(resetCanvas(imageCanvas), image, box);

    const context = resetCanvas(overlayCanvas);
    context.globalAlpha = opacity;
    if (mapLevels) drawImageInBox(context, getColouredGrid(mapLevels, palette), box);
    const slotOverlay = {
      photo,
      opacity,
      slots: view.fundus.slots,
      showsStructures: view.overlay === "structures",
      ...getSlotHighlights(view, side),
    };
    drawSlotRegions(context, slotOverlay, box);
    markTool.drawMarks(context);
    drawSlotLabels(context, slotOverlay, box);
  }

  trackHover(element, (event) => {
    const view = getView();
    const slot = event && view && sampleGrid(view.photo.mask, viewport.getImagePoint(event));
    setHoveredSlot(slot !== null && view?.fundus.slots[slot] ? { side, slot } : null);
  }, { persistsAfterTouch: true });
  watchState((state) => selectPaneView(state, side), ({ mapTitle, mapLevels }) => {
    renderLegend(mapTitle, Boolean(mapLevels));
    // The map's warm colours have too little contrast on an orange fundus.
    imageCanvas.classList.toggle("desaturated", Boolean(mapLevels));
    scheduleDraw();
  });
  return viewport;
}

/**
 * Append the pane of one side to the screen, and return its viewport controller.
 * @param {Settings} settings @param {number} side
 */
export function initFundusPane(settings, side) {
  const pane = cloneElement(queryElement(document, "#eye-pane .pane", HTMLElement));
  getElement("eyes").append(pane);
  const selectPhoto = (/** @type {State} */ state) => selectPaneView(state, side)?.photo ?? null;
  const gradeButton = queryElement(pane, ".grade", HTMLElement);
  gradeButton.onclick = () => updateFundus({ overlay: "grade" });
  initEyeSelect(
    queryElement(pane, "select", HTMLSelectElement),
    queryElement(pane, ".faint", HTMLElement),
    settings.wording,
    selectPhoto,
    (eye) => {
      const { payload: { token }, fundus, groupIndex } = getFundusView();
      const photoIndex = groupPhotos(fundus)[groupIndex][side];
      correctCase("corrections/photo-eye", { token, photoIndex, eye });
    },
  );
  const diagnosisGroup = queryElement(pane, ".diagnoses", HTMLElement);
  initDiagnosisButtons(diagnosisGroup, settings, (state) => selectPhoto(state)?.subject);

  watchState(
    (state) => ({ isHidden: !selectPhoto(state) }),
    ({ isHidden }) => pane.hidden = isHidden,
  );
  watchKeys(selectPhoto, ["grade"], ({ grade }) => {
    gradeButton.textContent = grade.outcome;
    gradeButton.classList.toggle("positive", grade.positive);
  });
  return initPhotoCanvas(queryElement(pane, ".stage", HTMLElement), settings, side);
}
