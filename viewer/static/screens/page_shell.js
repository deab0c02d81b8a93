// What surrounds every screen: the header, the footer, and which screen is visible.

import {
  getElement,
  isEventFrom,
  renderSegments,
  setPressed,
  setPressedValue,
  setText,
  setVisibility,
} from "../components/dom.js";
import {
  getState,
  isCaseScreen,
  showScreen,
  updateState,
  watchKeys,
  watchState,
} from "../store.js";
import { listCaseScreens, returnToCase } from "./case_actions.js";

/** @import { Settings } from "../types.js" */
/** @import { State } from "../store.js" */

const GESTURE_HINT = "Scroll to zoom (in a volume, with Ctrl), hold Space for the bare picture.";

const isCaseVisible = () => isCaseScreen(getState().page.screen);

/** Hide the overlays while Space or a `.hold` button is held. */
function initOverlayToggle() {
  /** @param {boolean} isHidden */
  const setOverlaysHidden = (isHidden) =>
    getElement("lens").classList.toggle("overlays-hidden", isHidden);
  for (const button of document.querySelectorAll(".hold")) {
    button.addEventListener("pointerdown", () => setOverlaysHidden(true));
  }
  for (const type of ["pointerup", "pointercancel", "blur"]) {
    addEventListener(type, () => setOverlaysHidden(false));
  }
  for (const type of /** @type {const} */ (["keydown", "keyup"])) {
    addEventListener(type, (event) => {
      if (event.code !== "Space" || !isCaseVisible()) return;
      if (isEventFrom(event, "input:not([type=range]), dialog *")) return;
      event.preventDefault();
      setOverlaysHidden(type === "keydown");
    });
  }
}

/** @param {State} state */
function selectShellView({ page, case: { payload, caption } }) {
  return { ...page, payload, caption };
}

/** @param {ReturnType<typeof selectShellView>} view */
function renderShell(
  { screen, payload, caption, isMarking, isCorrecting, statusMessage, errorMessage },
) {
  const root = getElement("lens");
  const showsCase = isCaseScreen(screen);
  root.dataset.screen = screen;
  root.classList.toggle("showing-case", showsCase);
  for (const section of root.querySelectorAll("section")) section.hidden = section.id !== screen;
  for (const id of ["reading", "fundus", "localisers", "notices"]) {
    getElement(id).inert = isCorrecting;
  }
  setPressedValue(getElement("screens"), screen);
  setPressed(getElement("open-marks"), isMarking);
  setVisibility({
    "advice": showsCase,
    "marking": isMarking,
    "open-compare": payload && payload.scans.length > 1,
    "browse": payload || screen !== "welcome",
  });
  setText({
    caption: showsCase ? caption : "",
    browse: payload && !showsCase ? "Back to the case" : "Examples",
    busy: statusMessage,
    trouble: errorMessage,
  });
}

/** @param {Settings} settings */
export function initPageShell({ features, wording }) {
  setVisibility({
    "open-audit": features.audit,
    "open-worklist": features.worklist,
    "logout": features.login,
  });
  setText({ disclaimer: wording.disclaimer, hint: `${wording.map_caveat} ${GESTURE_HINT}` });
  getElement("logout").onclick = () => location.assign(new URL("logout", document.baseURI));
  getElement("browse").onclick = () => isCaseVisible() ? showScreen("welcome") : returnToCase();
  getElement("open-marks").onclick = () =>
    updateState({ page: { isMarking: !getState().page.isMarking } });
  initOverlayToggle();

  watchKeys(selectShellView, ["payload"], ({ payload }) => {
    const screens = payload ? listCaseScreens(payload) : [];
    renderSegments(getElement("screens"), screens, showScreen);
    setVisibility({ screens: screens.length > 1 });
  });
  watchState(selectShellView, renderShell);
}
