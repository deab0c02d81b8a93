"""The SAIL network (Chang et al., section 3.3): a U-Net, a gated fusion and a pointwise head."""

from typing import NamedTuple

import segmentation_models_pytorch as smp
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from engine.anatomy import BANDS
from engine.sail.config import SailConfig

# The layer head's channels: a softmax over the bands and the classes below, then intraretinal fluid
# on its own, because it lies inside a layer and the layer's lines must continue through it.
UNLAYERED = len(BANDS)  # the optic disc; without `SailConfig.lesions`, also a hole
FOREIGN = UNLAYERED + 1  # not part of a B-scan at all
SUBRETINAL, DETACHMENT, HOLE = LESION_CLASSES = range(FOREIGN + 1, FOREIGN + 4)
FLUID_LOGIT = HOLE + 1
ABSENT_LOGIT = -60.0  # of a class that cannot occur
FUSION_KINDS = ("gate", "encoder", "decoder", "merge", "multiply", "channel_multiply")


class TrunkOutput(NamedTuple):
    layer_logits: Tensor  # (batch, FLUID_LOGIT + 1, input rows, input columns / 2)
    fused: Tensor  # (batch, channels, *grid)


class Fusion(nn.Module):
    """F = a * encoder + (1 - a) * decoder. Projecting before resizing is the same, and cheaper."""

    def __init__(self, encoder_channels: int, config: SailConfig) -> None:
        super().__init__()
        self.grid, self.kind = config.grid, config.fusion
        self.encoded = nn.Identity()  # a hook point for the fused stage of any encoder
        self.semantic = nn.Conv2d(encoder_channels, config.channels, 1)
        self.structural = nn.Conv2d(config.decoder_channels[-1], config.channels, 1)
        self.gate = nn.Parameter(torch.tensor(-1.0))
        if self.kind == "merge":
            self.merge = nn.Conv2d(2 * config.channels, config.channels, 1)

    def forward(self, encoded: Tensor, decoded: Tensor) -> Tensor:
        encoded = self.semantic(self.encoded(encoded).float())
        semantic = F.interpolate(encoded, self.grid, mode="bilinear")
        structural = self.structural(decoded.float())
        if structural.shape[-2:] != self.grid:
            structural = F.adaptive_avg_pool2d(structural, self.grid)
        match self.kind:
            case "gate":
                return torch.lerp(
                    structural, semantic.to(structural), self.gate.sigmoid().to(structural)
                )
            case "encoder":
                return semantic
            case "decoder":
                return structural
            case "merge":
                return self.merge(torch.cat([semantic, structural], 1))
            case "multiply":
                return semantic * structural
            case "channel_multiply":
                return semantic.mean((2, 3), keepdim=True).sigmoid() * structural
        raise ValueError(f"Invalid fusion {self.kind!r}; expected one of {FUSION_KINDS}.")


class EvidenceHead(nn.Module):
    """A two-layer perceptron on each cell. A finding's logit is its cells' sum plus `bias`."""

    def __init__(self, config: SailConfig) -> None:
        super().__init__()
        self.hidden = nn.Linear(config.channels, config.hidden)
        self.readout = nn.Linear(config.hidden, len(config.findings), bias=False)
        self.bias = nn.Parameter(torch.full((len(config.findings),), -4.0))
        self.pooling = config.gain / (config.grid[0] * config.grid[1])
        nn.init.constant_(self.hidden.bias, -0.5)  # most cells start inactive
        nn.init.normal_(self.readout.weight, std=1e-3)

    def forward(self, fused: Tensor) -> Tensor:
        """(batch, channels, *grid) -> signed evidence in logits, (batch, findings, *grid)."""
        cells = self.hidden(fused.permute(0, 2, 3, 1)).relu()
        return self.readout(cells).permute(0, 3, 1, 2).float() * self.pooling

    def compute_logits(self, evidence: Tensor) -> Tensor:
        return evidence.sum((2, 3)) + self.bias


class SailNetwork(nn.Module):
    def __init__(self, config: SailConfig, pretrained: bool = False) -> None:
        super().__init__()
        self.config = config
        unet = smp.Unet(
            f"tu-{config.encoder}",
            encoder_weights=pretrained or None,
            decoder_channels=(*config.decoder_channels, 1),
            in_channels=1,
        )
        self.encoder, self.decoder = unet.encoder, unet.decoder
        # Layers need every row but not every column. The costly full-size block is dropped, and
        # the layer head writes two rows a cell instead.
        del self.decoder.blocks[-1]
        channel_count = FLUID_LOGIT + 1 - (0 if config.lesions else len(LESION_CLASSES))
        self.layer_head = nn.Conv2d(
            config.decoder_channels[-1], 2 * channel_count, (3, 1), padding=(1, 0)
        )
        self.fusion = Fusion(self.encoder.out_channels[config.encoder_stage], config)
        self.head = EvidenceHead(config)

    def run_unet(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        """(batch, 1, rows, columns) -> the encoder's and the decoder's features."""
        stages = self.encoder(pixels)
        return stages[self.config.encoder_stage], self.decoder(stages)

    def compute_layer_logits(self, decoded: Tensor) -> Tensor:
        pairs: Tensor = self.layer_head(decoded).unflatten(1, (-1, 2))
        logits = pairs.transpose(2, 3).flatten(2, 3)
        if self.config.lesions:
            return logits
        absent = torch.full_like(logits[:, : len(LESION_CLASSES)], ABSENT_LOGIT)
        return torch.cat([logits[:, :-1], absent, logits[:, -1:]], 1)

    def run_trunk(self, pixels: Tensor) -> TrunkOutput:
        encoded, decoded = self.run_unet(pixels)
        return TrunkOutput(self.compute_layer_logits(decoded), self.fusion(encoded, decoded))

    def forward(self, pixels: Tensor) -> Tensor:
        """(batch, 1, rows, columns) -> logits, (batch, findings)."""
        return self.head.compute_logits(self.head(self.fusion(*self.run_unet(pixels))))
