// Titled tables, for the audit report, the cohort statistics, the comparison and lesion volumes.

import { createElement } from "./dom.js";

/** @import { Table } from "../types.js" */

/** @param {"th" | "td"} cellTag @param {(string | number)[]} cells */
function createRow(cellTag, cells) {
  return createElement("tr", {}, ...cells.map((cell) => createElement(cellTag, {}, String(cell))));
}

/** @param {Table[2]} rows */
export function createTable(rows) {
  if (!rows.length) return createElement("p", {}, "Nothing yet.");
  const bodyRows = rows.map((row) => createRow("td", Object.values(row)));
  return createElement("table", {}, createRow("th", Object.keys(rows[0])), ...bodyRows);
}

/** @param {Element} container @param {readonly Table[]} tables */
export function renderTables(container, tables) {
  container.replaceChildren(...tables.flatMap(([title, note, rows]) => [
    createElement("h3", {}, title),
    createTable(rows),
    createElement("p", { className: "faint" }, note),
  ]));
}
