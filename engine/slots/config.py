"""Anatomy-Slot's configuration, and where its frozen backbone comes from."""

from dataclasses import dataclass
from pathlib import Path

from engine.config import Config
from engine.errors import Refusal

FINDINGS = ("normal", "diabetes", "glaucoma", "cataract", "amd", "hypertension", "myopia", "other")
CHECKS = ("right_eye", "foreign", "wide", "blurred", "macula_hidden")  # per-photograph outputs


@dataclass(frozen=True)
class SlotsConfig(Config):
    findings: tuple[str, ...] = FINDINGS
    backbone: str = "vit_small_patch14_dinov2.lvd142m"  # any timm VisionTransformer
    revision: str = "4610ca143709d58a633b6397a74412c2c3842454"  # of its Hugging Face repository
    backbone_file: str = ""  # a local checkpoint to load instead, such as RETFound's
    stem: int = 0  # the number of leading frozen blocks, whose tokens can be cached for training
    adapters: int = 16  # their rank in the blocks between those and the last; the paper has none
    size: int = 448
    slots: int = 8
    iterations: int = 3
    heads: int = 8
    state: int = 96  # the width of a slot's state
    content: int = 256  # the width of a slot's pooled features
    centred: int = 192  # how many of those are centred on their photograph's mean
    # The paper's ablations.
    bilateral: bool = True  # without, each eye attends to itself
    reconstruction: float = 0.5  # the weight of that loss: the paper's lambda
    baseline: str = "pooled"  # the model that is trained beside the slots, for comparison

    def fetch_backbone(self, download: bool = True) -> Path:
        """Return the checkpoint's path. A pinned revision that is in the cache needs no network."""
        if self.backbone_file:
            if not Path(self.backbone_file).is_file():
                raise Refusal(f"{self.backbone_file}: the backbone's file is missing.")
            return Path(self.backbone_file)
        import huggingface_hub  # slow to import, and a card is read without it

        repository = f"timm/{self.backbone}"
        try:
            file = huggingface_hub.hf_hub_download(
                repository,
                "model.safetensors",
                revision=self.revision,
                local_files_only=not download,
            )
        except Exception:  # the hub passes on the errors of whichever HTTP client it uses
            raise Refusal(
                f"Photographs need {repository} from Hugging Face, once, and it could not be "
                "downloaded. Go online and try again, or see docs/slots.md."
            ) from None
        return Path(file)
