// The screen of localiser images that belong to no scan.

import { createElement, getElement } from "../components/dom.js";
import { watchKeys } from "../store.js";

export function initLocaliserScreen() {
  watchKeys((state) => state.case.payload, ["localisers"], ({ localisers }) => {
    const figures = localisers.map(({ imageUrl, caption }) =>
      createElement(
        "figure",
        {},
        createElement("img", { src: imageUrl, alt: "A localiser" }),
        createElement("figcaption", {}, caption),
      )
    );
    getElement("localisers").replaceChildren(...figures);
  });
}
