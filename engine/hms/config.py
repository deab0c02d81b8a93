"""HMS's configuration. Its field names are keys of the card."""

from dataclasses import dataclass

from engine.config import Config


@dataclass(frozen=True)
class HmsConfig(Config):
    findings: tuple[str, ...] = ("normal", "amd", "dr", "dme")
    amd_stages: tuple[str, ...] = ("drusen", "suspected_mnv", "mnv")  # mildest first
    dr_stages: tuple[str, ...] = ("none", "mild", "moderate", "severe", "proliferative")
    backbone: str = "tf_efficientnet_b0.ns_jft_in1k"  # or resnet18, resnet34, convnext_tiny
    scan_size: tuple[int, int] = (384, 256)  # rows and columns
    photo_size: int = 448
