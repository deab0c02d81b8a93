// The OCT screen's explanations: the choice of map, its bars by layer, and its perturbation curves.

import { fetchOrShowError } from "../api/client.js";
import {
  getButton,
  getElement,
  getSelect,
  renderOptions,
  renderSegments,
  setPressedValue,
  setText,
  setVisibility,
} from "../components/dom.js";
import { createPlotter, createRowHighlight } from "../rendering/chart.js";
import { decodeGrid } from "../rendering/decoding.js";
import { formatPercent } from "../rendering/formatting.js";
import { getBinIndex } from "../rendering/geometry.js";
import { getMapKey, getState, updateState, watchKeys, watchState } from "../store.js";
import { getNormalisedPosition, trackHover } from "../tools/pointer.js";
import { getScanRequest } from "./case_actions.js";
import { getOctView, selectOctView, updateOct } from "./oct_state.js";

/** @import { PerturbationCurve, Settings, Wording } from "../types.js" */

const MIN_LABELLED_SHARE = 0.005;

/** @param {string} method A built-in method, or `<cam>|<target layer>`. @param {Wording} wording */
export function formatMethod(method, wording) {
  return wording.methods[method] ?? method.replace("|", " on the ");
}

/**
 * Request an explanation of the current slice and finding, disabling `button` meanwhile.
 * `isCurrent` tells whether that slice and finding are still shown when the response arrives.
 * @template {"explanations/map" | "explanations/curves"} Route
 * @param {Route} route @param {string} method @param {HTMLButtonElement} button
 */
async function fetchExplanation(route, method, button) {
  const { sliceIndex, imageKey, findingName } = getOctView();
  const request = { ...getScanRequest(), sliceIndex, finding: findingName ?? "", method };
  button.disabled = true;
  const event = await fetchOrShowError(route, request);
  button.disabled = false;
  function isCurrent() {
    const view = selectOctView(getState());
    return view?.imageKey === imageKey && view.findingName === findingName;
  }
  return { event, mapKey: getMapKey(imageKey, findingName, method), isCurrent };
}

/** @param {string} method */
async function loadMap(method) {
  const { event, mapKey, isCurrent } = await fetchExplanation(
    "explanations/map",
    method,
    getButton("run-cam"),
  );
  if (!event) return;
  await decodeGrid(event.map.levels);
  updateState({
    case: { maps: { ...getState().case.maps, [mapKey]: event.map } },
    oct: isCurrent() ? { method } : {},
  });
}

async function loadCurves() {
  const { event, mapKey, isCurrent } = await fetchExplanation(
    "explanations/curves",
    getOctView().method,
    getButton("run-curves"),
  );
  if (!event) return;
  updateState({ case: { curves: { ...getState().case.curves, [mapKey]: event.curves } } });
  if (isCurrent()) getElement("curves-note").scrollIntoView({ block: "nearest" });
}

/** @param {readonly PerturbationCurve[]} curves */
function formatCurveAreas(curves) {
  const [deletion, insertion, randomDeletion, randomInsertion] = curves
    .map((curve) => curve.area.toFixed(2));
  return `Area under deletion ${deletion} (random ${randomDeletion}; lower is better), ` +
    `under insertion ${insertion} (random ${randomInsertion}; higher is better). ` +
    "The control is a smooth random map. A model that segments lesions was partly trained for " +
    "both measures, which then are no independent test.";
}

/** @param {Settings} settings */
function initLayerBars({ wording, charts }) {
  const element = getElement("bars");
  const plotBars = createPlotter(element);
  // The whole row is the hover target, because a bar of 0% has no area.
  trackHover(element, (event) => {
    const rows = Object.keys(selectOctView(getState())?.scan.areas ?? {});
    const chartStructure = event &&
      rows[getBinIndex(getNormalisedPosition(element, event)[1], rows.length)];
    updateOct({ chartStructure });
  });
  getElement("show-bars").onclick = () => updateOct({ showsNegativeBars: true });

  watchKeys(selectOctView, ["scan", "finding", "method", "showsNegativeBars"], (view) => {
    const { scan, finding, method, showsNegativeBars } = view;
    const volumeScope = method === "evidence" ? ", all slices" : ", this slice";
    const scope = scan.slices.length > 1 ? volumeScope : "";
    setText({ "bars-title": `${formatMethod(method, wording)} by layer and lesion${scope}` });
    getElement("by-layer").style.setProperty("--row-count", `${Object.keys(scan.areas).length}`);
    getElement("by-layer").classList.toggle("collapsed", !finding?.positive && !showsNegativeBars);
  });
  watchState((state) => {
    const view = selectOctView(state);
    const shares = (view?.method === "evidence" ? view.finding : view?.map)?.shares;
    if (!view || !shares) return null;
    return {
      shares,
      areas: view.scan.areas,
      hoveredStructure: view.canvasStructure ?? view.chartStructure,
    };
  }, ({ shares, areas, hoveredStructure }) => {
    const rows = Object.keys(areas);
    const rowIndex = rows.indexOf(hoveredStructure ?? "");
    const y = rows.map((name) => wording.structures[name].short);
    const marker = { color: rows.map((name) => wording.structures[name].colour) };
    const x = rows.map((name) => shares[name] ?? 0);
    const text = x.map((share) => share < MIN_LABELLED_SHARE ? " " : formatPercent(share));
    const traces = [{ y, x, text, marker }, { y, x: Object.values(areas) }];
    plotBars(charts.bars, traces, {
      shapes: rowIndex < 0 ? [] : [createRowHighlight(rowIndex)],
      yaxis: { ...charts.bars.layout.yaxis, range: [rows.length - 0.5, -0.5] },
    });
  });
}

/** @param {Settings} settings */
export function initExplanationPanel(settings) {
  const [camSelect, targetSelect] = [getSelect("cam"), getSelect("target")];
  renderOptions(camSelect, settings.camMethods.map((method) => [method, method]));
  renderOptions(targetSelect, settings.camTargets.map((target) => [target, `on the ${target}`]));
  renderSegments(getElement("methods"), Object.entries(settings.wording.methods), (method) => {
    // A volume's payload has only the evidence maps.
    if (getOctView().findMap(method)) updateOct({ method });
    else loadMap(method);
  });
  getElement("run-cam").onclick = () => loadMap(`${camSelect.value}|${targetSelect.value}`);
  getElement("run-curves").onclick = loadCurves;
  initLayerBars(settings);

  const plotCurves = createPlotter(getElement("curves"));
  watchKeys(selectOctView, ["method", "curves"], ({ method, curves }) => {
    setPressedValue(getElement("methods"), method);
    setVisibility({ curves });
    setText({ "curves-note": curves ? formatCurveAreas(curves) : "" });
    if (curves) plotCurves(settings.charts.curves, curves.map(({ x, y }) => ({ x, y })));
  });
}
