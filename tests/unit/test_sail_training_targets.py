"""The masks, pseudo-labels and evidence penalties that supervise SAIL."""

import numpy as np
import pytest
import torch

from engine.anatomy import BELOW_RPE, EZ, GCL_IPL, INL, OPL, OS_RPE, RNFL
from engine.sail.network import DETACHMENT, FLUID_LOGIT, HOLE, SUBRETINAL
from tests.support.layer_logits import HEIGHT, WIDTH, create_bands, encode_logits, insert_class
from training.augmentation.blur import sample_blur_mask
from training.data.bscans import (
    BAND_CHANNEL,
    COARSE,
    EXACT,
    FLUID_CHANNEL,
    IGNORED,
    PRECISION_CHANNEL,
    convert_lesion_mask,
    stack_masks,
)
from training.sail.dataset import SailItem
from training.sail.evidence_targets import compute_evidence_penalties
from training.sail.hole_labels import label_hole_cavity
from training.sail.losses import compute_class_loss
from training.sail.pseudo_labels import apply_label_priors, convert_logits_to_masks


def create_lesion_classes(value, above):
    classes = create_bands()
    insert_class(classes, value, above, slice(20, 40), height=10)
    return classes


@pytest.mark.parametrize(
    ("value", "expected_labels"),
    [(4, {"amd": 0}), (5, {"amd": 1}), (6, {"amd": 1, "mnv": 1}), (7, {"amd": 1, "mnv": 1})],
)
def test_a_lesion_mask_implies_the_labels_of_its_slice(value, expected_labels):
    mask = np.zeros((40, 40), np.uint8)
    mask[10:20, 10:20] = value
    masks, labels = convert_lesion_mask(mask)
    assert {name: labels[name] for name in ("amd", "mnv") if name in labels} == expected_labels
    assert masks[..., FLUID_CHANNEL].any() == (value == 7)


def test_a_coarse_region_accepts_each_of_its_layers_and_no_other():
    def compute_loss(predicted, precision):
        logits = encode_logits(np.full((8, 8), predicted))[None]
        bands = torch.full((1, 8, 8), GCL_IPL)
        return compute_class_loss(logits, bands, torch.full_like(bands, precision))

    assert max(compute_loss(RNFL, COARSE), compute_loss(OPL, IGNORED)) < 0.01
    assert min(compute_loss(INL, COARSE), compute_loss(RNFL, EXACT)) > 5


@pytest.mark.parametrize(
    ("labels", "expected_classes"),
    [({}, {SUBRETINAL}), ({"macular_hole": 1}, {HOLE}), ({"normal": 1}, set())],
)
def test_pseudo_labels_agree_with_the_labels_of_the_scan(labels, expected_classes):
    classes = create_lesion_classes(SUBRETINAL, OS_RPE)
    logits = encode_logits(classes)
    logits[FLUID_LOGIT, classes == INL] = 4
    apply_label_priors(logits, labels)
    masks = convert_logits_to_masks(logits[None])[0].numpy()
    bands = masks[..., BAND_CHANNEL]
    assert set(np.unique(bands)) & {SUBRETINAL, DETACHMENT, HOLE} == expected_classes
    assert np.array_equal(bands[:, :20], classes[:, :20])
    assert (masks[:, :20, PRECISION_CHANNEL] == EXACT).all()
    assert (masks[..., FLUID_CHANNEL] == 1).any() == ("normal" not in labels)


def test_evidence_is_free_inside_a_detachment_and_penalised_in_blur_and_the_choroid():
    classes = torch.tensor(create_lesion_classes(DETACHMENT, BELOW_RPE))[None]
    zeros, blur_mask = torch.zeros_like(classes), torch.zeros_like(classes, dtype=torch.bool)
    blur_mask[..., 50:] = True
    batch = SailItem(zeros, zeros, classes, zeros, zeros, blur_mask, zeros)
    outside, off_sign = compute_evidence_penalties(
        batch, ("amd", "macular_hole", "uveitis"), (HEIGHT, WIDTH)
    )
    assert not (outside[0, 0] + off_sign[0, 0])[classes[0] == DETACHMENT].any()
    assert off_sign[0, 0][classes[0] == RNFL].min() == 1
    assert outside[0, 0, -10:].min() == outside[0, 0, :, 50:].min() == 1
    assert not outside[0, 0, :, :50][classes[0, :, :50] == EZ].any()
    assert not off_sign[0, 1:].any()


def test_a_blurred_lesion_is_not_reported_as_visible():
    classes = create_lesion_classes(DETACHMENT, BELOW_RPE)
    samples = [
        sample_blur_mask(stack_masks(classes, 0), np.random.default_rng(s)) for s in range(30)
    ]
    blurred = np.array([mask[classes == DETACHMENT].mean() for mask, _ in samples])
    is_visible = np.array([is_visible for _, is_visible in samples])
    assert blurred[is_visible].max() < 0.5 < blurred[~is_visible].max()
    assert not sample_blur_mask(stack_masks(create_bands(), 0), np.random.default_rng(0))[1]


@pytest.mark.parametrize(("depth", "is_hole"), [(36, True), (12, False)])
def test_only_a_cavity_that_reaches_the_rpe_is_labelled_as_a_hole(depth, is_hole):
    bands = create_bands()
    pixels = np.where(bands == 0, 20, 120).astype(np.uint8)
    pixels[30 : 30 + depth, 25:35] = 20
    masks = stack_masks(bands, 0)
    label_hole_cavity(pixels, masks)
    is_labelled = masks[..., BAND_CHANNEL] == HOLE
    assert is_labelled[36:60, 28:32].all() == is_labelled.any() == is_hole
    assert not is_labelled[pixels > 20].any()
