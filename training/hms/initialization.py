"""Builds a classifier from ImageNet weights or an earlier run, and freezes its first stages."""

import copy
from collections.abc import Callable
from pathlib import Path
from typing import Any

import lightning
import torch
from timm.models.efficientnet import EfficientNet
from torch import Tensor, nn

from engine.hms.config import HmsConfig
from engine.hms.network import Classifier
from engine.optimization import optimize_for_inference
from training.checkpoints import load_checkpoint
from training.configs.schema import NetworkValues
from training.history import History

CACHE_BATCH_SIZE = 2  # the activations of this many images fit in a CPU's cache


def freeze_first_stages(encoder: Any, stage_count: int) -> None:
    """Freeze and fuse the first `stage_count` stages of `encoder`, if it is an EfficientNet.

    Three stages take two thirds of a CPU's step. Call this after loading the weights. The keys of
    `encoder.state_dict()` do not change.
    """
    if not stage_count or not issubclass(type(encoder), EfficientNet):
        return
    frozen = nn.Sequential(encoder.conv_stem, encoder.bn1, *encoder.blocks[:stage_count])
    frozen = copy.deepcopy(frozen.requires_grad_(False)).eval()
    optimize_for_inference(frozen, torch.float32)
    trainable = nn.Sequential(*encoder.blocks[stage_count:], encoder.conv_head, encoder.bn2)

    def forward_features(pixels: Tensor) -> Tensor:
        frozen.to(pixels.device)
        return trainable(torch.cat([frozen(chunk) for chunk in pixels.split(CACHE_BATCH_SIZE)]))

    encoder.forward_features = forward_features


def initialize_classifier(
    create_network: Callable[[HmsConfig, bool], Classifier],
    start: Path | None,
    network_values: NetworkValues,
    frozen_stage_count: int,
) -> tuple[Classifier, History]:
    """Return the network and its history. `network_values` override the config of `start`."""
    lightning.seed_everything(0)
    if start:
        checkpoint = load_checkpoint(start)
        network = create_network(HmsConfig.from_json(checkpoint.config | network_values), False)
        network.load_state_dict(checkpoint.tensors)
        history = checkpoint.history
    else:
        network, history = create_network(HmsConfig.from_json(network_values), True), []
    freeze_first_stages(network.encoder, frozen_stage_count)
    return network, history
