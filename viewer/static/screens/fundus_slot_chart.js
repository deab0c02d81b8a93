// The chart beside a bilateral pair: evidence, attention or asymmetry, with one row for each slot.

import {
  getElement,
  renderSegments,
  setPressedValue,
  setText,
  setVisibility,
} from "../components/dom.js";
import { createPlotter, createRowHighlight } from "../rendering/chart.js";
import { formatPercent } from "../rendering/formatting.js";
import { normalisePoint } from "../rendering/geometry.js";
import { getState, watchKeys } from "../store.js";
import { getLocalPosition, trackHover } from "../tools/pointer.js";
import { getFundusView, selectFundusView, setHoveredSlot, updateFundus } from "./fundus_state.js";

/** @import * as Types from "../types.js" */
/** @import { SlotSelection } from "../store.js" */

/**
 * @typedef {object} SlotChartInput
 * @property {Types.Pair} pair
 * @property {Types.PairFinding} finding
 * @property {number} querySide
 * @property {Types.ChartTemplate} template
 * @property {{ y: string[], marker: object }} bars The slots' titles and colours.
 */

/**
 * @typedef {object} SlotChart
 * @property {string} title
 * @property {string} note
 * @property {Types.PlotlyAttributes[]} traces
 * @property {Types.PlotlyAttributes} [layout]
 */

/** @type {[Types.SlotChartKind, string][]} */
const CHART_CHOICES = [
  ["evidence", "Evidence"],
  ["attention", "Attention"],
  ["asymmetry", "Asymmetry"],
];
const MIN_AXIS_LOGITS = 1; // Weaker evidence is not stretched to fill the chart.
const MIN_LABELLED_ATTENTION = 0.005;

/** @type {Record<Types.SlotChartKind, (input: SlotChartInput) => SlotChart>} */
const CHART_BUILDERS = {
  evidence: buildEvidenceChart,
  attention: buildAttentionChart,
  asymmetry: buildAsymmetryChart,
};

/** @param {SlotChartInput} input @returns {SlotChart} */
function buildEvidenceChart({ finding, bars, template: { layout } }) {
  const logits = finding.slots.flat();
  const padding = 0.55 * Math.max(MIN_AXIS_LOGITS, ...logits.map(Math.abs));
  const range = [Math.min(0, ...logits) - padding, Math.max(0, ...logits) + padding];
  return {
    title: finding.title,
    note: "What each structure adds to the finding’s log-odds. Point at one, here or in a " +
      "photograph, to see what it looks at in the other eye.",
    traces: finding.slots.map((x) => ({ ...bars, x })),
    layout: { xaxis: { ...layout.xaxis, range }, xaxis2: { ...layout.xaxis2, range } },
  };
}

/** @param {SlotChartInput} input @returns {SlotChart} */
function buildAttentionChart({ pair, querySide, bars: { y } }) {
  const [rowEye, columnEye] = querySide ? ["OS", "OD"] : ["OD", "OS"];
  const z = pair.attention[querySide];
  const text = z.map((row) =>
    row.map((weight) => weight < MIN_LABELLED_ATTENTION ? "" : Math.round(weight * 100))
  );
  return {
    title: `What ${rowEye} (rows) looks at in ${columnEye}, in %`,
    note: pair.attentionNote,
    traces: [{ x: y, y, z, text }],
  };
}

/** @param {SlotChartInput} input @returns {SlotChart} */
function buildAsymmetryChart({ pair: { asymmetry }, bars }) {
  const text = asymmetry.map((quantile) => quantile < 1 ? formatPercent(quantile) : ">95%");
  return {
    title: "How unlike the two eyes are",
    note:
      "The share of patients without findings whose eyes differ less. It compares the model’s " +
      "features, and is not a cup-to-disc ratio or any other measurement.",
    traces: [{ ...bars, x: asymmetry, text }],
  };
}

/**
 * @param {HTMLElement} element @param {PointerEvent} event @param {Types.Settings["charts"]} charts
 * @returns {SlotSelection | null}
 */
function findSlotAtPointer(element, event, charts) {
  const { chartKind, querySide, fundus: { slots } } = getFundusView();
  const { l: left, r: right, t: top, b: bottom } = charts[chartKind].layout.margin;
  const [width, height] = [element.clientWidth - left - right, element.clientHeight - top - bottom];
  const [x, y] = normalisePoint(getLocalPosition(element, event), { left, top, width, height });
  const [slot, fellowSlot] = [Math.floor(y * slots.length), Math.floor(x * slots.length)];
  if (!slots[slot]) return null;
  if (chartKind !== "attention") return { side: chartKind === "evidence" && x > 0.5 ? 1 : 0, slot };
  return { side: querySide, slot, fellowSlot: slots[fellowSlot] ? fellowSlot : undefined };
}

/** @param {Types.Settings} settings */
export function initSlotChart({ charts }) {
  const element = getElement("slot-chart");
  const plotChart = createPlotter(element);
  trackHover(
    element,
    (event) => setHoveredSlot(event && findSlotAtPointer(element, event, charts)),
  );
  renderSegments(
    getElement("slot-charts"),
    CHART_CHOICES,
    (chartKind) => updateFundus({ chartKind }),
  );
  getElement("reverse").onclick = () =>
    updateFundus({ querySide: 1 - getState().fundus.querySide });
  getElement("show-slots").onclick = () => updateFundus({ showsNegativeChart: true });

  watchKeys(
    selectFundusView,
    ["fundus", "pair", "finding", "chartKind", "querySide", "hoveredSlot", "showsNegativeChart"],
    (
      { fundus: { slots }, pair, finding, chartKind, querySide, hoveredSlot, showsNegativeChart },
    ) => {
      if (!pair || !finding) return;
      const template = charts[chartKind];
      const marker = { color: slots.map((slot) => slot.colour) };
      const bars = { y: slots.map((slot) => slot.title), marker };
      const chart = CHART_BUILDERS[chartKind]({ pair, finding, querySide, template, bars });
      const isCollapsed = chartKind === "evidence" && !finding.positive && !showsNegativeChart;
      setPressedValue(getElement("slot-charts"), chartKind);
      setText({ "slot-title": chart.title, "slot-note": chart.note });
      setVisibility({
        "reverse": chartKind === "attention",
        "slot-chart": !isCollapsed,
        "slot-note": !isCollapsed,
        "show-slots": isCollapsed,
      });
      const shapes = [...template.layout.shapes ?? []];
      if (hoveredSlot) shapes.unshift(createRowHighlight(hoveredSlot.slot));
      plotChart(template, chart.traces, { ...chart.layout, shapes });
    },
  );
}
