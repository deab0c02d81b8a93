"""The bridge (the paper's section 2.2.3): maps a B-scan's embedding to a photograph's."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

BRIDGE_STAGES = ("npdr", "proliferative")  # all that the paired eyes' labels distinguish
LATENT_WIDTH = 128


class Aligner(nn.Module):
    """Maps one modality's embedding to the unit sphere of the shared latent space."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            nn.BatchNorm1d(width, affine=False), nn.Dropout(0.5), nn.Linear(width, LATENT_WIDTH)
        )

    def forward(self, embedding: Tensor) -> Tensor:
        return F.normalize(self.layers(embedding))


class Bridge(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.align = Aligner(width)
        self.project = nn.Sequential(
            nn.Linear(LATENT_WIDTH, 2 * LATENT_WIDTH), nn.GELU(), nn.Linear(2 * LATENT_WIDTH, width)
        )
        self.prototypes = nn.Buffer(
            torch.zeros(len(BRIDGE_STAGES), width)
        )  # photographs' mean embeddings

    def forward(self, embedding: Tensor) -> Tensor:
        return self.prototypes.mean(0) + self.project(self.align(embedding))

    def compute_direction(self, fundus_embedding: Tensor) -> Tensor:
        """Subtract the prototypes' mean first, because raw embeddings are nearly parallel."""
        return F.normalize(fundus_embedding - self.prototypes.mean(0))

    def compute_similarity(self, fundus_embedding: Tensor) -> Tensor:
        """(batch, width) -> the cosine to each prototype, (batch, stages)."""
        return self.compute_direction(fundus_embedding) @ self.compute_direction(self.prototypes).T


def merge_dr_stages(logits: Tensor) -> Tensor:
    """Convert the DR stager's logits to log probabilities of `BRIDGE_STAGES`, given retinopathy."""
    return torch.stack([logits[:, 1:-1].logsumexp(1), logits[:, -1]], 1).log_softmax(1)
