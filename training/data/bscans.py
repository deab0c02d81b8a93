"""Training B-scans, with their labels and segmentation masks."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import cv2
import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import ndimage

from engine.anatomy import BANDS, BELOW_RPE, FLUID, GCL_IPL, INL, ONL, OS_RPE, VITREOUS
from engine.layers import rasterize_lines
from engine.sail.network import DETACHMENT, SUBRETINAL, UNLAYERED
from training.concurrency import map_parallel
from training.data.images import read_grayscale
from training.data.tables import read_table

UNLABELLED = 255
BAND_CHANNEL, FLUID_CHANNEL, LESION_CHANNEL, PRECISION_CHANNEL = range(4)  # of `BscanSample.masks`
# How precisely the class of a pixel is known: see `training.sail.losses.COARSE_CLASSES`.
EXACT, COARSE, IGNORED = range(3)
# The class and the precision of each value of a mask of `oct_lesions.csv`.
LESION_MASK_CLASSES = (
    (VITREOUS, EXACT),
    (GCL_IPL, COARSE),  # from the surface to the INL
    (ONL, COARSE),  # from there to the RPE
    (OS_RPE, EXACT),
    (BELOW_RPE, EXACT),
    (DETACHMENT, EXACT),
    (SUBRETINAL, EXACT),
    (INL, COARSE),  # intraretinal fluid
)
PED_VALUE, SRF_VALUE, IRF_VALUE = 5, 6, 7
MIN_AMD_LESION_FRACTION = 1.5e-3
BORDER_LEVEL = 235  # an export pads a scan with brighter pixels
MIN_DME_FLUID_FRACTION = 5e-4
NO_HOLE_OR_CSR = {"macular_hole": 0.0, "csr": 0.0}
DME_LABELS = {"dme": 1.0, "dr": 1, "amd": 0, "other": 0, "normal": 0} | NO_HOLE_OR_CSR
AMD_LABELS = {"amd": 1.0, "dme": 0, "normal": 0} | NO_HOLE_OR_CSR
EXUDATIVE_LABELS = {"suspected_mnv": 1.0, "mnv": 1}  # both stages are candidates
LESION_FREE_LABELS = {"amd": 0.0, "dme": 0} | NO_HOLE_OR_CSR

type FloatArray = NDArray[np.float32]


@dataclass(frozen=True)
class BscanSample:
    pixels: NDArray[np.uint8]  # (rows, columns)
    # (rows, columns, 4): the layer head's class; 1 in intraretinal fluid; 1 on a simulated or
    # annotated lesion; the precision of the class.
    masks: NDArray[np.uint8]
    labels: dict[str, float]  # a finding that is absent here is unknown
    source: str

    @property
    def is_normal(self) -> bool:
        return self.labels.get("normal") == 1

    def remap_pixels(self, x: NDArray[np.floating], y: NDArray[np.floating]) -> Self:
        """Sample each pixel from column `x` and row `y`. The masks replicate their edges."""
        x, y = (np.ascontiguousarray(axis, np.float32) for axis in np.broadcast_arrays(x, y))
        masks = cv2.remap(self.masks, x, y, cv2.INTER_NEAREST, borderMode=cv2.BORDER_REPLICATE)
        pixels = cv2.remap(self.pixels, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
        return replace(self, pixels=np.asarray(pixels, np.uint8), masks=np.asarray(masks, np.uint8))

    def find_boundaries(self) -> tuple[FloatArray, NDArray[np.bool_]]:
        """Return the top row of every band but the first, and which columns are layered.

        The shapes are (bands - 1, columns) and (columns,).
        """
        bands = self.masks[..., BAND_CHANNEL]
        is_layered = (bands < len(BANDS)).all(0) & (bands == ONL).any(0)
        rows = np.stack([(bands < band).sum(0) for band in range(1, len(BANDS))])
        return _interpolate_boundaries(rows, np.broadcast_to(is_layered, rows.shape)), is_layered


def _interpolate_boundaries(
    boundaries: NDArray[np.integer], is_known: NDArray[np.bool_]
) -> FloatArray:
    """Interpolate each of `boundaries` linearly across the columns where it is not known."""
    x = np.arange(boundaries.shape[1])
    interpolated = [
        np.interp(x, x[mask], boundary[mask]) if mask.any() else boundary
        for boundary, mask in zip(boundaries, is_known, strict=True)
    ]
    return np.array(interpolated, np.float32)


def stack_masks(
    bands: NDArray[np.uint8],
    fluid_mask: NDArray[np.generic] | int,
    precision: NDArray[np.uint8] | int = EXACT,
) -> NDArray[np.uint8]:
    """Return `BscanSample.masks` with an empty lesion channel."""
    masks = np.empty((*bands.shape, 4), np.uint8)
    for channel, values in enumerate((bands, fluid_mask, 0, precision)):
        masks[..., channel] = values
    return masks


def _read_without_borders(path: Path) -> NDArray[np.uint8]:
    """Read a B-scan, and replace the white borders of its export with background.

    Warping would move them into the image. Augmentation adds new borders to every source.
    """
    pixels = read_grayscale(path)
    if pixels[[0, 1, -2, -1]].max() <= BORDER_LEVEL:
        return pixels
    _, components = cv2.connectedComponents((pixels > BORDER_LEVEL).view(np.uint8), connectivity=4)
    border = np.isin(components, np.setdiff1d(components[[0, 1, -2, -1]], 0))
    border = cv2.dilate(border.view(np.uint8), np.ones((5, 3), np.uint8)) > 0
    background = np.sort(pixels[::4, ::4], axis=None)[: pixels.size // 32]
    pixels[border] = np.random.default_rng(0).choice(background, int(border.sum()))
    return pixels


def convert_layer_mask(mask: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """Convert a mask of `oct_layers.csv` to `BscanSample.masks`.

    Layers are interpolated through fluid, and the optic disc becomes `UNLAYERED`.
    """
    is_labelled = mask != UNLABELLED
    is_complete_column = is_labelled.all(0)
    is_band = mask < FLUID
    rows = np.arange(len(mask))[:, None]
    bands = range(1, len(BANDS))
    min_tops = np.stack([np.where(is_band & (mask < band), rows + 1, 0).max(0) for band in bands])
    max_tops = np.stack(
        [np.where(is_band & (mask >= band), rows, len(mask)).min(0) for band in bands]
    )
    # Some masks have streaks of ONL through the inner layers above a cyst.
    is_outlier = abs(max_tops - ndimage.median_filter(max_tops, (1, 21))) > 6
    is_streak = (min_tops > max_tops).any(0) | is_outlier
    is_known = (min_tops == max_tops) & is_complete_column & ~is_streak
    boundaries = _interpolate_boundaries(max_tops, is_known)
    boundaries[[0, -1]] = max_tops[[0, -1]]
    filled = rasterize_lines(
        np.maximum.accumulate(np.minimum(boundaries, boundaries[-1])), len(mask)
    )
    needs_repair = is_complete_column & (mask == FLUID).any()
    layers = np.where(needs_repair, filled, np.where(mask == FLUID, ONL, mask))
    layers[~is_labelled & (mask == BELOW_RPE).any(0)] = UNLAYERED
    return stack_masks(layers, np.where(is_labelled, mask == FLUID, UNLABELLED))


def load_segmented_samples(data_directory: Path, split: str) -> list[BscanSample]:
    """Load `oct_layers.csv`. A scan with fluid gets `DME_LABELS`.

    The other scans of a source with fluid have no label; those of any other are free of lesions.
    """
    samples = []
    for row in read_table(data_directory, "oct_layers", split).to_dict("records"):
        mask = read_grayscale(data_directory / row["mask"])
        has_dme = (mask == FLUID).mean() > MIN_DME_FLUID_FRACTION
        masks = convert_layer_mask(mask)
        masks[..., LESION_CHANNEL] = has_dme & (mask == FLUID)
        pixels = _read_without_borders(data_directory / row["image"])
        labels = dict(DME_LABELS) if has_dme else {}
        samples.append(BscanSample(pixels, masks, labels, row["source"]))
    fluid_sources = {sample.source for sample in samples if sample.labels}
    return [
        sample if sample.source in fluid_sources else replace(sample, labels=LESION_FREE_LABELS)
        for sample in samples
    ]


def convert_lesion_mask(mask: NDArray[np.uint8]) -> tuple[NDArray[np.uint8], dict[str, float]]:
    """Convert a mask of `oct_lesions.csv` to `BscanSample.masks` and the implied labels."""
    bands, precision = np.array(LESION_MASK_CLASSES, np.uint8).T[:, mask]
    masks = stack_masks(bands, mask == IRF_VALUE, precision)
    masks[..., LESION_CHANNEL] = is_lesion = mask >= PED_VALUE
    if not is_lesion.any():
        return masks, LESION_FREE_LABELS
    if is_lesion.mean() < MIN_AMD_LESION_FRACTION:
        return masks, {"dme": 0.0} | NO_HOLE_OR_CSR
    is_exudative = (mask >= SRF_VALUE).mean() >= MIN_AMD_LESION_FRACTION
    return masks, AMD_LABELS | (EXUDATIVE_LABELS if is_exudative else {})


def load_lesion_samples(data_directory: Path, split: str) -> list[BscanSample]:
    """Load `oct_lesions.csv`, whose scans are of eyes with AMD."""

    def load_sample(row: dict[str, Any]) -> BscanSample:
        masks, labels = convert_lesion_mask(read_grayscale(data_directory / row["mask"]))
        pixels = _read_without_borders(data_directory / row["image"])
        return BscanSample(pixels, masks, labels, row["source"])

    rows = read_table(data_directory, "oct_lesions", split)
    return map_parallel(load_sample, rows.to_dict("records"))


def load_labelled_samples(data_directory: Path, rows: pd.DataFrame) -> list[BscanSample]:
    """Load `rows` of `oct_scans.csv` with unlabelled masks.

    Every numeric column of zeros and ones is a label, and so is the value of `amd_stage`.
    """
    numbers = rows.select_dtypes("number").drop(columns="patient", errors="ignore")
    labels = numbers.loc[:, (numbers.isin((0, 1)) | numbers.isna()).all()]
    if "amd_stage" in rows:
        stages = pd.get_dummies(rows["amd_stage"], dtype=float)
        labels = labels.assign(**stages.where(stages == 1))

    def load_sample(row: tuple[str, str, dict[str, float]]) -> BscanSample:
        image, source, values = row
        pixels = _read_without_borders(data_directory / image)
        masks = np.broadcast_to(np.uint8(UNLABELLED), (*pixels.shape, 4))
        known = {name: value for name, value in values.items() if pd.notna(value)}
        return BscanSample(pixels, masks, known, source)

    records = zip(rows["image"], rows["source"], labels.to_dict("records"), strict=True)
    return map_parallel(load_sample, list(records))
