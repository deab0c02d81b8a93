"""Select the device that the networks run on, and their precision."""

import re

import torch

from engine.errors import Refusal


def is_cuda_supported(index: int = 0) -> bool:
    """`torch.cuda.is_available` is true even for a card that this build has no kernels for."""
    if not torch.cuda.is_available() or index >= torch.cuda.device_count():
        return False
    major, minor = torch.cuda.get_device_capability(index)
    builds = re.findall(r"(sm|compute)_(\d+)(\d)", " ".join(torch.cuda.get_arch_list()))
    # A binary runs on later cards of its own major version, and PTX on every later card.
    return bool(torch.version.hip) or any(
        (int(built_major), int(built_minor)) <= (major, minor)
        and (kind == "compute" or int(built_major) == major)
        for kind, built_major, built_minor in builds
    )


def select_best_device() -> torch.device:
    if is_cuda_supported():
        return torch.device("cuda")
    return torch.device("mps" if torch.backends.mps.is_available() else "cpu")


def parse_device(name: str) -> torch.device:
    """Return the device called `name`, or raise `Refusal` if it cannot run the models."""
    if not re.fullmatch(r"cpu|mps|cuda(:\d{1,2})?", name):
        raise Refusal(f"Invalid device {name!r}; expected auto, cpu, mps, cuda or cuda:N.")
    device = torch.device(name)
    if device.type == "cuda" and not is_cuda_supported(device.index or 0):
        raise Refusal(f"Device {name!r} is absent, or too old for this build of PyTorch.")
    if device.type == "mps" and not torch.backends.mps.is_available():
        raise Refusal(f"Device {name!r} is not available on this computer.")
    return device


def get_batch_size(device: torch.device) -> int:
    """Return the slices in a batch. On a CPU, more than one overflows the cache."""
    return 1 if device.type == "cpu" else 16


def get_reduced_dtype(device: torch.device) -> torch.dtype:
    """Return the narrowest float that the hardware computes natively; emulated ones are slower."""
    if device.type != "cpu":
        return torch.float16
    return torch.bfloat16 if torch.cpu.get_capabilities().get("avx512_bf16") else torch.float32


def send_to_device(batch: torch.Tensor, device: torch.device, dtype: torch.dtype) -> torch.Tensor:
    """From pinned memory, the copy to a CUDA device does not block the CPU."""
    pinned = device.type == "cuda"
    return (batch.pin_memory() if pinned else batch).to(device, non_blocking=pinned).to(dtype)
