"""The networks of HMS (the paper's section 2): one encoder template, and light heads on it."""

from typing import NamedTuple

import timm
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from engine.hms.bridge import LATENT_WIDTH, Bridge
from engine.hms.config import HmsConfig

COSINE_SCALE = 10  # the inverse temperature of the softmax over prototypes


class ClassifierOutput(NamedTuple):
    features: Tensor  # (batch, width, rows, columns)
    embedding: Tensor  # (batch, width): their mean
    logits: Tensor  # (batch, outputs)


class Classifier(nn.Module):
    """A backbone, global average pooling and one linear layer."""

    def __init__(self, config: HmsConfig, channels: int, outputs: int, pretrained: bool) -> None:
        super().__init__()
        self.config = config
        self.encoder = timm.create_model(
            config.backbone, pretrained, in_chans=channels, num_classes=0, drop_path_rate=0.15
        )
        self.width: int = self.encoder.num_features  # type: ignore[assignment]
        self.features, self.dropout = nn.Identity(), nn.Dropout(0.2)  # the first is a hook point
        self.head = nn.Linear(self.width, outputs)

    def forward(self, pixels: Tensor) -> ClassifierOutput:
        features = self.features(self.encoder.forward_features(pixels).float())  # type: ignore[operator]
        embedding = features.mean((2, 3))
        return ClassifierOutput(features, embedding, self.head(self.dropout(embedding)).float())


def build_parent(config: HmsConfig, pretrained: bool = False) -> Classifier:
    return Classifier(config, 1, len(config.findings), pretrained)


def build_dr_stager(config: HmsConfig, pretrained: bool = False) -> Classifier:
    return Classifier(config, 3, len(config.dr_stages), pretrained)


class AmdStager(nn.Module):
    """Section 2.2.2: its own features, the parent's context, and similarity to each prototype."""

    def __init__(self, config: HmsConfig) -> None:
        super().__init__()
        self.config, stages = config, len(config.amd_stages)
        self.own = Classifier(config, 1, LATENT_WIDTH, pretrained=False)
        context = self.own.width + len(config.findings)
        self.context = nn.Sequential(nn.Dropout(0.3), nn.Linear(context, LATENT_WIDTH))
        self.prototypes = nn.Parameter(torch.randn(stages, LATENT_WIDTH))
        self.fuse = nn.Sequential(
            nn.Linear(2 * LATENT_WIDTH + stages, LATENT_WIDTH),
            nn.GELU(),
            nn.Linear(LATENT_WIDTH, stages),
        )

    def forward(self, pixels: Tensor, parent_output: ClassifierOutput) -> tuple[Tensor, Tensor]:
        """Return the stages' logits, and those of the prototypes alone."""
        return self.classify_embeddings(
            self.own(pixels).logits, parent_output.embedding, parent_output.logits
        )

    def classify_embeddings(
        self, own: Tensor, parent_embedding: Tensor, parent_logits: Tensor
    ) -> tuple[Tensor, Tensor]:
        """The part of `forward` after the encoders. `own` is (batch, LATENT_WIDTH)."""
        context = self.context(torch.cat([parent_embedding, parent_logits.sigmoid()], 1))
        similarities = COSINE_SCALE * F.normalize(own) @ F.normalize(self.prototypes).T
        return self.fuse(torch.cat([own, context, similarities], 1)).float(), similarities.float()


class HmsNetworks(nn.Module):
    """Every network in the weights file."""

    def __init__(self, config: HmsConfig) -> None:
        super().__init__()
        self.parent, self.amd, self.dr = (
            build_parent(config),
            AmdStager(config),
            build_dr_stager(config),
        )
        self.bridge = Bridge(self.parent.width)
