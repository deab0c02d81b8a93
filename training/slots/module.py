"""Anatomy-Slot's Lightning module, for pretraining and for the findings."""

from functools import partial

import numpy as np
import torch
from torch import Tensor

from engine.device import get_reduced_dtype
from engine.slots.backbone import Backbone
from engine.slots.config import CHECKS
from engine.slots.network import BilateralPooling, EyeEncoding, SlotsNetwork
from training.data.seeded_dataset import SeededDataset
from training.history import History
from training.losses import compute_finding_loss
from training.slots.dataset import SlotsItem, TrainingView
from training.slots.feature_bank import FeatureBank
from training.slots.losses import (
    compute_anchor_loss,
    compute_homology_loss,
    compute_reconstruction_loss,
    compute_smoothness_loss,
    compute_sparsity_loss,
)
from training.trainer import TrainingModule

FINDING_WEIGHTS = {"diabetes": 3}  # its lesions are the faintest; the default is 1
ANCHOR_WEIGHT, SMOOTHNESS_WEIGHT, HOMOLOGY_WEIGHT, SPARSITY_WEIGHT = 0.5, 0.01, 0.02, 0.03
WHITENING_ITEM_COUNT = 48


class SlotsModule(TrainingModule[SlotsItem]):
    """Without `use_anchors`, no anatomical label is used.

    `positive_weights`, (findings,), scales the positive labels. `None` selects pretraining, which
    has no finding losses.
    """

    def __init__(
        self,
        network: SlotsNetwork,
        dataset: SeededDataset[SlotsItem],
        learning_rates: dict[str, float],
        history: History,
        use_anchors: bool,
        positive_weights: Tensor | None = None,
    ) -> None:
        super().__init__(network, dataset, learning_rates, history)
        self.use_anchors, self.positive_weights = use_anchors, positive_weights

    def _list_backbones(self) -> list[Backbone]:
        return [module for module in self.modules() if isinstance(module, Backbone)]

    def on_fit_start(self) -> None:
        for backbone in self._list_backbones():
            backbone.configure_attention(get_reduced_dtype(self.device))

    def freeze_backbones(self) -> None:
        for backbone in self._list_backbones():
            backbone.requires_grad_(False)
        if isinstance(self.dataset, FeatureBank):
            self.dataset.precompute_blocks(*self._list_backbones())

    def _compute_stem_tokens(self, views: TrainingView) -> Tensor:
        if isinstance(self.dataset, FeatureBank):
            return views.pixels.float()
        return self.network.backbone.run_stem(views.pixels)

    @torch.no_grad()
    def fit_whitening(self) -> None:
        backbone, rng = self.network.backbone.eval(), np.random.default_rng(0)
        items = (self.dataset.sample_item(rng) for _ in range(WHITENING_ITEM_COUNT))
        tokens = [
            backbone(self._compute_stem_tokens(item.views))[1].flatten(0, 1) for item in items
        ]
        backbone.fit_whitening(torch.cat(tokens))
        backbone.train()

    def _compute_finding_losses(
        self, pooling: BilateralPooling, eye_logits: Tensor, batch: SlotsItem
    ) -> dict[str, Tensor]:
        """`eye_logits` is (items, 2, findings)."""
        assert self.positive_weights is not None
        positive_weights = self.positive_weights.to(eye_logits.device)
        weights = [FINDING_WEIGHTS.get(name, 1) for name in self.network.config.findings]
        compute_loss = partial(
            compute_finding_loss,
            positive_weights=positive_weights,
            finding_weights=positive_weights.new_tensor(weights),
        )
        return {
            "patients": 2 * compute_loss(pooling(eye_logits), batch.labels),
            "eyes": 3 * compute_loss(eye_logits + pooling.eye_bias, batch.views.labels),
        }

    def _compute_slot_losses(self, encoding: EyeEncoding, views: TrainingView) -> dict[str, Tensor]:
        network, masks = self.network, encoding.slot_attention.masks
        smoothness = compute_smoothness_loss(masks, network.backbone.grid)
        reconstruction = compute_reconstruction_loss(
            network.decoder(encoding.slot_attention), views
        )
        losses = {
            "reconstruction": network.config.reconstruction * reconstruction,
            "smoothness": SMOOTHNESS_WEIGHT * smoothness,
        }
        if self.use_anchors:
            losses["anchors"] = ANCHOR_WEIGHT * compute_anchor_loss(masks, views)
        if self.use_anchors or self.positive_weights is not None:
            losses["checks"] = len(CHECKS) / 4 * compute_finding_loss(encoding.checks, views.checks)
        return losses

    def _compute_classifier_losses(
        self, encoding: EyeEncoding, batch: SlotsItem
    ) -> dict[str, Tensor]:
        comparison = self.network.comparison
        states = encoding.slot_attention.states.detach().unflatten(0, (-1, 2))
        contents = encoding.contents.unflatten(0, (-1, 2))
        eye_logits, attention = comparison(states, contents, batch.is_paired)
        return self._compute_finding_losses(comparison.verdict, eye_logits, batch) | {
            "homology": HOMOLOGY_WEIGHT * compute_homology_loss(attention),
            "sparsity": SPARSITY_WEIGHT * compute_sparsity_loss(encoding.activations),
        }

    def compute_losses(self, batch: SlotsItem) -> dict[str, Tensor]:
        views = TrainingView(*(tensor.flatten(0, 1) for tensor in batch.views))
        stem_tokens = self._compute_stem_tokens(views)
        encoding = self.network.encode_image(stem_tokens, views.field_fractions)
        with torch.autocast(self.device.type, enabled=False):
            losses = self._compute_slot_losses(encoding, views)
            if self.positive_weights is not None:
                losses |= self._compute_classifier_losses(encoding, batch)
        if baseline := getattr(self.network, "baseline", None):  # it shares no trained parameter
            eye_logits, colours = baseline(stem_tokens, views.field_fractions, batch.is_paired)
            terms = self._compute_finding_losses(baseline.verdict, eye_logits, batch)
            if colours is not None:
                reconstruction = compute_reconstruction_loss(colours, views)
                terms["reconstruction"] = self.network.config.reconstruction * reconstruction
            losses |= {f"baseline_{name}": loss for name, loss in terms.items()}
        return losses
