// Lists of findings and of HMS's steps, with their probability meters.

import { createElement, createSpan } from "./dom.js";

/** @import { Finding, HmsStep } from "../types.js" */

/** @param {number} probability @param {number} [threshold] */
function createMeter(probability, threshold) {
  const meter = createSpan("meter");
  meter.style.setProperty("--probability", `${probability * 100}%`);
  if (threshold !== undefined) meter.style.setProperty("--threshold", `${threshold * 100}%`);
  return meter;
}

/**
 * Fill `group` with one button for each finding.
 * @param {Element} group @param {Readonly<Record<string, Finding>>} findings
 * @param {(name: string) => void} onSelect @param {Readonly<Record<string, string>>} stageByFinding
 */
export function renderFindings(group, findings, onSelect, stageByFinding = {}) {
  const buttons = Object.entries(findings).map(([name, finding]) => {
    const button = createElement(
      "button",
      { value: name, className: finding.positive ? "positive" : "", onclick: () => onSelect(name) },
      createSpan("name", finding.title, createSpan("percent", finding.percent)),
      createMeter(finding.probability, finding.threshold),
      createSpan("verdict", finding.verdict),
    );
    if (stageByFinding[name]) button.append(createSpan("disease-stage", stageByFinding[name]));
    return button;
  });
  group.replaceChildren(...buttons);
}

/** @param {Element} list @param {readonly HmsStep[]} steps */
export function renderHmsSteps(list, steps) {
  const items = steps.map(({ title, outcome, stages }) => {
    const stageRows = stages.map(([stageTitle, probability, percent]) =>
      createElement(
        "div",
        {},
        createElement("span", {}, stageTitle),
        createMeter(probability),
        createElement("span", {}, percent),
      )
    );
    const heading = createElement("h2", {}, title);
    return createElement("li", {}, heading, createElement("p", {}, outcome), ...stageRows);
  });
  list.replaceChildren(...items);
}
