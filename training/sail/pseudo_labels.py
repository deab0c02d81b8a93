"""Masks for the scans that have only labels, predicted by an earlier stage (model-labelled)."""

from dataclasses import replace
from itertools import batched

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from rich.progress import track
from torch import Tensor

from engine.anatomy import BELOW_RPE, VITREOUS
from engine.device import get_batch_size
from engine.preprocessing.bscan import preprocess_bscan
from engine.sail.bands import ORDERED_CLASSES, compute_band_probabilities, find_best_rows
from engine.sail.network import (
    ABSENT_LOGIT,
    DETACHMENT,
    FLUID_LOGIT,
    FOREIGN,
    HOLE,
    SUBRETINAL,
    UNLAYERED,
)
from engine.sail.optimized import OptimizedSail
from training.concurrency import map_parallel
from training.data.bscans import (
    EXACT,
    FLUID_CHANNEL,
    IGNORED,
    PRECISION_CHANNEL,
    UNLABELLED,
    BscanSample,
)
from training.sail.hole_labels import label_hole_cavity

type ChannelsByLabel = dict[tuple[str, float], tuple[int, ...]]

MIN_COLUMN_CONFIDENCE = 0.6
MIN_PIXEL_PROBABILITY = 0.65
MIN_FLUID_LOGIT, MAX_NO_FLUID_LOGIT = 0.5, -1.5
EXPECTED_LOGIT = 0.7
# A scan's label -> the teacher's channels that it rules out, and those that it makes likelier.
EXCLUDED_CHANNELS: ChannelsByLabel = {
    ("normal", 1): (SUBRETINAL, DETACHMENT, HOLE, FLUID_LOGIT),
    ("drusen", 1): (SUBRETINAL, FLUID_LOGIT),
    ("macular_hole", 0): (HOLE,),
    ("csr", 1): (FLUID_LOGIT,),
    ("dme", 1): (DETACHMENT,),
}
EXPECTED_CHANNELS: ChannelsByLabel = {
    ("amd", 1): (DETACHMENT,),
    ("dme", 1): (FLUID_LOGIT,),
    ("macular_hole", 1): (HOLE,),
    ("csr", 1): (SUBRETINAL,),
}


def apply_label_priors(logits: Tensor, labels: dict[str, float]) -> None:
    """Make one scan's `logits`, (channels, rows, columns), agree with `labels`, in place."""
    logits[FOREIGN] = ABSENT_LOGIT
    if labels.get("macular_hole") == 1:  # the space under a hole's edges is part of the hole
        logits[HOLE] = logits[HOLE].logaddexp(logits[SUBRETINAL])
        logits[SUBRETINAL] = ABSENT_LOGIT
    for label in labels.items():
        for channel in EXPECTED_CHANNELS.get(label, ()):
            logits[channel] += EXPECTED_LOGIT
        for channel in EXCLUDED_CHANNELS.get(label, ()):
            logits[channel] = ABSENT_LOGIT


def convert_logits_to_masks(logits: Tensor) -> Tensor:
    """(batch, channels, rows, columns) -> `BscanSample.masks`, (batch, rows, columns, 4).

    A confident column gets ordered bands throughout; any other keeps only its confident pixels.
    """
    logits = logits.permute(1, 0, 3, 2).contiguous()
    _, _, width, height = logits.shape
    classes = logits[:FLUID_LOGIT].softmax(0)
    bands = compute_band_probabilities(classes)
    rows = torch.arange(height, device=logits.device)
    indices = (find_best_rows(bands)[..., None] <= rows).sum(0)
    probability = bands.gather(0, indices[None])[0]
    mask = indices.new_tensor(ORDERED_CLASSES)[indices]
    is_retina = (mask != VITREOUS) & (mask != BELOW_RPE)
    thickness = is_retina.sum(-1, keepdim=True).clamp(min=height // 16)
    is_confident_column = (
        1 - (1 - probability).sum(-1, keepdim=True) / thickness > MIN_COLUMN_CONFIDENCE
    )
    is_confident = probability > MIN_PIXEL_PROBABILITY
    mask[classes[HOLE] > 0.5] = HOLE
    mask[~is_confident & ~is_confident_column] = UNLABELLED
    is_disc = classes[UNLAYERED] > MIN_PIXEL_PROBABILITY
    is_disc[:, width // 5 : -width // 5] = False  # in the macula, that is a lesion's shadow
    mask[is_disc] = UNLAYERED

    is_uncertain = (logits[FLUID_LOGIT] > MAX_NO_FLUID_LOGIT) & (
        logits[FLUID_LOGIT] < MIN_FLUID_LOGIT
    )
    fluid = torch.where(is_uncertain, UNLABELLED, logits[FLUID_LOGIT] > 0)
    fluid[((mask == VITREOUS) | (mask >= BELOW_RPE)) & (mask != UNLABELLED)] = 0
    precision = torch.where(is_confident | is_disc, EXACT, IGNORED)
    return torch.stack([mask, fluid, torch.zeros_like(mask), precision], -1).byte().transpose(1, 2)


def attach_masks(sample: BscanSample, masks: NDArray[np.uint8]) -> BscanSample:
    """Return `sample` with `masks`, resized to its pixels."""
    size = sample.pixels.shape[::-1]
    resized = cv2.resize(masks, size, interpolation=cv2.INTER_NEAREST_EXACT)
    return replace(sample, masks=np.asarray(resized, np.uint8))


@torch.inference_mode()
def predict_masks(teacher: OptimizedSail, samples: list[BscanSample]) -> list[NDArray[np.uint8]]:
    """Return each sample's masks on the teacher's grid, from the scan and its mirror image."""
    size, masks = teacher.network.config.size, []
    batches = list(batched(samples, get_batch_size(teacher.device), strict=False))
    for batch in track(batches, "Predicting layer masks"):
        inputs = np.stack(map_parallel(lambda one: preprocess_bscan(one.pixels, size), batch))
        outputs = teacher.run_trunk(np.concatenate([inputs, inputs[..., ::-1]]))
        original, mirrored = outputs.layer_logits.float().chunk(2)
        logits = (original + mirrored.flip(-1)) / 2
        for scan_logits, sample in zip(logits, batch, strict=True):
            apply_label_priors(scan_logits, sample.labels)
        masks += list(convert_logits_to_masks(logits).contiguous().cpu().numpy())
    return masks


def add_pseudo_labels(
    teacher: OptimizedSail, samples: list[BscanSample], includes_diseased: bool
) -> list[BscanSample]:
    """Without `includes_diseased`, only the masks of normal scans supervise the segmentation."""

    def label_sample(pair: tuple[BscanSample, NDArray[np.uint8]]) -> BscanSample:
        sample = attach_masks(*pair)
        if not includes_diseased and not sample.is_normal:
            sample.masks[..., [FLUID_CHANNEL, PRECISION_CHANNEL]] = UNLABELLED, IGNORED
        if sample.labels.get("macular_hole") == 1:
            label_hole_cavity(sample.pixels, sample.masks)
        return sample

    return map_parallel(
        label_sample, list(zip(samples, predict_masks(teacher, samples), strict=True))
    )
