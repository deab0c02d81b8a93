"""Trained HMS: screens a B-scan and routes it to its stagers, and grades a photograph."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from engine.cards import HmsCard
from engine.device import get_reduced_dtype, select_best_device, send_to_device
from engine.hms.attribution import integrate_gradients
from engine.hms.bridge import BRIDGE_STAGES, Bridge, merge_dr_stages
from engine.hms.inputs import create_photo_tensor, create_scan_tensor
from engine.hms.network import (
    AmdStager,
    Classifier,
    ClassifierOutput,
    build_dr_stager,
    build_parent,
)
from engine.hms.result import (
    DIABETIC_FINDINGS,
    AmdStaging,
    BridgePrediction,
    DrGrading,
    HmsResult,
    ScreeningPrediction,
)
from engine.optimization import optimize_encoder, restore_network
from engine.predictions import get_positive_findings, overrule_normal
from engine.preprocessing.bscan import preprocess_bscan
from engine.preprocessing.field_of_view import FieldOfView
from engine.preprocessing.fundus import preprocess_fundus
from engine.weights import SHIPPED_DIRECTORY, Weights, load_weights, report_mismatch


def _compute_evidence(classifier: Classifier, output: ClassifierOutput) -> Tensor:
    """Return each cell's contribution to each logit, (outputs, rows, columns)."""
    features = output.features[0]
    return torch.tensordot(classifier.head.weight, features, 1).cpu() / features[0].numel()


class Hms:
    """Holds no state about any image, so one instance serves every session and thread."""

    def __init__(self, weights: Weights[HmsCard], device: torch.device | None = None) -> None:
        self.card, self.config = weights.card, weights.card.config
        self.device = device or select_best_device()
        self.dtype = get_reduced_dtype(self.device)
        self._tensors = weights.tensors
        self.parent = self._load_network("parent", partial(build_parent, self.config))
        self.bridge = self._load_network("bridge", partial(Bridge, self.parent.width))
        # The bridge needs the DR stager's head, but not its encoder.
        build_head = partial(nn.Linear, self.parent.width, len(self.config.dr_stages))
        self.dr_head = self._load_network("dr.head", build_head)

    @torch.inference_mode(False)  # `stage_amd` differentiates through the heads
    def _load_network[Network: nn.Module](
        self, name: str, build_network: Callable[[], Network]
    ) -> Network:
        with report_mismatch(Path(), "hms"):  # a stager is built long after the card was loaded
            network = restore_network(build_network, self._tensors, f"{name}.").to(self.device)
        for module in list(network.modules()):
            if isinstance(module, Classifier):
                optimize_encoder(module.encoder, self.dtype)
        return network

    @cached_property
    def amd(self) -> AmdStager:
        """Each stager is built only when an image is first routed to it."""
        return self._load_network("amd", partial(AmdStager, self.config))

    @cached_property
    def dr(self) -> Classifier:
        return self._load_network("dr", partial(build_dr_stager, self.config))

    @classmethod
    def load(cls, directory: Path = SHIPPED_DIRECTORY, device: torch.device | None = None) -> Self:
        return cls(load_weights(directory, "hms"), device)

    def warm_up(self) -> None:
        blank = self.prepare_scan(np.zeros(self.config.scan_size, np.uint8))
        self.stage_amd(blank, self.parent(blank).features)
        self.grade_photo(FieldOfView.from_pixels(np.full((64, 64, 3), 99, np.uint8)))

    def _create_batch(self, image: Tensor) -> Tensor:
        batch = send_to_device(image[None], self.device, torch.float32)
        return batch.to(memory_format=torch.channels_last)

    def prepare_scan(self, pixels: NDArray[np.uint8]) -> Tensor:
        return self._create_batch(
            create_scan_tensor(preprocess_bscan(pixels, self.config.scan_size))
        )

    def prepare_photo(self, field: FieldOfView) -> Tensor:
        preprocessed = preprocess_fundus(field.pixels, field.inside, self.config.photo_size)
        return self._create_batch(create_photo_tensor(preprocessed))

    @torch.inference_mode()
    def screen_scan(self, preprocessed: NDArray[np.float32]) -> dict[str, ScreeningPrediction]:
        """Return the parent's findings alone, with no routing."""
        output = self.parent(self._create_batch(create_scan_tensor(preprocessed)))
        return overrule_normal(self._calibrate_findings(output))

    def predict_probability(self, finding: str, preprocessed: NDArray[np.float32]) -> float:
        return self.screen_scan(preprocessed)[finding].probability

    def _calibrate_stages(
        self, stager: str, names: tuple[str, ...], logits: Tensor
    ) -> dict[str, float]:
        probabilities = (logits[0].cpu().double() / self.card.temperatures[stager]).softmax(0)
        return dict(zip(names, probabilities.tolist(), strict=True))

    def _compute_stage_logits(self, embeddings: Tensor) -> Tensor:
        """`embeddings` are the AMD stager's and the parent's, concatenated."""
        own, parent = embeddings.chunk(2, 1)
        logits, _ = self.amd.classify_embeddings(
            self.amd.own.head(own), parent, self.parent.head(parent)
        )
        return logits

    @torch.inference_mode()
    def stage_amd(self, scans: Tensor, parent_features: Tensor) -> list[AmdStaging]:
        """Stage a batch of prepared `scans`, whatever the parent found in them."""
        stages, temperature = self.config.amd_stages, self.card.temperatures["amd"]
        features = torch.cat([self.amd.own(scans).features, parent_features], 1)
        logits = self._compute_stage_logits(features.mean((2, 3)))
        mapped_indices = 1 + logits[:, 1:].argmax(1)
        one_hot = torch.eye(len(stages), device=self.device)
        contrasts = (one_hot[mapped_indices] - one_hot[0]) / temperature
        maps = integrate_gradients(self._compute_stage_logits, features, contrasts)
        # The contrast at zero embeddings, plus the error of the quadrature.
        biases = (logits * contrasts).sum(1) - maps.sum((1, 2))
        return [
            AmdStaging(
                self._calibrate_stages("amd", stages, scan_logits),
                evidence,
                stages[index],
                bias,
                self.card.stage_evidence_scale,
            )
            for scan_logits, evidence, index, bias in zip(
                logits.split(1), maps.cpu().numpy(), mapped_indices, biases.tolist(), strict=True
            )
        ]

    @torch.inference_mode()
    def stage_dr(self, parent_output: ClassifierOutput) -> BridgePrediction:
        embedding = self.bridge(parent_output.embedding)
        stages = self._calibrate_stages(
            "dr", BRIDGE_STAGES, merge_dr_stages(self.dr_head(embedding))
        )
        similarity = float(self.bridge.compute_similarity(embedding).max())
        return BridgePrediction(stages, similarity, self.card.gate)

    def predict(self, pixels: NDArray[np.uint8]) -> HmsResult:
        """Analyse one B-scan, (rows, columns). A stager runs only if its disease is positive."""
        return self.predict_slices(pixels[None])[0]

    @torch.inference_mode()
    def predict_slices(self, pixels: NDArray[np.uint8]) -> list[HmsResult]:
        """Analyse one batch, (slices, rows, columns)."""
        scans = torch.cat([self.prepare_scan(one) for one in pixels])
        output = self.parent(scans)
        rows = zip(*(tensor.split(1) for tensor in output), strict=True)
        results = [self._build_result(ClassifierOutput(*row)) for row in rows]
        if routed := [
            index
            for index, result in enumerate(results)
            if "amd" in get_positive_findings(result.findings)
        ]:
            stagings = self.stage_amd(scans[routed], output.features[routed])
            for index, staging in zip(routed, stagings, strict=True):
                results[index] = replace(results[index], amd_stage=staging)
        return results

    def _calibrate_findings(self, output: ClassifierOutput) -> dict[str, ScreeningPrediction]:
        findings = {}
        maps, biases = _compute_evidence(self.parent, output), self.parent.head.bias.tolist()
        for name, raw_evidence, raw_bias in zip(self.config.findings, maps, biases, strict=True):
            calibration = self.card.calibration[name]
            evidence = calibration.slope * raw_evidence
            bias = calibration.slope * raw_bias + calibration.intercept
            probability = float((evidence.double().sum() + bias).sigmoid())
            threshold = self.card.thresholds[name]
            findings[name] = ScreeningPrediction(probability, threshold, bias, evidence.numpy())
        return findings

    def _build_result(self, parent_output: ClassifierOutput) -> HmsResult:
        """Return the result without its AMD stage, which is computed for a whole batch."""
        findings = self._calibrate_findings(parent_output)
        positive = set(get_positive_findings(findings))
        return HmsResult(
            overrule_normal(findings),
            None,
            self.stage_dr(parent_output) if positive & DIABETIC_FINDINGS else None,
            self.config.amd_stages,
            self.card.evidence_scales["scan"],
        )

    @torch.inference_mode()
    def grade_photo(self, field: FieldOfView) -> DrGrading:
        output = self.dr(self.prepare_photo(field))
        stages, maps = self.config.dr_stages, _compute_evidence(self.dr, output)
        mapped_index = 1 + int(output.logits[0, 1:].argmax())
        return DrGrading(
            self._calibrate_stages("dr", stages, output.logits),
            ((maps[mapped_index] - maps[0]) / self.card.temperatures["dr"]).numpy(),
            stages[mapped_index],
            self.card.evidence_scales["photo"],
        )
