"""SAIL's configuration. Its field names are keys of the card."""

from dataclasses import dataclass

from engine.config import Config


@dataclass(frozen=True)
class SailConfig(Config):
    findings: tuple[str, ...] = ("amd", "dme", "erm", "other")
    lesions: bool = False  # whether the layer head has the lesion classes
    encoder: str = "resnet18.tv_in1k"
    size: tuple[int, int] = (384, 256)  # input rows and columns
    decoder_channels: tuple[int, ...] = (128, 64, 32, 32)
    encoder_stage: int = 4  # the stage that is fused; its stride is 2 ** stage
    grid: tuple[int, int] = (192, 128)  # fusion rows and columns
    fusion: str = "gate"  # or one of the paper's ablations, in `Fusion`
    channels: int = 16
    hidden: int = 32
    gain: float = 192.0  # scales the pooled logit, because a lesion covers under 1% of `grid`
