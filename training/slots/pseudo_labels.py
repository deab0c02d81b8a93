"""Zone maps for photographs without anatomical annotations (model-labelled).

A small teacher network learns disc, fovea and vessels from the annotated ones, on frozen tokens.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import cv2
import lightning
import numpy as np
import torch
from numpy.typing import NDArray
from rich.progress import track
from scipy import ndimage, special
from torch import Tensor, nn
from torch.nn import functional as F

from engine.preprocessing.field_of_view import resize_square
from engine.preprocessing.fundus import preprocess_fundus
from engine.slots.config import SlotsConfig
from engine.slots.grid import TokenGrid
from training.augmentation.fundus import FundusSample, jitter_colour, warp_fundus
from training.concurrency import map_parallel
from training.configs.schema import TeacherConfig
from training.data.fundus_anatomy import (
    DISC_CHANNEL,
    FOVEA_CHANNEL,
    VESSEL_CHANNEL,
    read_anatomy_maps,
)
from training.data.fundus_labels import read_training_photos
from training.data.images import read_fundus_field
from training.data.tables import read_table
from training.slots import zones
from training.slots.feature_bank import load_frozen_backbone

CELLS_PER_TOKEN = 4  # along one side of a zone map
BATCH_SIZE, VIEWS_PER_PHOTO = 16, 3
FOVEA_DISTANCE_IN_DISC_RADII = 5.2
MIN_FOVEA_PROBABILITY = 0.15  # applies only when the laterality is unknown


class AnatomyTeacher(nn.Module):
    def __init__(self, width: int, grid: TokenGrid) -> None:
        super().__init__()
        self.grid = grid
        self.embedding = nn.Sequential(nn.Dropout(0.15), nn.Linear(width, 48), nn.GELU())
        self.context = nn.ModuleList(
            nn.Conv2d(48, 48, 3, padding=dilation, dilation=dilation) for dilation in (1, 2, 4)
        )
        self.head = nn.Conv2d(48, 3, 1)
        nn.init.constant_(self.head.get_parameter("bias"), -3)

    def forward(self, tokens: Tensor) -> Tensor:
        """Map patch tokens, (batch, tokens, width), to logits, (batch, 3, side, side)."""
        tokens = F.layer_norm(tokens.float(), tokens.shape[-1:])
        cells = self.embedding(2 * (tokens - tokens.mean(1, keepdim=True)))[:, self.grid.nearest]
        cells = cells.permute(0, 3, 1, 2)
        for layer in self.context:
            cells = cells + F.gelu(layer(cells))
        return self.head(cells)

    def fit_annotations(
        self, tokens: Sequence[Tensor], annotations: Sequence[NDArray[np.float32]], step_count: int
    ) -> None:
        """Each of `annotations` is (tokens, 3): pooled anatomy maps, NaN where missing."""
        optimizer = torch.optim.AdamW(self.parameters(), weight_decay=0.1)
        scheduler = torch.optim.lr_scheduler.OneCycleLR(optimizer, 4e-3, total_steps=step_count)
        targets = torch.from_numpy(np.stack(annotations)).mT.to(tokens[0].device)
        channel_weights = targets.new_tensor([[1.0], [3], [0.5]])
        for _ in track(range(step_count), "Training on disc, fovea and vessels"):
            indices = torch.randint(len(tokens), (BATCH_SIZE,))
            logits = self(torch.stack([tokens[index] for index in indices]))
            logits, batch_targets = logits.flatten(2)[..., self.grid.kept], targets[indices]
            weights = ~batch_targets.isnan() * channel_weights
            F.binary_cross_entropy_with_logits(
                logits, batch_targets.nan_to_num(), weights
            ).backward()
            optimizer.step()
            scheduler.step()
            optimizer.zero_grad()
        self.eval()

    @torch.inference_mode()
    def predict_zone_map(
        self, tokens: Tensor, eye: object, disc_mask: NDArray[np.bool_] | None = None
    ) -> NDArray[np.uint8]:
        """Return the zones that can be located. A given `disc_mask` replaces the predicted one."""
        size = (CELLS_PER_TOKEN * self.grid.side,) * 2
        logits = self(tokens[None])[0].cpu().numpy()
        probabilities = special.expit(logits)
        if disc_mask is None:
            disc = cv2.resize(probabilities[DISC_CHANNEL], size, interpolation=cv2.INTER_CUBIC)
            components, _ = ndimage.label(disc > 0.5)
            disc_mask = (components == components.flat[disc.argmax()]) & (disc > 0.5)
        if disc_mask.sum() < CELLS_PER_TOKEN**2:
            return np.full(size, zones.UNKNOWN_ZONE, np.uint8)
        fovea_logits = np.asarray(cv2.resize(logits[FOVEA_CHANNEL], size), np.float32)
        fovea = _locate_fovea(fovea_logits, disc_mask, eye)
        if fovea is None:
            return np.where(disc_mask, zones.DISC, zones.NOT_DISC).astype(np.uint8)
        zone_map = zones.draw_zone_map(disc_mask, fovea, probabilities[VESSEL_CHANNEL])
        return zones.mark_fovea(zone_map, fovea)


def _locate_fovea(
    logits: NDArray[np.float32], disc_mask: NDArray[np.bool_], eye: object
) -> zones.Point | None:
    """Combine the heatmap `logits` with a Gaussian prior on the fovea's offset from the disc."""
    x, y = zones.create_coordinate_grid(len(disc_mask))
    disc_radius = np.sqrt(4 * disc_mask.mean() / np.pi)
    distance = np.clip(FOVEA_DISTANCE_IN_DISC_RADII * disc_radius, 0.25, 0.75)
    offset_x, offset_y = x - x[disc_mask].mean(), y - y[disc_mask].mean()
    temporal_offset = {"OD": -offset_x, "OS": offset_x}.get(str(eye), abs(offset_x))
    squared_error = (temporal_offset - distance) ** 2 + (offset_y - 0.1 * distance) ** 2
    log_prior = -squared_error / (2 * (0.2 * distance) ** 2)
    weights = special.softmax(2 * (logits.clip(-6, None) + log_prior))
    if eye not in ("OD", "OS") and special.expit((logits * weights).sum()) < MIN_FOVEA_PROBABILITY:
        return None
    return np.array([(x * weights).sum(), (y * weights).sum()])


def write_zone_maps(data_directory: Path, output_path: Path, config: TeacherConfig) -> None:
    """Train the teacher, and write a zone map of each training photograph to a .npz file."""
    lightning.seed_everything(0)
    network_config = SlotsConfig.from_json(config.network)
    backbone, device = load_frozen_backbone(network_config)
    teacher = AnatomyTeacher(backbone.width, backbone.grid).to(device)
    annotated_rows = read_table(data_directory, "fundus_anatomy", "train").to_dict("records")

    def compute_tokens(sample: FundusSample) -> Tensor:
        pixels = preprocess_fundus(sample.pixels, sample.field_mask, network_config.size).pixels
        return backbone(backbone.run_stem(torch.from_numpy(pixels)[None].to(device)))[1][0].half()

    def load_annotated_sample(row: Any) -> FundusSample:
        field = read_fundus_field(data_directory / row["image"])
        return FundusSample.from_field(field, read_anatomy_maps(data_directory, row, field.shape))

    def create_example(seed: int) -> tuple[Tensor, NDArray[np.float32]]:
        rng = np.random.default_rng(seed)
        zoom_range = (0.45, 0.8) if rng.random() < 0.15 else (0.9, 1.3)
        sample = load_annotated_sample(annotated_rows[seed % len(annotated_rows)])
        sample = warp_fundus(sample, rng, zoom_range, mirror=rng.random() < 0.5)
        assert sample.annotations is not None
        return compute_tokens(jitter_colour(sample, rng)), backbone.grid.pool_pixels(
            sample.annotations
        )

    def label_photo(row: Any) -> NDArray[np.uint8]:
        if not isinstance(row.get("disc"), str):
            sample = FundusSample.from_field(read_fundus_field(data_directory / row["image"]))
            return teacher.predict_zone_map(compute_tokens(sample), row.get("eye"))
        sample = load_annotated_sample(row)
        assert sample.annotations is not None
        side = CELLS_PER_TOKEN * backbone.grid.side
        disc_mask = resize_square(sample.annotations[..., DISC_CHANNEL].copy(), side) > 0.5
        return teacher.predict_zone_map(compute_tokens(sample), row.get("eye"), disc_mask)

    seeds = range(VIEWS_PER_PHOTO * len(annotated_rows))
    examples = map_parallel(create_example, seeds, "Encoding annotated photographs")
    tokens, annotations = zip(*examples, strict=True)
    teacher.fit_annotations(tokens, annotations, config.step_count)
    rows = read_training_photos(data_directory, network_config.findings)
    zone_maps = map_parallel(label_photo, rows.to_dict("records"), "Predicting zones")
    save_zone_maps(rows["image"].to_numpy(str), np.stack(zone_maps), output_path)


def save_zone_maps(images: NDArray[np.str_], zone_maps: NDArray[np.uint8], path: Path) -> None:
    np.savez_compressed(path, images=images, marks=zone_maps)
