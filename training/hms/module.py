"""The Lightning modules of HMS's three classifiers."""

import torch
from torch import Tensor

from engine.hms.network import AmdStager, Classifier
from training.configs.schema import ParentStageConfig
from training.history import History
from training.hms.dataset import BscanDataset, HmsItem
from training.hms.losses import compute_coactivation_loss, compute_focal_loss, compute_ordinal_loss
from training.losses import compute_staging_loss
from training.trainer import TrainingModule

PROTOTYPE_LOSS_WEIGHT = 0.3
ORDINAL_LOSS_WEIGHT = 0.3
COACTIVATION_FINDINGS = ("amd", "dr")


class ParentModule(TrainingModule[HmsItem]):
    def __init__(
        self,
        network: Classifier,
        dataset: BscanDataset,
        config: ParentStageConfig,
        history: History,
        class_weights: Tensor,
    ) -> None:
        super().__init__(network, dataset, {"": config.learning_rate}, history)
        self.class_weights, self.coactivation = class_weights, config.coactivation

    def compute_losses(self, batch: HmsItem) -> dict[str, Tensor]:
        logits = self.network(batch.pixels).logits
        class_weights = self.class_weights.to(logits.device)
        losses = {"findings": compute_focal_loss(logits, batch.labels, class_weights)}
        if self.coactivation:
            indices = [self.network.config.findings.index(name) for name in COACTIVATION_FINDINGS]
            penalty = compute_coactivation_loss(logits[:, indices], batch.labels[:, indices])
            losses["coactivation"] = self.coactivation * penalty
        return losses


class AmdModule(TrainingModule[HmsItem]):
    """Trains the AMD stager on the features of a frozen `parent`, which is not checkpointed."""

    def __init__(
        self,
        network: AmdStager,
        dataset: BscanDataset,
        learning_rate: float,
        history: History,
        parent: Classifier,
    ) -> None:
        super().__init__(network, dataset, {"": learning_rate}, history)
        self.parent, self.strict_loading = parent, False

    def compute_losses(self, batch: HmsItem) -> dict[str, Tensor]:
        with torch.no_grad():
            parent_output = self.parent.eval()(batch.pixels)
        logits, similarities = self.network(batch.pixels, parent_output)
        return {
            "stages": compute_staging_loss(logits, batch.labels),
            "prototypes": PROTOTYPE_LOSS_WEIGHT * compute_staging_loss(similarities, batch.labels),
        }

    def state_dict(self) -> dict[str, Tensor]:  # type: ignore[override]
        return self.network.state_dict(prefix="network.")


class DrModule(TrainingModule[HmsItem]):
    def compute_losses(self, batch: HmsItem) -> dict[str, Tensor]:
        logits = self.network(batch.pixels).logits
        return {
            "stages": compute_staging_loss(logits, batch.labels),
            "order": ORDINAL_LOSS_WEIGHT * compute_ordinal_loss(logits, batch.labels),
        }
