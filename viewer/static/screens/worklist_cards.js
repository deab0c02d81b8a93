// The worklist's grid of cards. A thumbnail is loaded when its card nears the visible area.

import { createElement, createSpan, getElement, setPressed } from "../components/dom.js";
import { watchKeys } from "../store.js";
import { loadThumbnails, openRow, toggleStar } from "./worklist_actions.js";
import { FILTER_KEYS, listVisibleRows } from "./worklist_filters.js";

/** @import { Limits, WorklistRow } from "../types.js" */

const PRELOAD_MARGIN = "400px";

/** @param {WorklistRow} row */
function listCardDetails(row) {
  const lines = [row.refusal ?? (row.positiveFindings.join(", ") || "Nothing found")];
  if (row.notAnalysedCount) lines.push(`${row.notAnalysedCount} not analysed`);
  if (row.stageIndeterminate) lines.push("AMD stage indeterminate");
  if (row.disagreement) lines.push("Models disagree");
  if (row.truth) lines.push(`Truth: ${row.truth}${row.contradictsTruth ? " · wrong" : ""}`);
  return lines;
}

/** @param {WorklistRow} row @param {number} maxStarCount */
function createCard(row, maxStarCount) {
  const thumbnail = createSpan("thumbnail");
  thumbnail.dataset.index = String(row.index);
  const starButton = createElement("button", {
    className: "star",
    ariaLabel: `Star ${row.name}`,
    onclick: () => toggleStar(row, maxStarCount),
  }, "★");
  const openButton = createElement(
    "button",
    { className: "case", disabled: Boolean(row.refusal), onclick: () => openRow(row) },
    thumbnail,
    createElement("strong", {}, row.name),
    createSpan("advice-title", row.advice),
    ...listCardDetails(row).map((line) => createSpan("faint", line)),
  );
  const element = createElement("div", {}, openButton);
  if (!row.refusal) element.append(starButton);
  element.dataset.level = row.level ?? "routine";
  return { element, thumbnail, starButton };
}

/** Loads the thumbnails of observed elements, one batch at a time. */
class ThumbnailLoader {
  /** @type {Set<Element>} */
  #pendingElements = new Set();
  #isLoading = false;
  #batchSize;
  #observer = new IntersectionObserver((entries) => {
    for (const { target, isIntersecting } of entries) {
      if (isIntersecting) this.#pendingElements.add(target);
      else this.#pendingElements.delete(target);
    }
    this.#loadPending();
  }, { root: getElement("worklist"), rootMargin: PRELOAD_MARGIN });

  /** @param {number} batchSize */
  constructor(batchSize) {
    this.#batchSize = batchSize;
  }

  /** @param {Element} element Its `data-index` is the row's index. */
  observeElement(element) {
    this.#observer.observe(element);
  }

  clearElements() {
    this.#observer.takeRecords();
    this.#observer.disconnect();
    this.#pendingElements.clear();
  }

  async #loadPending() {
    if (this.#isLoading) return;
    this.#isLoading = true;
    while (this.#pendingElements.size) {
      const batch = [...this.#pendingElements].slice(0, this.#batchSize);
      for (const element of batch) {
        this.#pendingElements.delete(element);
        this.#observer.unobserve(element);
      }
      await loadThumbnails(batch.map((element) => Number(element.getAttribute("data-index"))));
    }
    this.#isLoading = false;
  }
}

/** @param {Limits} limits */
export function initWorklistCards({ maxThumbnails, maxFigureCases }) {
  const grid = getElement("cases");
  const thumbnailLoader = new ThumbnailLoader(maxThumbnails);
  /** The DOM of each row, by index. @type {ReturnType<typeof createCard>[]} */
  const cards = [];

  watchKeys((state) => state.worklist, ["token"], () => {
    thumbnailLoader.clearElements();
    cards.length = 0;
  });
  watchKeys((state) => state.worklist, FILTER_KEYS, (worklist) => {
    for (const row of worklist.rows.slice(cards.length)) {
      cards.push(createCard(row, maxFigureCases));
      thumbnailLoader.observeElement(cards[row.index].thumbnail);
    }
    cards.forEach((card, index) => setPressed(card.starButton, worklist.starredViews.has(index)));
    const elements = listVisibleRows(worklist).map((row) => cards[row.index].element);
    // Reinserting the same cards would drop the keyboard focus.
    const currentElements = [...grid.children];
    const isUnchanged = elements.length === currentElements.length &&
      elements.every((element, index) => element === currentElements[index]);
    if (!isUnchanged) grid.replaceChildren(...elements);
  });
  watchKeys((state) => state.worklist, ["thumbnailUrls"], ({ thumbnailUrls }) => {
    cards.forEach(({ thumbnail: { style } }, index) => {
      if (thumbnailUrls[index]) style.backgroundImage ||= `url(${thumbnailUrls[index]})`;
    });
  });
}
