// The differences between two scans, as pure functions.

import { formatChange, formatPercent, formatThickness } from "../rendering/formatting.js";

/** @import { Scan, Table, Wording } from "../types.js" */

const NOT_AVAILABLE = "–";

/** @param {Scan} first @param {Scan} second @param {Wording} wording @returns {Table} */
export function buildThicknessTable(first, second, wording) {
  // Thicknesses in pixels are comparable only within one scanner, which is not known here.
  const isComparable = Boolean(first.spacing.axial && second.spacing.axial);
  /** @param {string} title @param {number | null} firstValue @param {number | null} secondValue */
  const buildRow = (title, firstValue, secondValue) => ({
    " ": title,
    A: formatThickness(firstValue, first.measurements.unit),
    B: formatThickness(secondValue, second.measurements.unit),
    Change: isComparable && firstValue !== null && secondValue !== null
      ? formatChange(secondValue - firstValue, first.measurements.unit)
      : NOT_AVAILABLE,
  });
  const rows = [buildRow("Mean", first.measurements.mean, second.measurements.mean)];
  const [firstGrid, secondGrid] = [first, second].map((scan) => scan.measurements.enFace?.etdrs);
  if (firstGrid && secondGrid) {
    rows.push(
      buildRow("Central subfield", firstGrid.sectors.retina[0], secondGrid.sectors.retina[0]),
    );
  }
  const caveat = isComparable
    ? "The scans are not aligned, and may cover different retina."
    : "A change needs the spacing of both scans.";
  return ["Thickness", `From the ${wording.retina}. ${caveat}`, rows];
}

/**
 * @param {Scan} first @param {Scan} second @param {string} findingName @param {Wording} wording
 * @returns {Table}
 */
export function buildEvidenceTable(first, second, findingName, wording) {
  const [firstShares, secondShares] = [first, second].map(({ findings }) =>
    findings[findingName]?.positive ? findings[findingName].shares : null
  );
  const names = Object.keys(wording.structures)
    .filter((name) => name in first.areas || name in second.areas);
  const rows = names.map((name) => ({
    " ": wording.structures[name].short,
    A: firstShares ? formatPercent(firstShares[name] ?? 0) : NOT_AVAILABLE,
    B: secondShares ? formatPercent(secondShares[name] ?? 0) : NOT_AVAILABLE,
    Change: firstShares && secondShares
      ? formatChange(100 * ((secondShares[name] ?? 0) - (firstShares[name] ?? 0)), "points")
      : NOT_AVAILABLE,
  }));
  const note = "Only for a scan in which it was found. " +
    "A change in the model’s evidence or probability is not a response to treatment.";
  return ["Share of evidence", note, rows];
}
