// JSDoc types of the server's payloads and routes, which viewer/server defines.
// Payloads are deeply read-only: what the user adds to a case goes into the store.

/**
 * @template T
 * @typedef {{ readonly [Key in keyof T]: Immutable<T[Key]> }} Immutable
 */

// Geometry. Points and bounds in a payload are normalised unless a comment gives their unit.

/** @typedef {readonly [x: number, y: number]} Point */
/** @typedef {readonly [width: number, height: number]} Size */
/** @typedef {readonly [left: number, top: number, right: number, bottom: number]} Bounds */
/** @typedef {Readonly<{ left: number, top: number, width: number, height: number }>} Box */
/** @typedef {Readonly<{ zoom: number, centre: Point }>} Viewport */

// Settings

/** @typedef {Immutable<number[][]>} Palette One `[red, green, blue, alpha]` for each level. */
/** @typedef {Readonly<Record<string, unknown>>} PlotlyAttributes */

/**
 * @typedef {Immutable<{
 *   data: { y?: unknown[] }[],
 *   layout: {
 *     margin: { l: number, r: number, t: number, b: number },
 *     xaxis?: object, xaxis2?: object, yaxis?: object, shapes?: object[],
 *   },
 * }>} ChartTemplate A Plotly figure without its data values.
 */

/**
 * @typedef {Immutable<{
 *   structures: Record<string, { short: string, title: string, colour: string }>,
 *   lesions: Record<string, { short: string, title: string }>, bruch: { colour: string },
 *   methods: Record<string, string>,
 *   eyes: Record<Eye | "unknown", string>,
 *   eye_sources: Record<string, string>,
 *   retina: string, map_caveat: string, disclaimer: string,
 * }>} Wording
 */

/**
 * @typedef {Readonly<{
 *   maxFileMegabytes: number, maxUploadMegabytes: number, maxFileCount: number,
 *   maxFigureCases: number, maxThumbnails: number,
 * }>} Limits
 */

/** @typedef {"evidence" | "attention" | "asymmetry"} SlotChartKind */

/**
 * @typedef {Immutable<{
 *   wording: Wording, limits: Limits, palette: Palette, thicknessPalette: Palette,
 *   lesionPalette: Palette, structures: string[], innerBoundaries: string[],
 *   etdrsRadii: number[], camMethods: string[], camTargets: string[],
 *   charts: Record<"bars" | "curves" | "profile" | SlotChartKind, ChartTemplate>,
 *   features: { audit: boolean, worklist: boolean, login: boolean },
 * }>} Settings
 */

// Shared by scans and photographs

/** @typedef {"OD" | "OS"} Eye */
/** @typedef {Readonly<{ rows: number, columns: number, deflated: string }>} EncodedGrid */

/**
 * @typedef {Readonly<{
 *   title: string, sentence: string, probability: number, percent: string, threshold: number,
 *   positive: boolean, verdict: string,
 * }>} Finding
 */

/**
 * @typedef {Immutable<{
 *   key: string, diagnoses: string[], choices: { name: string, short: string, title: string }[],
 * }>} AuditSubject A scan, photograph or pair that a clinician can diagnose.
 */

/**
 * @typedef {Immutable<{
 *   title: string, outcome: string,
 *   stages: [title: string, probability: number, percent: string][],
 * }>} HmsStep
 */

// OCT scans

/** @typedef {Readonly<Record<"axial" | "lateral" | "slice", number | null>>} Spacing In µm. */
/** @typedef {Readonly<Partial<Record<string, number>>>} Shares By structure; 0 if missing. */
/** @typedef {Immutable<{ levels: EncodedGrid, shares: Shares }>} RelevanceMap */
/** @typedef {Immutable<{ levels: EncodedGrid, low: number, high: number }>} HeightMap */
/** @typedef {Immutable<{ x: number[], y: number[], area: number }>} PerturbationCurve */

/**
 * @typedef {Finding & Immutable<{
 *   short: string, sliceProbabilities: number[], slicePercents: string[], peakSliceIndex: number,
 * }>} ScanFinding
 */

/**
 * @typedef {Immutable<{
 *   imageUrl: string, mask: EncodedGrid,
 *   strokes: { name: string, confident: boolean, points: Point[] }[],
 *   uncertainRanges: [start: number, stop: number][],
 *   maps: Record<string, Record<string, RelevanceMap>>,
 *   hms: Record<string, { levels: EncodedGrid }>,
 *   stageMap: { levels: EncodedGrid, title: string } | null,
 * }>} Slice `maps` is indexed by finding, then by method. `mask` indexes `Settings.structures`.
 */

/**
 * @typedef {Immutable<{
 *   structure: string, size: string, columnRange: [start: number, stop: number],
 *   anchor: Point, clearY: number, isAbove: boolean,
 * }>} LesionLabel
 */

/**
 * @typedef {Immutable<{
 *   summary: string, volumes: Record<string, string>[], labels: LesionLabel[][],
 * }>} ScanLesions `labels` is indexed by slice.
 */

/**
 * @typedef {Immutable<{
 *   angles: number[], values: (number | null)[], tickAngles: number[], tickLabels: string[],
 *   summary: string,
 * }>} RnflProfile
 */

/**
 * @typedef {Immutable<{
 *   fovea: Point, note: string, extent: Size, fluid: number,
 *   sectors: Record<string, (number | null)[]>,
 * }>} EtdrsGrid `extent` and `sectors` are in µm, and `fluid` is in nL.
 */

/**
 * @typedef {Immutable<{
 *   axes: [Point, Point], sides: string[], projection: string, etdrs: EtdrsGrid | null,
 *   evidence: Record<string, EncodedGrid>,
 *   thickness: Record<string, HeightMap>, lesions: Record<string, HeightMap>,
 * }>} EnFace
 */

/**
 * @typedef {Immutable<{
 *   imageUrl: string, lines: [x0: number, y0: number, x1: number, y1: number][] | null,
 * }>} ScanLocaliser
 */

/**
 * @typedef {Immutable<{
 *   eye: Eye | null, eyeSource: string | null, pattern: string, size: Size,
 *   spacing: Spacing, fileSpacing: Spacing, acceptsSliceSpacing: boolean,
 *   frame: { imageUrl: string | null, size: Size, region: Bounds },
 *   slices: Slice[],
 *   measurements: {
 *     unit: string, profiles: (number | null)[][], means: (number | null)[], mean: number | null,
 *     localiser: ScanLocaliser | null, enFace: EnFace | null, lesions: ScanLesions | null,
 *     rnfl: RnflProfile | null,
 *   },
 *   areas: Shares, flags: string[], aggregationRule: string, subject: AuditSubject,
 *   findings: Record<string, ScanFinding & { shares: Shares }>, primaryFinding: string | null,
 *   hms: null | {
 *     findings: Record<string, ScanFinding>, primaryFinding: string,
 *     stages: Record<string, string>, route: HmsStep[], stageSliceIndex: number | null,
 *   },
 * }>} Scan `size` and `frame` are in image pixels.
 */

// Fundus photographs

/** @typedef {Readonly<{ title: string, colour: string }>} Slot */

/**
 * @typedef {Immutable<{
 *   eye: Eye | null, eyeSource: string | null, imageUrl: string, mask: EncodedGrid,
 *   regions: { rings: Point[][], label: Point | null }[], flags: string[], subject: AuditSubject,
 *   grade: HmsStep & { positive: boolean, mappedStage: string, levels: EncodedGrid },
 * }>} Photo
 */

/** @typedef {Finding & Immutable<{ slots: number[][], levels: EncodedGrid[] }>} PairFinding */

/**
 * @typedef {Immutable<{
 *   photoIndices: number[], subject: AuditSubject,
 *   findings: Record<string, PairFinding>, primaryFinding: string,
 *   attention: number[][][], attentionNote: string, asymmetry: number[],
 * }>} Pair `attention` is indexed by the querying side, its slot, and the fellow eye's slot.
 */

/**
 * @typedef {Immutable<{
 *   photos: Photo[], slots: Slot[], anchored: boolean, pair: Pair | null, pairing: string[],
 *   lateralityPrompt: { message: string, labelledRightIndex: number | null } | null,
 * }>} Fundus
 */

// Cases and worklists

/**
 * @typedef {Readonly<{
 *   title: string, credit: string, isDownloaded: boolean, thumbnailUrl: string | null,
 * }>} Example
 */

/**
 * @typedef {Immutable<{
 *   token: string, scans: Scan[], fundus: Fundus | null,
 *   localisers: { imageUrl: string, caption: string }[],
 *   advice: { level: string, title: string, eyes: string[], reasons: string[] },
 *   notes: string[], warnings: string[], notAnalysed: string[], unconfirmedPixels: boolean,
 *   clinicianDiagnoses: Partial<Record<string, string[]>>,
 *   example: (Example & { index: number }) | null,
 * }>} Case
 */

/**
 * @typedef {Omit<Case, "scans"> & {
 *   readonly scans: readonly (Omit<Scan, "slices"> & { readonly slices: Scan["slices"] | null })[],
 * }} CaseResponse After a correction, `slices` is null if the browser already has them.
 */

/**
 * @typedef {Immutable<{
 *   name: string, truth: string, urgency: number, advice: string, positiveFindings: string[],
 *   uncertainty: number, refusal?: string, level?: string, disagreement?: boolean,
 *   contradictsTruth?: boolean | null, notAnalysedCount?: number, scanCount?: number,
 *   stageIndeterminate?: boolean,
 * }>} WorklistRowResponse
 */

/** @typedef {WorklistRowResponse & { readonly index: number }} WorklistRow */
/** @typedef {Immutable<[entry: string, caseName: string][]>} Grouping */
/** @typedef {Readonly<{ file: File, path: string }>} UploadFile */

/**
 * @typedef {Immutable<
 *   [title: string, note: string, rows: Record<string, string | number>[]]
 * >} Table
 */

// Figures. Field names are those of viewer/figures/recipe.py.

/** @typedef {Readonly<{ start: Point, end: Point, text: string, side?: number }>} Mark */
/** @typedef {"scan" | "volume" | "eyes" | "methods" | "slots" | "report"} FigureKind */

/**
 * @typedef {Immutable<Partial<{
 *   result: string, label: string, diagnosis: string, scan: number, slice: number,
 *   finding: string | null, method: string, window: Bounds, opacity: number, contrast: number,
 *   lines: string, bars: boolean, part: string, photos: number[], side: number, slot: number,
 *   red_free: boolean, marks: Mark[],
 * }>>} RecipeView
 */

/**
 * @typedef {Immutable<{
 *   kind: string, width: string, theme: string, type: string, dpi: number, cases: RecipeView[],
 * }>} Recipe
 */

/** @typedef {{ view: RecipeView, kinds: FigureKind[] }} FigureOptions What a screen can export. */

// Routes

/**
 * @template {string} Kind
 * @template Fields
 * @typedef {Readonly<{ kind: Kind } & Fields>} ApiEvent
 */

/** @typedef {ApiEvent<"error", { message: string }>} ApiErrorEvent */
/** @typedef {ApiEvent<"case", CaseResponse>} CaseEvent */

/**
 * @typedef {CaseEvent
 *   | ApiEvent<"status", { message: string }>
 *   | ApiEvent<"multiplePatients", { grouping: Grouping }>
 *   | ApiEvent<"progress", {
 *       completed: number, total: number, previewSlice: Slice | null, size: Size,
 *     }>
 * } AnalysisEvent
 */

/**
 * @typedef {ApiEvent<"grouping", { grouping: Grouping }>
 *   | ApiEvent<"worklist", {
 *       worklistToken: string, offset: number, rows: readonly WorklistRowResponse[],
 *       total: number, note: string,
 *     }>
 * } WorklistEvent
 */

/** @typedef {{ token: string, scanIndex: number }} ScanRequest */
/** @typedef {ScanRequest & { sliceIndex: number, finding: string, method: string }} MapRequest */
/** @typedef {{ recipe: Recipe, worklistToken: string | null }} FigureRequest */
/** @typedef {{ worklistToken: string, indices: number[] }} WorklistRowsRequest */

/**
 * Each route's request body and the events of its response, which may end with an `ApiErrorEvent`.
 * @typedef {{
 *   "examples/list": [null, ApiEvent<"examples", { examples: readonly Example[] }>],
 *   "examples/open": [{ index: number }, AnalysisEvent],
 *   "cases/upload": [{ singlePatient: boolean }, AnalysisEvent],
 *   "corrections/scan-eye": [ScanRequest & { eye: Eye | null }, AnalysisEvent],
 *   "corrections/region": [ScanRequest & { region: Bounds }, AnalysisEvent],
 *   "corrections/spacing": [ScanRequest & { spacing: (number | null)[] }, AnalysisEvent],
 *   "corrections/fovea": [ScanRequest & { fovea: Point }, AnalysisEvent],
 *   "corrections/photo-eye": [
 *     { token: string, photoIndex: number, eye: Eye | null }, AnalysisEvent,
 *   ],
 *   "corrections/pair": [{ token: string, rightPhotoIndex: number }, AnalysisEvent],
 *   "corrections/privacy": [{ token: string }, AnalysisEvent],
 *   "explanations/map": [MapRequest, ApiEvent<"map", { map: RelevanceMap }>],
 *   "explanations/curves": [
 *     MapRequest, ApiEvent<"curves", { curves: readonly PerturbationCurve[] }>,
 *   ],
 *   "figures/preview": [FigureRequest, ApiEvent<"preview", { imageUrl: string }>],
 *   "figures/zip": [
 *     FigureRequest,
 *     ApiEvent<"zipChunk", { base64: string }> | ApiEvent<"zipComplete", { filename: string }>,
 *   ],
 *   "audit/diagnosis": [
 *     { token: string, subjectKey: string, diagnosis: string },
 *     ApiEvent<"diagnoses", { diagnoses: readonly string[] }>,
 *   ],
 *   "audit/tables": [null, ApiEvent<"auditTables", { tables: readonly Table[] }>],
 *   "audit/csv": [null, ApiEvent<"auditCsv", { text: string }>],
 *   "worklist/open": [{ source: string, grouping: Grouping | null }, WorklistEvent],
 *   "worklist/upload": [{ grouping: Grouping }, WorklistEvent],
 *   "worklist/thumbnails": [
 *     WorklistRowsRequest, ApiEvent<"thumbnails", { urls: readonly (string | null)[] }>,
 *   ],
 *   "worklist/cohort": [WorklistRowsRequest, ApiEvent<"cohort", { tables: readonly Table[] }>],
 *   "worklist/case": [{ worklistToken: string, index: number }, CaseEvent],
 * }} Routes
 */

export {};
