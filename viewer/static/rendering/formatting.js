// Formats numbers and labels for display.

/** @import { AuditSubject } from "../types.js" */

/** @param {number} fraction */
export function formatPercent(fraction) {
  return `${Math.round(fraction * 100)}%`;
}

/**
 * @param {number | null} thickness Null where the segmentation is uncertain.
 * @param {string} unit
 */
export function formatThickness(thickness, unit) {
  return thickness === null ? "unsure" : `${Math.round(thickness)} ${unit}`;
}

/** @param {number} change @param {string} unit */
export function formatChange(change, unit) {
  const rounded = Math.round(change);
  if (!rounded) return `0 ${unit}`;
  return `${rounded < 0 ? "−" : "+"}${Math.abs(rounded)} ${unit}`;
}

/**
 * Return whether the models propose a diagnosis for a scan, photograph or pair.
 * @param {{ subject: AuditSubject }} result
 */
export function hasDiagnosis({ subject }) {
  return subject.choices.length > 0 && subject.diagnoses[0] !== "none";
}

/**
 * Append a dot to `title` if any of `results` has a diagnosis.
 * @param {string} title @param {readonly { subject: AuditSubject }[]} results
 */
export function formatTabTitle(title, results) {
  return results.some(hasDiagnosis) ? `${title} ●` : title;
}
