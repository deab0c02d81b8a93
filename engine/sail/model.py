"""Trained SAIL: predicts a B-scan's findings, layers and evidence maps."""

from pathlib import Path
from typing import Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from engine.cards import SailCard
from engine.codes import FlagCode, InputProblem
from engine.errors import InputError
from engine.optimization import restore_network
from engine.preprocessing.bscan import normalize_intensity, resize_bscan
from engine.quality_flags import Flag
from engine.sail import quality
from engine.sail.decode import decode_layers
from engine.sail.maps import compute_maps
from engine.sail.network import SailNetwork
from engine.sail.optimized import OptimizedSail
from engine.sail.result import SailPrediction, SailResult
from engine.weights import SHIPPED_DIRECTORY, Weights, load_weights


class Sail:
    """Holds no state about any scan, so one instance serves every session and thread."""

    def __init__(self, weights: Weights[SailCard], device: torch.device | None = None) -> None:
        self.card, self.config = weights.card, weights.card.config
        # The float32 reference on the CPU, which `optimized` is tested against.
        self.network = network = restore_network(lambda: SailNetwork(self.config), weights.tensors)

        # Calibration is folded into the head, so that every map is in calibrated logits.
        calibrations = [self.card.calibration[name] for name in self.config.findings]
        slope, intercept = torch.tensor([[c.slope, c.intercept] for c in calibrations]).T
        network.head.readout.weight.mul_(slope[:, None])
        network.head.bias.mul_(slope).add_(intercept)
        self.optimized = OptimizedSail(network, device)

    @classmethod
    def load(cls, directory: Path = SHIPPED_DIRECTORY, device: torch.device | None = None) -> Self:
        return cls(load_weights(directory, "sail"), device)

    def warm_up(self) -> None:
        """Run the first pass, which selects kernels and allocates memory."""
        trunk = self.optimized.run_trunk(np.zeros((1, *self.config.size), np.float32))
        compute_maps(self.optimized.head, trunk.fused[0])
        decode_layers(trunk.layer_logits[0], self.config.lesions)

    def predict_probability(self, finding: str, preprocessed: NDArray[np.float32]) -> float:
        """Return the probability alone, with no layers or maps."""
        index = self.config.findings.index(finding)
        return float(self.optimized.predict_probabilities(preprocessed[None])[0, index])

    def predict(self, pixels: NDArray[np.uint8]) -> SailResult:
        """Analyse one B-scan, (rows, columns). Raise `InputError` for any other image."""
        (result,) = self.predict_slices(pixels[None], cams=True)
        if not result.is_scan:
            raise InputError(InputProblem.NOT_A_BSCAN)
        return result

    def predict_slices(self, pixels: NDArray[np.uint8], cams: bool) -> list[SailResult]:
        """Analyse one batch, (slices, rows, columns). Without `cams`, evidence is the only map."""
        resized = [resize_bscan(one, self.config.size) for one in pixels]
        trunk = self.optimized.run_trunk(np.stack([normalize_intensity(one) for one in resized]))
        return [self._build_result(*row, cams) for row in zip(resized, *trunk, strict=True)]

    def _build_result(
        self, resized: NDArray[np.float32], layer_logits: Tensor, fused: Tensor, cams: bool
    ) -> SailResult:
        layers, head = decode_layers(layer_logits, self.config.lesions), self.network.head
        maps = {name: m.cpu() for name, m in compute_maps(self.optimized.head, fused, cams).items()}
        probabilities = head.compute_logits(maps["evidence"][None].double())[0].sigmoid()
        findings = {
            name: SailPrediction(
                probability=float(probabilities[index]),
                threshold=self.card.thresholds[name],
                bias=float(head.bias[index]),
                maps={method: values[index].numpy() for method, values in maps.items()},
            )
            for index, name in enumerate(self.config.findings)
        }
        uncertain_columns, flags = np.ones_like(layers.confidence, bool), [Flag(FlagCode.NO_LAYERS)]
        if is_scan := quality.is_scan(layers):
            uncertain_columns = quality.find_uncertain_columns(layers)
            flags = quality.list_flags(resized, layers, uncertain_columns)
        scale = self.card.evidence_scale
        return SailResult(findings, layers, uncertain_columns, tuple(flags), scale, is_scan)
