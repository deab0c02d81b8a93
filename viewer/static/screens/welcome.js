// The welcome screen: the examples, and files that are chosen or dropped anywhere on the page.

import { fetchOrShowError } from "../api/client.js";
import { collectDroppedFiles, findUploadError, takeInputFiles } from "../api/upload.js";
import {
  createElement,
  createSpan,
  getElement,
  getInput,
  setText,
  setVisibility,
} from "../components/dom.js";
import { getState, showScreen, updateState, watchKeys } from "../store.js";
import {
  ANALYSING_MESSAGE,
  closeCase,
  openExample,
  showRefusal,
  uploadCase,
} from "./case_actions.js";
import { proposeGrouping } from "./worklist_actions.js";

/** @import { Example, Limits, Settings, UploadFile } from "../types.js" */

/** @param {Example} example @param {number} index */
function createExampleCard({ title, credit, isDownloaded, thumbnailUrl }, index) {
  const thumbnail = createSpan("thumbnail", isDownloaded ? "" : "↓ Download and keep");
  if (thumbnailUrl) thumbnail.style.backgroundImage = `url(${thumbnailUrl})`;
  return createElement(
    "button",
    { onclick: () => openExample(index) },
    thumbnail,
    createElement("strong", {}, title),
    createSpan("faint", credit),
  );
}

/** @param {Limits} limits */
function initFileInputs(limits) {
  /** @param {UploadFile[]} files */
  function submitFiles(files) {
    const errorMessage = findUploadError(files, limits);
    if (errorMessage) showRefusal(errorMessage);
    else uploadCase(files, { singlePatient: false });
  }

  const [fileInput, directoryInput] = [getInput("files"), getInput("folder")];
  for (const input of [fileInput, directoryInput]) {
    input.onchange = () => submitFiles(takeInputFiles(input));
    // Files may have been chosen before this module loaded.
    if (input.files?.length) submitFiles(takeInputFiles(input));
  }
  getElement("open").onclick = getElement("dropzone").onclick = () => fileInput.click();
  getElement("open-folder").onclick = () => directoryInput.click();
  for (const type of ["dragover", "dragleave", "drop"]) {
    addEventListener(type, (event) => {
      event.preventDefault();
      getElement("lens").classList.toggle("dragging", type === "dragover");
    });
  }
  addEventListener("drop", async ({ dataTransfer }) => {
    const items = [...dataTransfer?.items ?? []].filter((item) => item.kind === "file");
    if (!items.length) return;
    const signal = closeCase(ANALYSING_MESSAGE);
    const files = await collectDroppedFiles(items, limits.maxFileCount);
    if (!signal.aborted) submitFiles(files);
  });
}

/** @param {Settings} settings */
export async function initWelcomeScreen({ features, limits }) {
  setVisibility({ "several-worklist": features.worklist });
  getElement("several-worklist").onclick = () => {
    const upload = getState().welcome.multiPatientUpload;
    if (!upload) return;
    closeCase();
    proposeGrouping(upload.grouping, upload.files);
    showScreen("worklist");
  };
  getElement("several-one").onclick = () => {
    const upload = getState().welcome.multiPatientUpload;
    if (upload) uploadCase(upload.files, { singlePatient: true });
  };
  watchKeys((state) => state.welcome, ["refusal", "multiPatientUpload"], (view) => {
    setText({ refusal: view.refusal });
    setVisibility({ refusal: view.refusal, several: view.multiPatientUpload });
    if (view.refusal) getElement("welcome").scrollTop = 0;
  });
  watchKeys((state) => state.welcome, ["examples"], ({ examples }) => {
    getElement("examples").replaceChildren(...examples.map(createExampleCard));
  });
  initFileInputs(limits);

  const event = await fetchOrShowError("examples/list", null);
  if (event) updateState({ welcome: { examples: event.examples } });
}
