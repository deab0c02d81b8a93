// Selectors and transitions of the fundus screen's state. A "side" is a pane's index, 0 or 1.

import { getState, updateState } from "../store.js";
import { FITTED_VIEWPORT } from "../tools/viewport_geometry.js";

/** @import { Fundus } from "../types.js" */
/** @import { FundusState, SlotSelection, State } from "../store.js" */
/** @typedef {NonNullable<ReturnType<typeof selectFundusView>>} FundusView */

/**
 * Return the photographs' indices in groups of up to two. Any bilateral pair is the first group.
 * @param {{ photos: readonly unknown[], pair: { photoIndices: readonly number[] } | null }} fundus
 */
export function groupPhotos({ photos, pair }) {
  const unpairedIndices = [...photos.keys()].filter((index) => !pair?.photoIndices.includes(index));
  const groups = pair ? [pair.photoIndices] : [];
  while (unpairedIndices.length) groups.push(unpairedIndices.splice(0, 2));
  return groups;
}

/**
 * Resolve the state against the open case; null if that has no photograph. `pair` is null unless
 * the bilateral pair is the group on screen.
 * @param {State} state
 */
export function selectFundusView({ case: { payload }, fundus: fundusState }) {
  if (!payload?.fundus) return null;
  const { fundus } = payload;
  const pair = fundusState.groupIndex === 0 ? fundus.pair : null;
  const finding = pair?.findings[fundusState.findingName ?? ""] ?? null;
  return { ...fundusState, payload, fundus, pair, finding };
}

/** Return the current view, for the handlers of controls that are shown only with a photograph. */
export function getFundusView() {
  const view = selectFundusView(getState());
  if (!view) throw new Error("Expected an open case with a photograph.");
  return view;
}

/**
 * Return the photographs on screen, by side.
 * @param {{ fundus: Fundus, groupIndex: number }} view
 */
export function getVisiblePhotos({ fundus, groupIndex }) {
  return groupPhotos(fundus)[groupIndex].map((index) => fundus.photos[index]);
}

/** @param {Partial<FundusState>} change */
export function updateFundus(change) {
  updateState({ fundus: change });
}

/** @param {Fundus} fundus @param {number} groupIndex @returns {Partial<FundusState>} */
export function getGroupChange({ pair }, groupIndex) {
  return {
    groupIndex,
    findingName: pair?.primaryFinding ?? null,
    showsNegativeChart: false,
    overlay: "structures",
    hoveredSlot: null,
    clickedSlot: null,
    viewport: FITTED_VIEWPORT,
  };
}

/** @param {SlotSelection | null} hoveredSlot */
export function setHoveredSlot(hoveredSlot) {
  const { fundus } = getState();
  if (JSON.stringify(hoveredSlot) === JSON.stringify(fundus.hoveredSlot)) return;
  updateFundus({ hoveredSlot, querySide: hoveredSlot?.side ?? fundus.querySide });
}

/**
 * Return each slot's brightness on `side`: the hovered slot, or its attention in the fellow eye.
 * @param {Pick<FundusView, "hoveredSlot" | "fundus" | "pair">} view @param {number} side
 */
export function getSlotHighlights({ hoveredSlot, fundus, pair }, side) {
  if (!hoveredSlot) return { highlights: null, isAttention: false };
  const slot = side === hoveredSlot.side ? hoveredSlot.slot : hoveredSlot.fellowSlot;
  if (slot !== undefined) {
    return {
      highlights: fundus.slots.map((_, index) => index === slot ? 1 : 0),
      isAttention: false,
    };
  }
  const highlights = pair?.attention[hoveredSlot.side][hoveredSlot.slot] ?? null;
  return { highlights, isAttention: true };
}
