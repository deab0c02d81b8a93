"""Trained Anatomy-Slot: predicts photographs' slots, findings, attention and evidence."""

from dataclasses import replace
from pathlib import Path
from typing import Self

import numpy as np
import torch
from scipy.special import expit
from torch import Tensor

from engine.cards import SlotsCard
from engine.codes import FlagCode
from engine.device import get_reduced_dtype, select_best_device, send_to_device
from engine.errors import Refusal
from engine.predictions import get_positive_findings, overrule_normal
from engine.preprocessing.field_of_view import FieldOfView
from engine.preprocessing.fundus import PreprocessedFundus, preprocess_fundus
from engine.quality_flags import Flag
from engine.slots import quality
from engine.slots.config import CHECKS
from engine.slots.masks import upsample_masks
from engine.slots.network import POOLING_EXPONENT, SlotsNetwork
from engine.slots.result import Floats, PairPrediction, PairResult, PhotoResult, SlotFeatures
from engine.weights import SHIPPED_DIRECTORY, Weights, load_weights


def _stack_features(od: PhotoResult, os: PhotoResult) -> SlotFeatures:
    if not (od.slot_features and os.slot_features):
        raise Refusal("A saved result cannot be paired again. Open its photographs.")
    return SlotFeatures(*map(np.stack, zip(od.slot_features, os.slot_features, strict=True)))


def compute_slot_differences(od: PhotoResult, os: PhotoResult) -> Floats:
    """Return how much each slot's content differs between the eyes, from 0 to 1."""
    right, left = _stack_features(od, os).contents
    return abs(right - left).sum(-1) / (right + left).sum(-1)


class Slots:
    """Holds no state about any photograph, so one instance serves every session and thread.

    The ViT runs at reduced precision, and the later layers in float32. Each photograph is encoded
    alone and unmirrored, so neither the order of the files nor their labels change a result.
    """

    def __init__(self, weights: Weights[SlotsCard], device: torch.device | None = None) -> None:
        self.card, self.config = weights.card, weights.card.config
        self.device = device or select_best_device()
        self.slot_names = tuple(self.card.slots)
        self.network = SlotsNetwork(self.config).eval().requires_grad_(False)
        self.network.load_own_weights(weights.tensors)
        self.network.to(self.device).backbone.merge_adapters(get_reduced_dtype(self.device))
        # Run on the CPU: 16 slot vectors do not justify a device transfer.
        self.comparison = self.network.comparison.cpu()
        self.grid = self.network.backbone.grid

    @classmethod
    def load(cls, directory: Path = SHIPPED_DIRECTORY, device: torch.device | None = None) -> Self:
        return cls(load_weights(directory, "slots"), device)

    def warm_up(self) -> None:
        size = self.config.size
        pixels, field = np.ones((size, size, 3), np.float32), np.ones((size, size), np.float32)
        self.encode_image(PreprocessedFundus(pixels, field, 255))

    @torch.inference_mode()
    def encode_image(
        self, preprocessed: PreprocessedFundus
    ) -> tuple[SlotFeatures, Floats, dict[str, float]]:
        """Return the slot features, the masks (side, side, slots), and each check's probability."""
        pixels, inside = (
            send_to_device(torch.from_numpy(array)[None], self.device, torch.float32)
            for array in (preprocessed.pixels, self.grid.pool_pixels(preprocessed.field))
        )
        attention, activations, contents, checks = self.network.encode_image(
            self.network.backbone.run_stem(pixels), inside
        )
        masks = attention.masks[0, -1].cpu().numpy()[self.grid.nearest]
        tensors = (attention.states, contents, attention.weights, activations)
        features = SlotFeatures(*(tensor[0].cpu().numpy() for tensor in tensors))
        return features, masks, dict(zip(CHECKS, checks[0].sigmoid().tolist(), strict=True))

    def predict(self, field: FieldOfView) -> PhotoResult:
        """Raise `InputError` for an image that is not a fundus photograph."""
        preprocessed = preprocess_fundus(field.pixels, field.inside, self.config.size)
        features, masks, checks = self.encode_image(preprocessed)
        flags = quality.list_flags(checks, preprocessed.brightness)
        labels, shows_retina = upsample_masks(masks, preprocessed), quality.shows_retina(field)
        result = PhotoResult(labels, checks["right_eye"], flags, features, shows_retina)
        if shows_retina or flags:
            return result
        if "cataract" in get_positive_findings(self.compare_eyes(result, result).findings):
            return result  # a cataract is a finding, not a fault of the photograph
        return replace(result, flags=(Flag(FlagCode.HAZY),))

    def _attribute_logits(self, eyes: SlotFeatures, cross_attention: bool) -> tuple[Tensor, Tensor]:
        """Return gradient times content, (findings, 2, slots, content), and the attention."""
        count = len(self.config.findings)  # one copy a finding, so that one backward pass suffices
        states = torch.from_numpy(eyes.states).expand(count, -1, -1, -1)
        with torch.inference_mode(False), torch.enable_grad():
            contents = torch.tensor(eyes.contents).repeat(count, 1, 1, 1).requires_grad_()
            paired = torch.tensor([cross_attention] * count)
            logits, attention = self.comparison(states, contents, paired)
            (gradient,) = torch.autograd.grad(self.comparison.verdict(logits).trace(), contents)
        return gradient * contents.detach(), attention[0].mean(1)

    def compare_eyes(
        self, od: PhotoResult, os: PhotoResult, cross_attention: bool = True
    ) -> PairResult:
        """Without `cross_attention`, each eye attends to itself."""
        eyes = _stack_features(od, os)
        attributions, attention = self._attribute_logits(eyes, cross_attention)
        # Each token gets the share that it contributed to each content's power mean.
        per_activation = attributions / torch.from_numpy(eyes.contents) ** POOLING_EXPONENT
        by_token = (
            per_activation.transpose(0, 1).flatten(1, 2) @ torch.from_numpy(eyes.activations).mT
        )
        by_token = by_token.unflatten(1, (len(attributions), -1))
        by_token = by_token * torch.from_numpy(eyes.weights)[:, None]
        maps, by_slot = self.grid.scatter_tokens(by_token.sum(2).numpy()), by_token.sum(3).numpy()

        findings = {}
        for index, name in enumerate(self.config.findings):
            calibration = self.card.calibration[name]
            slope = np.float32(calibration.slope)
            bias = float(slope * self.comparison.verdict.bias[index].item() + calibration.intercept)
            evidence = slope * maps[:, index]
            findings[name] = PairPrediction(
                probability=float(expit(evidence.sum(dtype=float) + bias)),
                threshold=self.card.thresholds[name],
                bias=bias,
                slots=slope * by_slot[:, index],
                evidence=evidence,
                scale=self.card.evidence_scales[name],
            )
        is_smaller = np.array(self.card.usual_differences) < compute_slot_differences(od, os)
        asymmetry = is_smaller.mean(0, dtype=np.float32)
        return PairResult(
            overrule_normal(findings), attention.numpy(), asymmetry, self.card.attention_gain
        )
