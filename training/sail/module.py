"""SAIL's Lightning module, for both stages."""

from torch import Tensor

from engine.sail.network import SailNetwork
from training.configs.schema import StageConfig
from training.history import History
from training.losses import compute_finding_loss
from training.sail.dataset import SailDataset, SailItem
from training.sail.evidence_targets import compute_evidence_penalties
from training.sail.losses import (
    compute_auxiliary_loss,
    compute_class_loss,
    compute_evidence_loss,
    compute_fluid_loss,
)
from training.trainer import TrainingModule

# As fractions of stage II.
EVIDENCE_RAMP_START, EVIDENCE_RAMP_LENGTH = 0.13, 0.26
BATCH_NORM_FREEZE_START = 0.65
MIN_BATCH_NORM_SIZE = 32  # from which a batch's statistics are near the running ones
FINDING_WEIGHT = 0.4  # for each finding


class SailModule(TrainingModule[SailItem]):
    def __init__(
        self, network: SailNetwork, dataset: SailDataset, config: StageConfig, history: History
    ) -> None:
        learning_rates = {"encoder": config.learning_rate, "": 4 * config.learning_rate}
        super().__init__(network, dataset, learning_rates, history)
        self.trains_findings = bool(dataset.findings)
        self.has_small_batches = config.batch_size < MIN_BATCH_NORM_SIZE

    def on_train_epoch_start(self) -> None:
        # Small batches make each scan's logit depend on the others, so stage II then ends on the
        # running statistics that inference uses. Without dropout, eval mode changes nothing else.
        is_late = self.current_epoch >= BATCH_NORM_FREEZE_START * (self.trainer.max_epochs or 1)
        self.network.train(not (self.trains_findings and self.has_small_batches and is_late))

    def _compute_evidence_weight(self) -> float:
        """At full weight from the start, the regulariser would collapse new evidence to zero."""
        if len(self.history) > 2:  # an earlier run of stage II trained the head
            return 1
        progress = self.global_step / self.total_steps
        return min(max(progress - EVIDENCE_RAMP_START, 0) / EVIDENCE_RAMP_LENGTH, 1)

    def compute_losses(self, batch: SailItem) -> dict[str, Tensor]:
        network, config = self.network, self.network.config
        encoded, decoded = network.run_unet(batch.pixels)
        layer_logits = network.compute_layer_logits(decoded)
        losses = {
            "layers": compute_class_loss(layer_logits, batch.bands, batch.precision),
            "fluid": compute_fluid_loss(layer_logits, batch.fluid_mask),
        }
        if not self.trains_findings:
            return losses
        evidence = network.head(network.fusion(encoded, decoded))
        finding_loss = compute_finding_loss(network.head.compute_logits(evidence), batch.labels)
        losses["findings"] = FINDING_WEIGHT * len(config.findings) * finding_loss
        if config.fusion != "decoder":
            semantic_features = network.fusion.semantic(encoded)
            losses["auxiliary"] = compute_auxiliary_loss(semantic_features, batch.labels)
        penalties = compute_evidence_penalties(batch, config.findings, config.grid)
        evidence_loss = compute_evidence_loss(evidence, *penalties)
        losses["evidence"] = self._compute_evidence_weight() * evidence_loss
        return losses
