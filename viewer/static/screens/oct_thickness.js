// The OCT screen's thickness profile, and the form that overrides the pixel spacing.

import { getElement, queryElement, setText, setVisibility } from "../components/dom.js";
import { createPlotter } from "../rendering/chart.js";
import { formatThickness } from "../rendering/formatting.js";
import { watchKeys } from "../store.js";
import { correctCase, getScanRequest } from "./case_actions.js";
import { selectOctView } from "./oct_state.js";

/** @import { Scan, Settings, Wording } from "../types.js" */

const SPACING_AXES = /** @type {const} */ (["axial", "lateral", "slice"]);

/** @param {number | null} spacing */
function formatSpacing(spacing) {
  return spacing ? String(Number(spacing.toFixed(3))) : "";
}

function initSpacingForm() {
  const form = getElement("spacing");
  const inputs = SPACING_AXES.map((axis) => queryElement(form, `[name=${axis}]`, HTMLInputElement));
  form.onsubmit = (event) => {
    event.preventDefault();
    const spacing = inputs.map((input) => input.value ? input.valueAsNumber : null);
    correctCase("corrections/spacing", { ...getScanRequest(), spacing });
  };
  watchKeys(selectOctView, ["scan"], ({ scan: { spacing, fileSpacing, acceptsSliceSpacing } }) => {
    SPACING_AXES.forEach((axis, index) => {
      const input = inputs[index];
      input.value = spacing[axis] === fileSpacing[axis] ? "" : formatSpacing(spacing[axis]);
      input.placeholder = formatSpacing(fileSpacing[axis]);
      input.title = fileSpacing[axis] ? "Leave it empty to use the file’s own" : "";
    });
    queryElement(form, "label:has([name=slice])", HTMLElement).hidden = !acceptsSliceSpacing;
  });
}

/** @param {Scan} scan @param {number} sliceIndex @param {Wording} wording */
function buildProfile({ measurements, size, spacing }, sliceIndex, wording) {
  const { profiles, means, unit, rnfl } = measurements;
  if (rnfl) {
    return {
      title: "RNFL thickness around the disc",
      summary: rnfl.summary,
      trace: { x: rnfl.angles, y: rnfl.values },
      xaxis: { range: [0, 360], tickvals: rnfl.tickAngles, ticktext: rnfl.tickLabels },
    };
  }
  const y = profiles[sliceIndex];
  const width = spacing.lateral ? size[0] * spacing.lateral / 1000 : size[0];
  return {
    title: "Thickness across this slice",
    summary: `Mean ${formatThickness(means[sliceIndex], unit)}, ${wording.retina}.`,
    trace: { x: y.map((_, column) => (column + 0.5) / y.length * width), y },
    xaxis: { range: [0, width], ticksuffix: spacing.lateral ? " mm" : " px" },
  };
}

/** @param {Settings} settings */
export function initThicknessPanel({ wording, charts }) {
  initSpacingForm();
  const plotProfile = createPlotter(getElement("profile"));
  watchKeys(selectOctView, ["scan", "sliceIndex", "isMeasuring"], (view) => {
    const { scan, sliceIndex, isMeasuring } = view;
    // A scan of the disc has no findings, so it always shows its thickness.
    const isVisible = isMeasuring || !scan.primaryFinding;
    setVisibility({ measure: isVisible });
    if (!isVisible) return;
    const { title, summary, trace, xaxis } = buildProfile(scan, sliceIndex, wording);
    setText({
      "profile-title": title,
      "measure-words": isMeasuring ? `${summary} Drag on the scan to measure.` : summary,
    });
    const { layout } = charts.profile;
    plotProfile(charts.profile, [trace], {
      xaxis: { ...layout.xaxis, ...xaxis, hoverformat: ".1f" },
      yaxis: { ...layout.yaxis, ticksuffix: ` ${scan.measurements.unit}` },
    });
  });
}
