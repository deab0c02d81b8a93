"""Trains the bridge on embeddings. A B-scan's target is the photograph of the same eye."""

import copy
from typing import Literal, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from engine.hms.bridge import BRIDGE_STAGES, LATENT_WIDTH, Aligner, Bridge, merge_dr_stages

STEP_COUNT = 300  # in each of the two phases
ROWS_PER_STAGE = 32  # in a batch
MOMENTUM, QUEUE_LENGTH, TEMPERATURE = 0.999, 512, 0.1
LOSS_WEIGHTS = {"mse": 10}  # the default is 1

BridgeLoss = Literal["mse", "cosine", "kl", "infonce", "prototype", "mmd", "coral"]


class PairedEmbeddings(NamedTuple):
    """Row i of each field is of one view of one B-scan."""

    scans: Tensor  # (rows, width)
    photos: Tensor  # (rows, width): of the same eye
    eyes: Tensor  # (rows,): a number for each eye
    stages: Tensor  # (rows,): indices into `BRIDGE_STAGES`

    def sample_batch(self) -> PairedEmbeddings:
        """Return `ROWS_PER_STAGE` rows of each stage."""
        weights = torch.stack([self.stages == index for index in range(len(BRIDGE_STAGES))]).float()
        rows = torch.multinomial(weights, ROWS_PER_STAGE, replacement=True).flatten()
        return PairedEmbeddings(*(values[rows] for values in self))


def _compute_contrastive_loss(
    queries: Tensor, query_eyes: Tensor, keys: Tensor, key_eyes: Tensor
) -> Tensor:
    """Return NT-Xent, where every key of the query's eye is a positive."""
    log_probabilities = (queries @ keys.T / TEMPERATURE).log_softmax(1)
    return -log_probabilities[query_eyes[:, None] == key_eyes].mean()


def _train_aligner(aligner: Aligner, pairs: PairedEmbeddings) -> None:
    """Momentum contrast: each modality's queries against the key queues of both."""
    query_encoders = nn.ModuleList([aligner, Aligner(pairs.photos.shape[1])])
    key_encoders = copy.deepcopy(query_encoders).requires_grad_(False)
    queues, queued_eyes = [torch.empty(0, LATENT_WIDTH)] * 2, pairs.eyes[:0]
    optimizer = torch.optim.AdamW(query_encoders.parameters(), 1e-3, weight_decay=0.1)
    for _ in range(STEP_COUNT):
        batch = pairs.sample_batch()
        modalities = batch.scans, batch.photos
        queued_eyes = torch.cat([batch.eyes, queued_eyes])[:QUEUE_LENGTH]
        queues = [
            torch.cat([encoder(embeddings), queue])[:QUEUE_LENGTH]
            for encoder, embeddings, queue in zip(key_encoders, modalities, queues, strict=True)
        ]
        losses = [
            _compute_contrastive_loss(encoder(embeddings), batch.eyes, keys, queued_eyes)
            for encoder, embeddings in zip(query_encoders, modalities, strict=True)
            for keys in queues
        ]
        optimizer.zero_grad()
        torch.stack(losses).sum().backward()
        optimizer.step()
        for key, query in zip(key_encoders.parameters(), query_encoders.parameters(), strict=True):
            key.lerp_(query.detach(), 1 - MOMENTUM)


def _compute_projector_losses(
    bridge: Bridge, head: nn.Module, batch: PairedEmbeddings
) -> dict[str, Tensor]:
    """Return the paper's seven losses."""
    scans, targets, eyes, stages = batch
    projected = bridge(scans)
    source, target = bridge.compute_direction(projected), bridge.compute_direction(targets)

    def compute_kernel_mean(first: Tensor, second: Tensor) -> Tensor:
        return (first @ second.T - 1).exp().mean()

    return {
        "mse": F.mse_loss(projected, targets),
        "cosine": 1 - (source * target).sum(1).mean(),
        "kl": F.kl_div(
            merge_dr_stages(head(projected)),
            merge_dr_stages(head(targets)),
            reduction="batchmean",
            log_target=True,
        ),
        "infonce": _compute_contrastive_loss(source, eyes, target, eyes),
        "prototype": F.cross_entropy(bridge.compute_similarity(projected) / TEMPERATURE, stages),
        "mmd": compute_kernel_mean(source, source)
        + compute_kernel_mean(target, target)
        - 2 * compute_kernel_mean(source, target),
        "coral": ((source @ source.T).square() + (target @ target.T).square()).mean()
        - 2 * (source @ target.T).square().mean(),
    }


def train_bridge(
    pairs: PairedEmbeddings, head: nn.Module, excluded_loss: BridgeLoss | None = None
) -> Bridge:
    """Train the aligner, and then the projector. `head` is the DR stager's frozen classifier."""
    torch.manual_seed(0)
    bridge = Bridge(pairs.photos.shape[1])
    for index in range(len(BRIDGE_STAGES)):
        bridge.prototypes[index] = pairs.photos[pairs.stages == index].mean(0)
    _train_aligner(bridge.align, pairs)
    bridge.align.requires_grad_(False)
    optimizer = torch.optim.AdamW(bridge.project.parameters(), 1e-3, weight_decay=0.1)
    for _ in range(STEP_COUNT):
        losses = _compute_projector_losses(bridge, head, pairs.sample_batch())
        terms = [
            LOSS_WEIGHTS.get(name, 1) * loss
            for name, loss in losses.items()
            if name != excluded_loss
        ]
        optimizer.zero_grad()
        torch.stack(terms).sum().backward()
        optimizer.step()
    return bridge.eval().requires_grad_(False)
