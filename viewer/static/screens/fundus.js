// The fundus screen: its controls, and the findings of the photographs on screen.

import { initDiagnosisButtons } from "../components/diagnosis_buttons.js";
import {
  getElement,
  getInput,
  queryElement,
  renderList,
  renderSegments,
  setPressed,
  setPressedValue,
  setText,
  setVisibility,
} from "../components/dom.js";
import { renderFindings, renderHmsSteps } from "../components/findings.js";
import { getImageKey, getState, watchKeys } from "../store.js";
import { getMarks } from "../tools/marks.js";
import { initFundusPane } from "./fundus_pane.js";
import { initSlotChart } from "./fundus_slot_chart.js";
import {
  getFundusView,
  getGroupChange,
  getVisiblePhotos,
  groupPhotos,
  selectFundusView,
  updateFundus,
} from "./fundus_state.js";

/** @import { Bounds, FigureOptions, Settings } from "../types.js" */
/** @import { FundusState } from "../store.js" */
/** @import { FundusView } from "./fundus_state.js" */

/** @type {[FundusState["overlay"], string][]} */
const OVERLAY_CHOICES = [
  ["structures", "Structures"],
  ["evidence", "Evidence map"],
  ["grade", "DR stage"],
];
const ANCHORED_SLOTS_NOTE = "The structures are the model’s slots. They were trained towards " +
  "anatomy, and named by their measured overlap with it.";
const UNANCHORED_SLOTS_NOTE =
  "The structures are the model’s slots, learned with no anatomical label.";
const GRADING_NOTE = "Each photograph is staged for diabetic retinopathy by a second model, HMS.";

/** @param {Settings} settings */
export function initFundusScreen(settings) {
  const [viewport] = [0, 1].map((side) => initFundusPane(settings, side));
  viewport.bindButtons({
    zoomIn: getElement("eyes-in"),
    zoomOut: getElement("eyes-out"),
    fit: getElement("eyes-fit"),
  });
  initControls();
  initFindings(settings);
  initSlotChart(settings);
  return {
    getFigureOptions: () => buildFigureOptions(getFundusView(), viewport.getVisibleBounds()),
  };
}

/** @param {FundusView} view @param {Bounds} visibleBounds @returns {FigureOptions} */
function buildFigureOptions(view, visibleBounds) {
  const marks = getVisiblePhotos(view).flatMap((photo, side) =>
    getMarks(getImageKey(view.payload.token, photo)).map((mark) => ({ ...mark, side }))
  );
  return {
    kinds: ["eyes", "slots", "report"],
    view: {
      photos: groupPhotos(view.fundus)[view.groupIndex],
      finding: view.pair ? view.findingName : null,
      side: view.clickedSlot?.side,
      slot: view.clickedSlot?.slot,
      red_free: view.isRedFree,
      window: visibleBounds,
      opacity: view.opacity,
      marks,
    },
  };
}

function initControls() {
  const [overlayGroup, opacitySlider] = [getElement("overlays"), getInput("strength")];
  renderSegments(overlayGroup, OVERLAY_CHOICES, (overlay) => updateFundus({ overlay }));
  opacitySlider.oninput = () => updateFundus({ opacity: opacitySlider.valueAsNumber });
  getElement("red-free").onclick = () => updateFundus({ isRedFree: !getState().fundus.isRedFree });
  // The hover ends before the pointer reaches any button, so a click selects a slot for the figure.
  getElement("eyes").addEventListener("click", () => {
    const { hoveredSlot } = getState().fundus;
    if (hoveredSlot) updateFundus({ clickedSlot: hoveredSlot });
  });

  watchKeys(selectFundusView, ["fundus"], ({ fundus }) => {
    const groups = groupPhotos(fundus);
    renderSegments(
      getElement("spreads"),
      groups.map((
        _,
        index,
      ) => [index, fundus.pair && index === 0 ? "Compared" : `View ${index + 1}`]),
      (groupIndex) => updateFundus(getGroupChange(fundus, groupIndex)),
    );
    setVisibility({ spreads: groups.length > 1 });
  });
  watchKeys(
    selectFundusView,
    ["fundus", "groupIndex", "pair", "overlay", "isRedFree", "opacity"],
    ({ groupIndex, pair, overlay, isRedFree, opacity }) => {
      setPressedValue(getElement("spreads"), groupIndex);
      setPressedValue(overlayGroup, overlay);
      setPressed(getElement("red-free"), isRedFree);
      opacitySlider.valueAsNumber = opacity;
      queryElement(overlayGroup, "[value=evidence]", HTMLElement).hidden = !pair;
    },
  );
}

/** @param {string} findingName */
function showPairFinding(findingName) {
  updateFundus({
    findingName,
    showsNegativeChart: false,
    overlay: "evidence",
    chartKind: "evidence",
  });
}

/** @param {Settings} settings */
function initFindings(settings) {
  const diagnosisGroup = getElement("pair-verdict");
  initDiagnosisButtons(diagnosisGroup, settings, (state) => selectFundusView(state)?.pair?.subject);
  watchKeys(selectFundusView, ["payload", "fundus", "groupIndex", "pair"], (view) => {
    const { payload, fundus, pair } = view;
    const photos = getVisiblePhotos(view);
    renderFindings(getElement("pair-findings"), pair?.findings ?? {}, showPairFinding);
    renderHmsSteps(getElement("grades"), photos.map((photo) => photo.grade));
    renderList(getElement("photo-flags"), [
      ...photos.flatMap(({ eye, flags }) => flags.map((flag) => eye ? `${eye}: ${flag}` : flag)),
      ...(pair ? fundus.pairing : []),
      ...payload.notes,
    ]);
    setText({ "slot-origin": fundus.anchored ? ANCHORED_SLOTS_NOTE : UNANCHORED_SLOTS_NOTE });
  });
  watchKeys(
    selectFundusView,
    ["payload", "fundus", "pair", "finding", "findingName", "overlay"],
    (view) => {
      const { fundus, pair, finding, findingName } = view;
      const showsGrades = view.overlay === "grade";
      setVisibility({
        "pair-findings": pair,
        "pair-verdict": pair,
        "by-slot": pair && !showsGrades,
        "slot-origin": !showsGrades,
        "grades": !pair || showsGrades,
      });
      setPressedValue(getElement("pair-findings"), showsGrades ? null : findingName);
      const sentence = finding?.sentence ?? fundus.pairing.join(" ");
      setText({ "pair-sentence": showsGrades ? GRADING_NOTE : sentence });
    },
  );
}
