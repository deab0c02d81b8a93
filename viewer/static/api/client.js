// The HTTP client. Every route is a POST whose response is a stream of JSON Lines events.

import { showError } from "../store.js";

/** @import { ApiErrorEvent, Routes, UploadFile } from "../types.js" */
/** @typedef {{ files?: readonly UploadFile[], signal?: AbortSignal }} RequestOptions */

const SESSION_ID = crypto.getRandomValues(new BigUint64Array(3)).join("-").padEnd(32, "0");
const TRUNCATED_MESSAGE = "The answer was cut short. Try again.";
const NETWORK_MESSAGE = "The server could not be reached, or a file could not be read.";

/** @param {string} route @param {RequestInit} options */
function sendRequest(route, options) {
  const url = new URL(`retinalens/api/${route}`, document.baseURI);
  return fetch(url, { method: "POST", headers: { "X-Session-Id": SESSION_ID }, ...options });
}

/**
 * Return a Blob, whose type becomes the Content-Type. An upload is one line of JSON, which lists
 * each file's path and size, followed by the files' bytes.
 * @param {object | null} body @param {RequestOptions["files"]} files
 */
function encodeBody(body, files) {
  if (!files) return body && new Blob([JSON.stringify(body)], { type: "application/json" });
  const header = JSON.stringify({
    ...body,
    files: files.map(({ file, path }) => [path, file.size]),
  });
  const parts = [header, "\n", ...files.map(({ file }) => file)];
  return new Blob(parts, { type: "application/octet-stream" });
}

/**
 * Yield each parsed line, then an error event if the stream is empty or ends inside a line.
 * @param {Response} response @returns {AsyncGenerator<unknown>}
 */
async function* parseJsonLines(response) {
  const reader = response.body?.pipeThrough(new TextDecoderStream()).getReader();
  let partialLine = "";
  let lineCount = 0;
  for (let chunk; (chunk = (await reader?.read())?.value) !== undefined;) {
    const lines = chunk.split("\n");
    lines[0] = partialLine + lines[0];
    partialLine = lines.pop() ?? "";
    lineCount += lines.length;
    for (const line of lines) yield JSON.parse(line);
  }
  if (partialLine || !lineCount) yield { kind: "error", message: TRUNCATED_MESSAGE };
}

/**
 * Yield the response's events. A failed request yields an error event; an aborted one just ends.
 * @template {keyof Routes} Route
 * @param {Route} route @param {Routes[Route][0]} body @param {RequestOptions} options
 * @returns {AsyncGenerator<Routes[Route][1] | ApiErrorEvent>}
 */
export async function* streamEvents(route, body, { files, signal } = {}) {
  try {
    const response = await sendRequest(route, { body: encodeBody(body, files), signal });
    if (!response.ok) {
      const { detail } = await response.json().catch(() => ({}));
      signal?.throwIfAborted();
      yield { kind: "error", message: detail ?? `The server said ${response.status}.` };
      return;
    }
    for await (const event of parseJsonLines(response)) {
      signal?.throwIfAborted();
      yield /** @type {Routes[Route][1] | ApiErrorEvent} */ (event);
    }
  } catch {
    if (!signal?.aborted) yield { kind: "error", message: NETWORK_MESSAGE };
  }
}

/**
 * Return the last event of the response, or null if the request was aborted.
 * @template {keyof Routes} Route
 * @param {Route} route @param {Routes[Route][0]} body @param {RequestOptions} options
 */
export async function fetchEvent(route, body, options = {}) {
  const events = await Array.fromAsync(streamEvents(route, body, options));
  return options.signal?.aborted ? null : events[events.length - 1];
}

/**
 * Like `fetchEvent`, but show an error in the page header and return null for it.
 * @template {keyof Routes} Route
 * @param {Route} route @param {Routes[Route][0]} body @param {RequestOptions} options
 * @returns {Promise<Routes[Route][1] | null>}
 */
export async function fetchOrShowError(route, body, options = {}) {
  const event = await fetchEvent(route, body, options);
  if (event?.kind !== "error") return event;
  showError(event.message);
  return null;
}

/** Tell the server to release this page's cases. */
export function closeSession() {
  sendRequest("session/close", { keepalive: true });
}

/** Cancels the previous request of a series when the next one starts. */
export class RequestScope {
  #controller = new AbortController();

  get signal() {
    return this.#controller.signal;
  }

  /** Abort the current signal and return a new one. */
  renewSignal() {
    this.#controller.abort();
    this.#controller = new AbortController();
    return this.signal;
  }
}
