// Notices about the whole case: what was not analysed, and what the user must confirm.

import { watchState } from "../store.js";
import { createElement, getElement } from "./dom.js";

const PRIVACY_NOTICE = "A file says that a patient’s identity is burned into its pixels. " +
  "Check every picture shown; none is exported until you confirm.";

/** @param {string} className @param {string} text @param {Record<string, () => void>} actions */
function createNotice(className, text, actions = {}) {
  const buttons = Object.entries(actions).map(([label, onclick]) =>
    createElement("button", { onclick }, label)
  );
  return createElement("li", { className }, createElement("span", {}, text), ...buttons);
}

/** @param {typeof import("../screens/case_actions.js").correctCase} correctCase */
export function initNotices(correctCase) {
  watchState((state) => state.case.payload, (payload) => {
    const { token, fundus, notAnalysed, warnings, unconfirmedPixels } = payload;
    const prompts = [];
    if (fundus?.lateralityPrompt) {
      const { message, labelledRightIndex } = fundus.lateralityPrompt;
      /** @param {number} rightPhotoIndex */
      const assignPair = (rightPhotoIndex) =>
        correctCase("corrections/pair", { token, rightPhotoIndex });
      const actions = labelledRightIndex === null ? undefined : {
        "Swap": () => assignPair(1 - labelledRightIndex),
        "Keep as labelled": () => assignPair(labelledRightIndex),
      };
      prompts.push(createNotice("laterality", `${message} Which eye is which?`, actions));
    }
    if (unconfirmedPixels) {
      prompts.push(createNotice("privacy", PRIVACY_NOTICE, {
        "No identity is visible": () => correctCase("corrections/privacy", { token }),
      }));
    }
    getElement("notices").replaceChildren(
      ...prompts,
      ...notAnalysed.map((text) => createNotice("not-analysed", `Not analysed: ${text}`)),
      ...warnings.map((text) => createNotice("warning", text)),
    );
  });
}
