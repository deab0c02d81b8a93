"""Restore a trained network, and make its inference fast without changing what it computes."""

from collections.abc import Callable
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn.utils.fusion import fuse_conv_bn_eval


def restore_network[Network: nn.Module](
    build_network: Callable[[], Network], tensors: dict[str, Tensor], prefix: str = ""
) -> Network:
    """Return a float32 network on the CPU, from the `tensors` whose names start with `prefix`."""
    with torch.device("meta"):  # skips a random initialisation that would be overwritten
        network = build_network()
    state = {name.removeprefix(prefix): t for name, t in tensors.items() if name.startswith(prefix)}
    network.load_state_dict(state, assign=True)
    return network.float().eval().requires_grad_(False)


def optimize_for_inference(module: nn.Module, dtype: torch.dtype) -> None:
    """In place, fold each batch norm into the preceding convolution and convert to `dtype`."""
    for parent in list(module.modules()):
        for (conv_name, conv), (norm_name, norm) in pairwise(list(parent.named_children())):
            if isinstance(conv, nn.Conv2d) and isinstance(norm, nn.BatchNorm2d):
                setattr(parent, conv_name, fuse_conv_bn_eval(conv, norm))
                # timm keeps some activations inside their norms.
                setattr(parent, norm_name, getattr(norm, "act", nn.Identity()))
    module.to(dtype=dtype, memory_format=torch.channels_last)  # type: ignore[call-overload]


def optimize_encoder(encoder: nn.Module, dtype: torch.dtype) -> None:
    """Like `optimize_for_inference`, for a timm backbone whose input is float32.

    An EfficientNet's stem and first stage stay in float32: in bfloat16 they alone move a
    probability by up to 0.04.
    """
    optimize_for_inference(encoder, torch.float32)
    modules = list(encoder.children())
    if hasattr(encoder, "conv_stem"):
        blocks = encoder.get_submodule("blocks")
        modules = [*list(blocks.children())[1:], *modules[modules.index(blocks) + 1 :]]
    for module in modules:
        module.to(dtype)
    modules[0].register_forward_pre_hook(lambda _, inputs: inputs[0].to(dtype))
