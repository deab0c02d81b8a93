// Collects and validates the files of an upload.

/** @import { Limits, UploadFile } from "../types.js" */

const MEGABYTE = 2 ** 20;

/**
 * Return the input's files, and reset it so that it can choose them again.
 * @param {HTMLInputElement} input
 * @returns {UploadFile[]}
 */
export function takeInputFiles(input) {
  const files = [...input.files ?? []];
  input.value = "";
  return files.map((file) => ({ file, path: file.webkitRelativePath || file.name }));
}

/**
 * Return the dropped files, recursing into directories until there are over `maxFileCount`.
 * @param {DataTransferItem[]} items @param {number} maxFileCount
 */
export async function collectDroppedFiles(items, maxFileCount) {
  /** @type {UploadFile[]} */
  const files = [];

  /** @param {FileSystemEntry} entry */
  async function collectEntry(entry) {
    if (entry.isFile) {
      const fileEntry = /** @type {FileSystemFileEntry} */ (entry);
      const file = await new Promise((resolve, reject) => fileEntry.file(resolve, reject));
      files.push({ file, path: entry.fullPath.slice(1) });
      return;
    }
    const reader = /** @type {FileSystemDirectoryEntry} */ (entry).createReader();
    while (files.length <= maxFileCount) {
      /** @type {FileSystemEntry[]} */
      const children = await new Promise((resolve, reject) => reader.readEntries(resolve, reject));
      if (!children.length) return;
      for (const child of children) await collectEntry(child);
    }
  }

  // The browser invalidates `items` at the first await.
  const sources = items.map((item) => ({ entry: item.webkitGetAsEntry(), file: item.getAsFile() }));
  for (const { entry, file } of sources) {
    if (entry?.isDirectory) await collectEntry(entry);
    else if (file) files.push({ file, path: file.name });
  }
  return files;
}

/**
 * Return why the server would refuse `files`, or null. Checking here avoids a long upload.
 * @param {readonly { file: { size: number }, path: string }[]} files @param {Limits} limits
 */
export function findUploadError(files, { maxFileMegabytes, maxUploadMegabytes, maxFileCount }) {
  if (!files.length) return "There is no file in that.";
  const oversized = files.find(({ file }) => file.size > maxFileMegabytes * MEGABYTE);
  if (oversized) {
    return `${oversized.path}: the file is larger than the limit of ${maxFileMegabytes} MB.`;
  }
  if (files.length > maxFileCount) {
    return `The page takes up to ${maxFileCount} files at once. For many patients, use the worklist.`;
  }
  if (files.reduce((sum, { file }) => sum + file.size, 0) > maxUploadMegabytes * MEGABYTE) {
    return `The page takes up to ${maxUploadMegabytes} MB at once.`;
  }
  return null;
}
