"""The Anatomy-Slot network (the paper's section 3): slots in each eye, then across the two."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from engine.slots.attention import SlotAttention, SlotAttentionOutput, SlotDecoder, build_perceptron
from engine.slots.backbone import BackboneNetwork, compute_field_mean
from engine.slots.config import CHECKS, SlotsConfig

POOLING_EXPONENT = 5  # of the mean over a slot: a few haemorrhages are not averaged away
POOLING_EPSILON = 1e-12  # added to that mean, whose root is too steep at zero


class EyeEncoding(NamedTuple):
    """One photograph, before cross-attention."""

    slot_attention: SlotAttentionOutput
    activations: Tensor  # (batch, tokens, content): raised to `POOLING_EXPONENT`; never negative
    contents: Tensor  # (batch, slots, content): the power mean of each slot's activations
    checks: Tensor  # (batch, CHECKS): logits


class BilateralPooling(nn.Module):
    """A patient's logit lies between those of the two eyes, whichever of them comes first."""

    def __init__(self, findings: int) -> None:
        super().__init__()
        self.lean = nn.Parameter(torch.zeros(findings))  # towards the higher logit
        self.eye_bias = nn.Parameter(torch.full((findings,), -2.0))
        self.bias = nn.Parameter(torch.full((findings,), -2.0))

    def forward(self, eyes: Tensor) -> Tensor:
        """(batch, 2, findings) -> (batch, findings)."""
        # Each eye keeps a quarter at least, so the milder of two diseased eyes never looks clear.
        max_weight = 0.5 + 0.25 * (8 * self.lean).tanh()
        return torch.lerp(eyes.amin(1), eyes.amax(1), max_weight) + self.bias


class BilateralComparison(nn.Module):
    """Cross-attention both ways (equations 4 and 5), and the classifier.

    From the contents on there are only ReLUs and no biases, so with the attention held constant,
    gradient times content splits each logit exactly among the slots of both eyes.
    """

    def __init__(self, config: SlotsConfig) -> None:
        super().__init__()
        self.heads, self.bilateral, content = config.heads, config.bilateral, config.content
        self.match = nn.Linear(config.state, config.heads * 16, bias=False)  # queries and keys
        self.gain = nn.Parameter(torch.ones(config.slots, content))
        self.refine = nn.Linear(3 * content, content, bias=False)
        self.classify = nn.Sequential(
            nn.Dropout(0.1),
            nn.Linear(content, 2 * content, bias=False),
            nn.ReLU(),
            nn.Linear(2 * content, len(config.findings), bias=False),
        )
        # Beside the path through the attention: on its own, that one learns rare findings poorly.
        self.direct = nn.Linear(config.slots * content, len(config.findings), bias=False)
        nn.init.zeros_(self.direct.weight)
        self.verdict = BilateralPooling(len(config.findings))

    def compute_attention(self, states: Tensor, others: Tensor) -> Tensor:
        """(..., slots, state) twice -> (..., heads, slots, the other eye's slots)."""
        queries, keys = (
            F.normalize(self._split_heads(self.match(s)), dim=-1) for s in (states, others)
        )
        return (6 * queries @ keys.mT).softmax(-1)

    def _split_heads(self, slots: Tensor) -> Tensor:
        return slots.unflatten(-1, (self.heads, -1)).transpose(-2, -3)

    def classify_eyes(self, contents: Tensor, others: Tensor, attention: Tensor) -> Tensor:
        """(..., slots, content) twice -> (..., findings), before any bias."""
        own = contents * self.gain
        attended = (attention @ self._split_heads(others * self.gain)).transpose(-2, -3).flatten(-2)
        refined = self.refine(torch.cat([own, attended, (own - attended).abs()], -1)).relu()
        return 4 * self.classify(refined.mean(-2)) + self.direct(contents.flatten(-2))

    def forward(self, states: Tensor, contents: Tensor, paired: Tensor) -> tuple[Tensor, Tensor]:
        """(batch, 2, slots, ...) -> each eye's logits and attention.

        An eye that is not `paired`, (batch,), attends to itself: cross-attention is switched off.
        """
        is_paired = paired[:, None, None, None] & self.bilateral
        attention = self.compute_attention(states, states.flip(1).where(is_paired, states))
        return self.classify_eyes(
            contents, contents.flip(1).where(is_paired, contents), attention
        ), attention


class SlotsNetwork(BackboneNetwork):
    def __init__(self, config: SlotsConfig) -> None:
        super().__init__(config)
        width, positions = self.backbone.width, torch.tensor(self.backbone.grid.positions)
        self.slots = SlotAttention(width, positions, config)
        self.decoder = SlotDecoder(len(positions), config)
        self.signs = nn.Linear(width, config.content)
        self.inspect = build_perceptron(
            2 * width + config.slots * (config.state + 2), 128, len(CHECKS)
        )
        self.comparison = BilateralComparison(config)

    def encode_image(self, stem_tokens: Tensor, inside: Tensor) -> EyeEncoding:
        """`inside` is each token's fraction within the field of view, (batch, tokens)."""
        class_token, tokens = self.backbone(stem_tokens)
        slot_attention = self.slots(tokens, inside)
        mean = compute_field_mean(tokens, inside)
        # The uncentred features keep global information, such as a cataract's haze.
        centred = self.config.centred
        offset = F.pad(mean @ self.signs.weight[:centred].T, (0, self.config.content - centred))
        activations = (self.signs(tokens) - offset[:, None]).float().relu() ** POOLING_EXPONENT
        with torch.autocast(stem_tokens.device.type, enabled=False):
            # Detached: the findings' loss must not change a structure's outline.
            contents = (slot_attention.weights.detach() @ activations + POOLING_EPSILON) ** (
                1 / POOLING_EXPONENT
            )
            layout = (
                slot_attention.states.flatten(1),
                8 * slot_attention.centres.flatten(1).detach(),
            )
            checks = self.inspect(torch.cat([class_token, mean, *layout], -1))
        return EyeEncoding(slot_attention, activations, contents, checks)

    def forward(self, pixels: Tensor, inside: Tensor) -> Tensor:
        """One patient, an eye at a time: (2, size, size, 3) -> logits, (1, findings)."""
        eyes = [
            self.encode_image(self.backbone.run_stem(pixels[[i]]), inside[[i]]) for i in range(2)
        ]
        states = torch.stack([eye.slot_attention.states for eye in eyes], 1)
        contents = torch.stack([eye.contents for eye in eyes], 1)
        paired = torch.ones(1, dtype=torch.bool, device=pixels.device)
        return self.comparison.verdict(self.comparison(states, contents, paired)[0])
