// The menu that corrects an image's laterality. It shows only what the server has confirmed.

import { getState, watchKeys } from "../store.js";
import { renderOptions } from "./dom.js";

/** @import { Eye, Photo, Scan, Wording } from "../types.js" */
/** @import { State } from "../store.js" */

const VALUE_CHANGING_KEYS = /^(Arrow|Page|Home$|End$|\w$)/;

/**
 * @param {HTMLSelectElement} select @param {HTMLElement} sourceLabel @param {Wording} wording
 * @param {(state: State) => Scan | Photo | null} selectImage
 * @param {(eye: Eye | null) => void} onSelect
 */
export function initEyeSelect(select, sourceLabel, wording, selectImage, onSelect) {
  function renderConfirmedEye() {
    const image = selectImage(getState());
    select.value = image?.eye ?? "unknown";
    sourceLabel.textContent = wording.eye_sources[image?.eyeSource ?? ""] ?? "";
  }
  renderOptions(select, Object.entries(wording.eyes));
  select.classList.add("eye-menu");
  select.onchange = () => {
    const { value } = select;
    renderConfirmedEye();
    onSelect(value === "OD" || value === "OS" ? value : null);
  };
  // On a closed menu these keys would change the eye immediately. Enter opens the menu.
  select.onkeydown = (event) => {
    const isShortcut = event.altKey || event.ctrlKey || event.metaKey;
    if (VALUE_CHANGING_KEYS.test(event.key) && !isShortcut) event.preventDefault();
  };
  watchKeys(selectImage, ["eye", "eyeSource"], renderConfirmedEye);
}
