// Buttons that record a clinician's diagnosis. One is pressed only once the server has logged it.

import { fetchOrShowError } from "../api/client.js";
import { getState, updateState, watchState } from "../store.js";
import { createElement, createSpan, setPressed } from "./dom.js";

/** @import { AuditSubject, Routes, Settings } from "../types.js" */
/** @import { State } from "../store.js" */

/** Each request toggles one diagnosis, so they are sent in order. */
let requestQueue = Promise.resolve();

/** @param {Routes["audit/diagnosis"][0]} request */
function toggleDiagnosis(request) {
  const { token, subjectKey } = request;
  requestQueue = requestQueue.then(async () => {
    const event = await fetchOrShowError("audit/diagnosis", request);
    if (!event) return;
    const { diagnoses } = getState().annotations;
    const caseDiagnoses = { ...diagnoses[token], [subjectKey]: event.diagnoses };
    updateState({ annotations: { diagnoses: { ...diagnoses, [token]: caseDiagnoses } } });
  });
}

/**
 * @param {HTMLElement} group @param {Settings} settings
 * @param {(state: State) => AuditSubject | undefined} selectSubject
 */
export function initDiagnosisButtons(group, { features }, selectSubject) {
  if (!features.audit) return;
  watchState((state) => {
    const [subject, token] = [selectSubject(state), state.case.payload?.token];
    if (!subject || !token) return null;
    return { token, subject, loggedDiagnoses: state.annotations.diagnoses[token]?.[subject.key] };
  }, ({ token, subject, loggedDiagnoses = [] }) => {
    const buttons = subject.choices.map(({ name, short, title }) => {
      const isProposed = subject.diagnoses.includes(name);
      const button = createElement("button", {
        value: name,
        className: isProposed ? "proposed" : "",
        title: isProposed ? `Confirm: ${title}` : `Correct to: ${title}`,
        onclick: () => toggleDiagnosis({ token, subjectKey: subject.key, diagnosis: name }),
      }, short);
      setPressed(button, loggedDiagnoses.includes(name));
      return button;
    });
    const focusedValue = group.querySelector(":focus")?.getAttribute("value");
    const prompt = loggedDiagnoses.length ? "Logged" : "Confirm or correct";
    group.replaceChildren(createSpan("faint", prompt), ...buttons);
    buttons.find((button) => button.value === focusedValue)?.focus();
  });
}
