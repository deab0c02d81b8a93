"""The paper's baselines without slots. One is trained alongside the slots, for comparison."""

import torch
from torch import Tensor, nn

from engine.slots.attention import build_perceptron
from engine.slots.backbone import BackboneNetwork, compute_field_mean
from engine.slots.config import SlotsConfig
from engine.slots.network import BilateralPooling

BASELINE_KINDS = ("pooled", "class_token", "patch_attention", "reconstructing")


class BaselineNetwork(BackboneNetwork):
    """Represents an eye by its mean token, or by its class token.

    With "patch_attention", each token first attends to the other eye's tokens. With
    "reconstructing", the mean token must also reconstruct the photograph's colours.
    The attribute names are checkpoint keys.
    """

    def __init__(self, config: SlotsConfig) -> None:
        super().__init__(config)
        if config.baseline not in BASELINE_KINDS:
            raise ValueError(
                f"Invalid `baseline` {config.baseline!r}; expected one of {BASELINE_KINDS}."
            )
        width = self.backbone.width
        classifier = build_perceptron(width, 2 * config.content, len(config.findings))
        self.classify = nn.Sequential(nn.Dropout(0.1), classifier)
        self.verdict = BilateralPooling(len(config.findings))
        if config.baseline == "patch_attention":
            self.across = nn.MultiheadAttention(width, config.heads, batch_first=True)
        if config.baseline == "reconstructing":
            self.decoder = nn.Linear(width, 3 * len(self.backbone.grid.kept))

    def forward(
        self, stem_tokens: Tensor, field_fractions: Tensor, is_paired: Tensor
    ) -> tuple[Tensor, Tensor | None]:
        """Return unbiased logits, (items, 2, findings), and any reconstructed colours.

        `stem_tokens` and `field_fractions` have two consecutive rows for each of `is_paired`.
        """
        class_token, tokens = self.backbone(stem_tokens)
        if self.config.baseline == "patch_attention":
            indices = torch.arange(len(tokens), device=tokens.device)
            fellow_tokens = tokens[indices ^ is_paired.repeat_interleave(2)]
            tokens = (
                tokens + self.across(tokens, fellow_tokens, fellow_tokens, need_weights=False)[0]
            )
        if self.config.baseline == "class_token":
            embeddings = class_token
        else:
            embeddings = compute_field_mean(tokens, field_fractions)
        colours = None
        if self.config.baseline == "reconstructing":
            colours = self.decoder(embeddings).unflatten(1, (-1, 3)).sigmoid()
        return self.classify(embeddings).float().unflatten(0, (-1, 2)), colours
