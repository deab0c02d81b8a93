// DOM helpers. Text is always set as text, never parsed as markup.

/** @typedef {readonly [value: string | number, label: string]} Choice */

const OBJECT_URL_LIFETIME_MILLISECONDS = 60_000;

/**
 * Return the first match of `selector` under `root`; throw unless it is an `elementType`.
 * @template {Element} T
 * @param {ParentNode} root @param {string} selector @param {new () => T} elementType
 */
export function queryElement(root, selector, elementType) {
  const element = root.querySelector(selector);
  if (element instanceof elementType) return element;
  throw new TypeError(`Expected ${elementType.name} at selector "${selector}"; found ${element}.`);
}

/** @param {string} id */
export const getElement = (id) => queryElement(document, `#${id}`, HTMLElement);

/** @param {string} id */
export const getButton = (id) => queryElement(document, `#${id}`, HTMLButtonElement);

/** @param {string} id */
export const getInput = (id) => queryElement(document, `#${id}`, HTMLInputElement);

/** @param {string} id */
export const getSelect = (id) => queryElement(document, `#${id}`, HTMLSelectElement);

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag @param {Partial<HTMLElementTagNameMap[Tag]>} properties
 * @param {(Node | string)[]} children @returns {HTMLElementTagNameMap[Tag]}
 */
export function createElement(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

/** @param {string} className @param {(Node | string)[]} children */
export function createSpan(className, ...children) {
  return createElement("span", { className }, ...children);
}

/** @param {HTMLElement} element */
export function cloneElement(element) {
  return /** @type {HTMLElement} */ (element.cloneNode(true));
}

/** Show or hide elements. @param {Record<string, unknown>} visibilityById Truthy to show. */
export function setVisibility(visibilityById) {
  for (const [id, isVisible] of Object.entries(visibilityById)) getElement(id).hidden = !isVisible;
}

/** Set the text of elements. @param {Record<string, string>} textById */
export function setText(textById) {
  for (const [id, text] of Object.entries(textById)) {
    // A screen reader announces a live region again even if its new text is the same.
    if (getElement(id).textContent !== text) getElement(id).textContent = text;
  }
}

/** @param {Element} button @param {boolean} isPressed */
export function setPressed(button, isPressed) {
  button.ariaPressed = String(isPressed);
}

/**
 * Press the button with `value` among the children of `group`, and release the others.
 * @param {Element} group @param {string | number | null} value
 */
export function setPressedValue(group, value) {
  for (const button of group.querySelectorAll("button")) {
    setPressed(button, button.value === String(value));
  }
}

/**
 * Fill `group` with one button for each choice.
 * @template {string | number} Value
 * @param {Element} group @param {readonly (readonly [Value, string])[]} choices
 * @param {(value: Value) => void} onSelect
 */
export function renderSegments(group, choices, onSelect) {
  const buttons = choices.map(([value, label]) =>
    createElement("button", { value: String(value), onclick: () => onSelect(value) }, label)
  );
  group.replaceChildren(...buttons);
}

/** @param {HTMLSelectElement} select @param {readonly Choice[]} choices */
export function renderOptions(select, choices) {
  select.replaceChildren(...choices.map(([value, label]) => new Option(label, String(value))));
}

/** @param {Element} list @param {readonly string[]} lines */
export function renderList(list, lines) {
  list.replaceChildren(...lines.map((line) => createElement("li", {}, line)));
}

/** @param {Event} event @param {string} selector */
export function isEventFrom({ target }, selector) {
  return target instanceof Element && target.matches(selector);
}

/** @param {BlobPart[]} parts @param {string} fileName */
export function downloadFile(parts, fileName) {
  const href = URL.createObjectURL(new Blob(parts));
  createElement("a", { href, download: fileName }).click();
  setTimeout(() => URL.revokeObjectURL(href), OBJECT_URL_LIFETIME_MILLISECONDS);
}
