// The worklist screen: its forms and filters, the cohort statistics, and the starred cases.

import { fetchOrShowError, RequestScope } from "../api/client.js";
import {
  createElement,
  getButton,
  getElement,
  getInput,
  getSelect,
  isEventFrom,
  renderOptions,
  setPressed,
  setText,
  setVisibility,
} from "../components/dom.js";
import { openFigureDialog } from "../components/figure_dialog.js";
import { renderTables } from "../components/tables.js";
import { decodeCase } from "../rendering/decoding.js";
import { getState, showError, showScreen, watchKeys, watchState } from "../store.js";
import { openComparison } from "./comparison.js";
import {
  fetchRowCase,
  openAdjacentRow,
  openWorklist,
  stopWorklist,
  toggleStar,
  updateWorklist,
} from "./worklist_actions.js";
import { initWorklistCards } from "./worklist_cards.js";
import {
  FILTER_KEYS,
  listFilterValues,
  listVisibleRows,
  REVIEW_FILTERS,
  SORT_ORDERS,
} from "./worklist_filters.js";

/** @import { FigureOptions, Settings, Wording } from "../types.js" */
/** @import { Choice } from "../components/dom.js" */
/** @import { State } from "../store.js" */

/** @type {Partial<Record<string, string>>} */
const BUTTON_ID_BY_KEY = { j: "next", k: "previous", s: "star" };

const FILTER_SELECTS = /** @type {const} */ ([
  ["only-advice", "adviceFilter"],
  ["only-finding", "findingFilter"],
  ["only-doubt", "reviewFilter"],
  ["order", "sortOrder"],
]);

/** @param {State} state */
const selectWorklist = (state) => state.worklist;

/** @param {string[]} values @returns {Choice[]} */
const toChoices = (values) => values.map((value) => [value, value]);

/** @param {Settings} settings @param {() => FigureOptions} getFigureOptions */
export function initWorklistScreen({ limits, wording }, getFigureOptions) {
  getElement("open-worklist").onclick = () => showScreen("worklist");
  initForms();
  initFilters();
  initCohort();
  initWorklistCards(limits);
  initCaseNavigation(limits.maxFigureCases, getFigureOptions);
  getElement("grid-starred").onclick = exportStarredCases;
  getElement("compare-starred").onclick = () => compareStarredCases(wording);
}

function initForms() {
  const groupingForm = getElement("grouping");
  getElement("worklist-form").onsubmit = (event) => {
    event.preventDefault();
    openWorklist(getInput("worklist-path").value, null);
  };
  groupingForm.onsubmit = (event) => {
    event.preventDefault();
    const inputs = [...groupingForm.querySelectorAll("input")];
    openWorklist(
      getInput("worklist-path").value,
      inputs.map(({ ariaLabel, value }) => [ariaLabel ?? "", value]),
    );
  };
  getElement("worklist-stop").onclick = stopWorklist;

  watchKeys(selectWorklist, ["proposedGrouping"], ({ proposedGrouping }) => {
    groupingForm.hidden = !proposedGrouping;
    const labels = (proposedGrouping ?? []).map(([entry, value]) => {
      const input = createElement("input", { value, ariaLabel: entry });
      return createElement("label", {}, createElement("span", {}, entry), input);
    });
    getElement("grouping-rows").replaceChildren(...labels);
  });
  watchKeys(selectWorklist, ["token", "rows", "total", "note"], ({ token, rows, total, note }) => {
    const isLoading = rows.length < total;
    setText({ "worklist-note": isLoading ? `Read ${rows.length} of ${total} cases…` : note });
    setVisibility({ "worklist-stop": isLoading, "worklist-tools": token });
  });
}

function initFilters() {
  renderOptions(getSelect("only-doubt"), toChoices(Object.keys(REVIEW_FILTERS)));
  renderOptions(getSelect("order"), toChoices(Object.keys(SORT_ORDERS)));
  for (const [id, key] of FILTER_SELECTS) {
    getSelect(id).onchange = () => updateWorklist({ [key]: getSelect(id).value });
  }
  watchKeys(selectWorklist, ["rows"], ({ rows }) => {
    const { adviceTitles, findings } = listFilterValues(rows);
    renderOptions(getSelect("only-advice"), [["", "Any advice"], ...toChoices(adviceTitles)]);
    renderOptions(getSelect("only-finding"), [["", "Any finding"], ...toChoices(findings)]);
  });
  watchKeys(selectWorklist, FILTER_KEYS, (worklist) => {
    for (const [id, key] of FILTER_SELECTS) getSelect(id).value = worklist[key];
    const starCount = worklist.starredViews.size;
    const visibleCount = listVisibleRows(worklist).length;
    setText({
      "worklist-count": `${visibleCount} of ${worklist.rows.length} cases, ${starCount} starred`,
    });
    getButton("grid-starred").disabled = !starCount;
    getButton("compare-starred").disabled = starCount !== 2;
  });
}

function initCohort() {
  const cohortScope = new RequestScope();
  getElement("show-cohort").onclick = () =>
    updateWorklist({ showsCohort: !getState().worklist.showsCohort });
  watchKeys(selectWorklist, [...FILTER_KEYS, "token", "showsCohort"], async (worklist) => {
    const { token: worklistToken, showsCohort } = worklist;
    const signal = cohortScope.renewSignal();
    setPressed(getElement("show-cohort"), showsCohort);
    setVisibility({ cohort: showsCohort });
    if (!worklistToken) return renderTables(getElement("cohort"), []);
    if (!showsCohort) return;
    const indices = listVisibleRows(worklist).map((row) => row.index);
    const event = await fetchOrShowError("worklist/cohort", { worklistToken, indices }, { signal });
    if (event) renderTables(getElement("cohort"), event.tables);
  });
}

/** @param {number} maxStarCount @param {() => FigureOptions} getFigureOptions */
function initCaseNavigation(maxStarCount, getFigureOptions) {
  getElement("previous").onclick = () => openAdjacentRow(-1);
  getElement("next").onclick = () => openAdjacentRow(1);
  getElement("star").onclick = () => {
    const { worklist: { requestedRow }, case: { worklistRow } } = getState();
    // While `requestedRow` is loading, the view on screen is another patient's.
    const view = requestedRow === worklistRow ? getFigureOptions().view : {};
    if (requestedRow) toggleStar(requestedRow, maxStarCount, view);
  };
  addEventListener("keydown", (event) => {
    const buttonId = BUTTON_ID_BY_KEY[event.key];
    if (!buttonId || event.ctrlKey || event.metaKey) return;
    if (isEventFrom(event, "input:not([type=range]), select:not(.eye-menu), dialog *")) return;
    if (getElement(buttonId).checkVisibility()) getElement(buttonId).click();
  });
  watchState(({ case: { worklistRow }, worklist: { requestedRow, starredViews } }) => ({
    isWorklistCase: Boolean(worklistRow),
    isStarred: Boolean(requestedRow && starredViews.has(requestedRow.index)),
  }), ({ isWorklistCase, isStarred }) => {
    setVisibility({ stepping: isWorklistCase });
    setPressed(getElement("star"), isStarred);
  });
}

function listStarredRows() {
  const { rows, starredViews } = getState().worklist;
  return rows.filter((row) => starredViews.has(row.index));
}

function exportStarredCases() {
  const { token: worklistToken, starredViews } = getState().worklist;
  const rows = listStarredRows();
  const views = rows.map(({ index }) => ({ ...starredViews.get(index), result: String(index) }));
  openFigureDialog(
    rows.every((row) => row.scanCount) ? ["methods", "slots"] : ["slots", "methods"],
    { views, worklistToken },
    rows.map((row) => row.name),
  );
}

/** @param {Wording} wording */
async function compareStarredCases(wording) {
  const rows = listStarredRows();
  const cases = [];
  for (const [index, event] of (await Promise.all(rows.map(fetchRowCase))).entries()) {
    if (!event) return;
    if (event.kind === "error") return showError(event.message);
    if (!event.scans.length) return showError("Side by side needs a scan in each case.");
    cases.push({ payload: await decodeCase(event), caption: rows[index].name });
  }
  openComparison(cases, wording);
}
