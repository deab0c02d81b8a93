// Decodes the images and grids of a payload. The results are cached by the identity of the payload
// object, so a payload is never modified and its decoded data is garbage-collected with it.

/** @import * as Types from "../types.js" */
/** @typedef {Types.Slice | Types.Photo | Types.ScanLocaliser | Types.EnFace} ImageOwner */

/** @type {WeakMap<ImageOwner, HTMLImageElement>} */
const images = new WeakMap();

/** One byte for each cell, in row-major order. @type {WeakMap<Types.EncodedGrid, Uint8Array>} */
const gridValues = new WeakMap();

/** @param {string} base64 */
export function decodeBase64(base64) {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let index = 0; index < text.length; index++) bytes[index] = text.charCodeAt(index);
  return bytes;
}

/** @param {Types.EncodedGrid} grid */
export async function decodeGrid(grid) {
  if (gridValues.has(grid)) return;
  const compressed = new Response(decodeBase64(grid.deflated));
  const stream = compressed.body?.pipeThrough(new DecompressionStream("deflate"));
  gridValues.set(grid, new Uint8Array(await new Response(stream).arrayBuffer()));
}

/** The browser decompresses the pixels when they are first drawn. @param {ImageOwner} owner */
async function loadImage(owner) {
  if (images.has(owner)) return;
  const image = new Image();
  await new Promise((resolve, reject) => {
    image.onload = resolve;
    image.onerror = reject;
    image.src = "imageUrl" in owner ? owner.imageUrl : owner.projection;
  });
  images.set(owner, image);
}

/** @param {Types.Slice} slice */
export function decodeSlice(slice) {
  const sailMaps = Object.values(slice.maps).flatMap((byMethod) => Object.values(byMethod));
  const grids = [...sailMaps, ...Object.values(slice.hms)].map((map) => map.levels);
  if (slice.stageMap) grids.push(slice.stageMap.levels);
  return Promise.all([loadImage(slice), ...[slice.mask, ...grids].map(decodeGrid)]);
}

/** @param {Types.EnFace} enFace */
function decodeEnFace(enFace) {
  const heightMaps = Object.values({ ...enFace.thickness, ...enFace.lesions });
  const grids = [...Object.values(enFace.evidence), ...heightMaps.map((map) => map.levels)];
  return Promise.all([loadImage(enFace), ...grids.map(decodeGrid)]);
}

/** @param {Types.Scan} scan */
function decodeScan({ slices, measurements: { enFace, localiser } }) {
  return Promise.all([
    ...slices.map(decodeSlice),
    localiser && loadImage(localiser),
    enFace && decodeEnFace(enFace),
  ]);
}

/** @param {Types.Fundus} fundus */
function decodeFundus({ photos, pair }) {
  const grids = [
    ...photos.flatMap((photo) => [photo.mask, photo.grade.levels]),
    ...Object.values(pair?.findings ?? {}).flatMap((finding) => finding.levels),
  ];
  return Promise.all([...photos.map(loadImage), ...grids.map(decodeGrid)]);
}

/**
 * Return the case with everything decoded, taking slices that it omits from `previousScans`.
 * @param {Types.CaseResponse} response @param {readonly Types.Scan[]} previousScans
 * @returns {Promise<Types.Case>}
 */
export async function decodeCase(response, previousScans = []) {
  const scans = response.scans.map((scan) => {
    const { key } = scan.subject;
    const slices = scan.slices ?? previousScans.find(({ subject }) => subject.key === key)?.slices;
    if (!slices) throw new Error(`Scan ${key} has no slices, and is not in previousScans.`);
    return { ...scan, slices };
  });
  await Promise.all([...scans.map(decodeScan), response.fundus && decodeFundus(response.fundus)]);
  return { ...response, scans };
}

/** @param {ImageOwner} owner */
export function getImage(owner) {
  const image = images.get(owner);
  if (!image) throw new Error("The image is not loaded; await decodeCase or decodeSlice first.");
  return image;
}

/** @param {Types.EncodedGrid} grid */
export function getGridValues(grid) {
  const values = gridValues.get(grid);
  if (!values) throw new Error("The grid is not decoded; await decodeGrid first.");
  return values;
}

/**
 * Return the value at a normalised point, or null outside the grid.
 * @param {Types.EncodedGrid} grid @param {Types.Point} point
 */
export function sampleGrid(grid, [x, y]) {
  if (!(x >= 0 && x < 1 && y >= 0 && y < 1)) return null;
  const [row, column] = [Math.floor(y * grid.rows), Math.floor(x * grid.columns)];
  return getGridValues(grid)[row * grid.columns + column];
}
