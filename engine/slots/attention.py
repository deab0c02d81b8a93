"""Slot attention (the paper's equations 1 to 3), and the decoder that reconstructs from slots."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from engine.slots.backbone import compute_field_mean
from engine.slots.config import SlotsConfig

INITIAL_STATE_NOISE = 0.05  # in training only


def build_perceptron(inputs: int, hidden: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(inputs, hidden), nn.GELU(), nn.Linear(hidden, outputs))


class SlotAttentionOutput(NamedTuple):
    masks: Tensor  # (batch, iterations, tokens, slots): each token's shares sum to 1
    weights: Tensor  # (batch, slots, tokens): each slot's pooling weights, which sum to 1
    states: Tensor  # (batch, slots, state)
    centres: Tensor  # (batch, slots, 2)


class SlotAttention(nn.Module):
    """Beyond the paper: tokens are centred on their own photograph, so that slots follow structure
    rather than pigment or camera; and each token gets its offset from every slot's centre.
    """

    def __init__(self, width: int, positions: Tensor, config: SlotsConfig) -> None:
        super().__init__()
        self.iterations, state = config.iterations, config.state
        self.positions = nn.Buffer(positions, persistent=False)
        self.starts = nn.Parameter(torch.randn(config.slots, state))
        self.embed = nn.Sequential(
            build_perceptron(width + 2, 2 * state, state), nn.LayerNorm(state)
        )
        self.query = nn.Sequential(nn.LayerNorm(state), nn.Linear(state, state, bias=False))
        self.key, self.value = (nn.Linear(state, state, bias=False) for _ in range(2))
        self.update = nn.GRUCell(state, state)
        self.layout = build_perceptron(3 * config.slots, state, config.slots)

    def forward(self, tokens: Tensor, inside: Tensor) -> SlotAttentionOutput:
        batch = len(tokens)
        centred = tokens - compute_field_mean(tokens, inside)[:, None]
        features = self.embed(torch.cat([centred, 4 * self.positions.expand(batch, -1, -1)], -1))
        keys, values = self.key(features).float(), self.value(features).float()
        states = self.starts.expand(batch, -1, -1)
        if self.training:
            states = states + INITIAL_STATE_NOISE * torch.randn_like(states)

        masks, layout = [], 0
        with torch.autocast(tokens.device.type, enabled=False):  # positions need full precision
            for _ in range(self.iterations):
                logits = keys @ self.query(states).mT / keys.shape[-1] ** 0.5 + layout
                masks.append(logits.softmax(-1))
                # Squared, so that the faint edge of a slot's mask contributes little.
                weights = (masks[-1].square() * inside[..., None]).mT
                weights = weights / (weights.sum(-1, keepdim=True) + 1e-2)
                updates = (weights @ values).flatten(0, 1)
                states = self.update(updates, states.flatten(0, 1)).unflatten(0, (batch, -1))
                centres = weights @ self.positions
                offsets = 4 * (self.positions[:, None] - centres[:, None].detach())
                distances = offsets.norm(dim=-1)
                layout = 4 * self.layout(torch.cat([offsets.flatten(2), distances], -1))
        return SlotAttentionOutput(torch.stack(masks, 1), weights, states, centres)


class SlotDecoder(nn.Module):
    """Equations 6 and 7. The slots' own masks do the mixing, so reconstruction shapes them."""

    def __init__(self, tokens: int, config: SlotsConfig) -> None:
        super().__init__()
        self.colour = nn.Linear(config.state, 3)
        self.place = nn.Parameter(torch.zeros(tokens, 1, 3))

    def forward(self, slot_attention: SlotAttentionOutput) -> Tensor:
        """Return each token's colour, (batch, tokens, 3)."""
        colours = (self.colour(slot_attention.states)[:, None] + self.place).sigmoid()
        return (slot_attention.masks[:, -1, ..., None] * colours).sum(2)
