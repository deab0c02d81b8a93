// The triage advice at the top of a case.

import { watchKeys } from "../store.js";
import { createElement, getElement, queryElement, renderList, setText } from "./dom.js";

export function initAdviceBanner() {
  const banner = queryElement(document, "#advice", HTMLDetailsElement);
  watchKeys((state) => state.case.payload, ["advice"], ({ advice }) => {
    banner.dataset.level = advice.level;
    banner.open = false;
    setText({ "advice-title": advice.title, "advice-first": advice.reasons.join(" ") });
    const eyeLabels = advice.eyes.map((eye) => createElement("span", {}, eye));
    getElement("advice-eyes").replaceChildren(...eyeLabels);
    renderList(getElement("advice-reasons"), advice.reasons);
  });
}
