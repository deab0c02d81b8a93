// The dialog that previews a figure and downloads it.

import { fetchEvent, RequestScope, streamEvents } from "../api/client.js";
import { decodeBase64 } from "../rendering/decoding.js";
import { getState, updateState } from "../store.js";
import {
  createElement,
  createSpan,
  downloadFile,
  getButton,
  getElement,
  isEventFrom,
  queryElement,
  renderOptions,
  setText,
} from "./dom.js";

/** @import { FigureKind, FigureOptions, FigureRequest } from "../types.js" */
/** @import { FigureState } from "../store.js" */

/** @type {Record<FigureKind, string>} */
const FIGURE_TITLES = {
  scan: "B-scan panel",
  volume: "Volume panel",
  eyes: "Two-eye panel",
  methods: "Grid by methods and models",
  slots: "Grid by slots",
  report: "One-page report",
};
const MAX_LABEL_LENGTH = 200;

const previewScope = new RequestScope();

const getDialog = () => queryElement(document, "#figure", HTMLDialogElement);
const getForm = () => queryElement(document, "#figure-form", HTMLFormElement);
const getPreviewImage = () => queryElement(document, "#figure-preview img", HTMLImageElement);

/** @param {string} name */
const getFormSelect = (name) => queryElement(getForm(), `[name=${name}]`, HTMLSelectElement);

/** @returns {FigureRequest} */
function buildRequest() {
  const { views, worklistToken } = getState().figure;
  const formData = new FormData(getForm());
  const [kind, width, theme, type, dpi] = ["kind", "width", "theme", "type", "dpi"]
    .map((name) => getFormSelect(name).value);
  const cases = views.map((view, index) => ({
    ...(kind === "report" ? { result: view.result } : view),
    label: String(formData.getAll("label")[index]),
    diagnosis: String(formData.getAll("diagnosis")[index]),
  }));
  return { recipe: { kind, width, theme, type, dpi: Number(dpi), cases }, worklistToken };
}

/** @param {string} message */
function showFigureError(message) {
  setText({ "figure-trouble": message });
  getPreviewImage().hidden = true;
}

async function refreshPreview() {
  const signal = previewScope.renewSignal();
  const event = await fetchEvent("figures/preview", buildRequest(), { signal });
  if (!event) return;
  if (event.kind === "error") return showFigureError(event.message);
  setText({ "figure-trouble": "" });
  Object.assign(getPreviewImage(), { src: event.imageUrl, hidden: false });
}

async function downloadZip() {
  const chunks = [];
  getButton("figure-download").disabled = true;
  for await (const event of streamEvents("figures/zip", buildRequest())) {
    if (event.kind === "zipChunk") chunks.push(decodeBase64(event.base64));
    else if (event.kind === "zipComplete") downloadFile(chunks, event.filename);
    else showFigureError(event.message);
  }
  getButton("figure-download").disabled = false;
}

/** @param {string} name @param {string} label */
function createTextField(name, label) {
  const properties = { name, placeholder: label, ariaLabel: label, maxLength: MAX_LABEL_LENGTH };
  return createElement("input", properties);
}

/**
 * @param {readonly FigureKind[]} kinds The first is selected. @param {FigureState} figure
 * @param {readonly string[]} caseNames One for each view.
 */
export function openFigureDialog(kinds, figure, caseNames) {
  updateState({ figure });
  renderOptions(getFormSelect("kind"), kinds.map((kind) => [kind, FIGURE_TITLES[kind]]));
  const caseFields = caseNames.map((name) =>
    createElement(
      "div",
      {},
      createSpan("faint", name),
      createTextField("label", "Label"),
      createTextField("diagnosis", "Your diagnosis"),
    )
  );
  getElement("figure-cases").replaceChildren(...caseFields);
  getPreviewImage().hidden = true;
  getDialog().showModal();
  refreshPreview();
}

/** @param {() => FigureOptions} getFigureOptions */
export function initFigureDialog(getFigureOptions) {
  getElement("open-figure").onclick = () => {
    const { view, kinds } = getFigureOptions();
    const views = [{ ...view, result: getState().case.payload?.token }];
    openFigureDialog(kinds, { views, worklistToken: null }, [""]);
  };
  getForm().onchange = (event) => {
    if (isEventFrom(event, "[name=kind]") && getFormSelect("kind").value === "report") {
      getFormSelect("type").value = "pdf";
    }
    if (!isEventFrom(event, "[name=type], [name=dpi]")) refreshPreview();
  };
  getForm().onsubmit = (event) => {
    event.preventDefault();
    downloadZip();
  };
  getElement("figure-close").onclick = () => getDialog().close();
}
