import assert from "node:assert/strict";
import { findUploadError } from "../../viewer/static/api/upload.js";

const LIMITS = {
  maxFileMegabytes: 2,
  maxUploadMegabytes: 4,
  maxFileCount: 3,
  maxFigureCases: 12,
  maxThumbnails: 64,
};

/** @param {number[]} fileMegabytes */
function findErrorForSizes(...fileMegabytes) {
  const files = fileMegabytes.map((megabytes, index) => ({
    file: { size: megabytes * 2 ** 20 },
    path: `${index}.png`,
  }));
  return findUploadError(files, LIMITS);
}

Deno.test("an upload exactly at every limit is accepted", () => {
  assert.equal(findErrorForSizes(2, 1, 1), null);
});

Deno.test("a refusal names the limit that is exceeded", () => {
  assert.equal(findErrorForSizes(), "There is no file in that.");
  assert.equal(findErrorForSizes(1, 2.5), "1.png: the file is larger than the limit of 2 MB.");
  assert.match(findErrorForSizes(1, 1, 1, 1) ?? "", /up to 3 files/);
  assert.equal(findErrorForSizes(2, 2, 1), "The page takes up to 4 MB at once.");
});
