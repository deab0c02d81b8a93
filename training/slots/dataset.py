"""Anatomy-Slot's training items: two augmented views of fundus photographs each."""

from dataclasses import dataclass, replace
from enum import Enum, auto
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
import torch
from numpy.random import Generator
from numpy.typing import NDArray
from torch import Tensor
from torch.utils.data import default_collate

from engine.preprocessing.fundus import preprocess_fundus
from engine.slots.config import CHECKS, SlotsConfig
from engine.slots.grid import TokenGrid
from training.augmentation import fundus
from training.augmentation.fundus import FUNDUS_SIZE, FundusSample
from training.augmentation.out_of_distribution import (
    NonFundusImages,
    load_non_fundus_images,
    sample_non_fundus,
)
from training.concurrency import map_parallel
from training.configs import get_source_config
from training.data.fundus_labels import read_training_photos
from training.data.images import read_fundus_field
from training.data.seeded_dataset import SeededDataset
from training.data.tables import get_source_setting, read_table
from training.slots import zones


class Corruption(Enum):
    NONE = auto()
    FRAMING = auto()
    DEFOCUS = auto()
    CATARACT = auto()
    OCCLUSION = auto()
    OUT_OF_DISTRIBUTION = auto()


UNPAIRED_CORRUPTIONS = {
    Corruption.NONE: 0.6,
    Corruption.FRAMING: 0.13,
    Corruption.DEFOCUS: 0.07,
    Corruption.OCCLUSION: 0.1,
    Corruption.OUT_OF_DISTRIBUTION: 0.1,
}
# Hard examples are unpaired views of what the data lacks: dust, and ambiguous laterality.
HARD_EXAMPLE_CORRUPTIONS = {
    Corruption.NONE: 0.52,
    Corruption.FRAMING: 0.28,
    Corruption.CATARACT: 0.2,
}
HARD_EXAMPLE_PROBABILITY = 0.41  # among unpaired views
DUST_PROBABILITY = 0.7  # among hard examples


class TrainingView(NamedTuple):
    """One photograph's inputs and targets. NaN is an unknown target."""

    pixels: Tensor  # (size, size, 3); in a feature bank, the output tokens of the backbone's stem
    field_fractions: Tensor  # (tokens,): the fraction of each token inside the field of view
    colours: Tensor  # (tokens, 3): the reconstruction target
    zone_fractions: Tensor  # (tokens, zones)
    labels: Tensor  # (findings,): of this eye
    checks: Tensor  # (checks,)


class SlotsItem(NamedTuple):
    """Both eyes of a patient, or two unrelated views."""

    views: TrainingView  # each field has a leading axis of 2
    is_paired: bool
    labels: Tensor  # (findings,): of the patient


@dataclass(frozen=True)
class LabelledPhoto:
    sample: FundusSample  # its annotations are its zone map
    targets: dict[str, Any]  # its table row, and the target of each of `CHECKS`


def _load_photo(
    data_directory: Path, row: dict[str, Any], zone_map: NDArray[np.uint8]
) -> LabelledPhoto:
    annotations = cv2.resize(
        zone_map, (FUNDUS_SIZE, FUNDUS_SIZE), interpolation=cv2.INTER_NEAREST_EXACT
    )
    sample = FundusSample.from_field(read_fundus_field(data_directory / row["image"]))
    checks = {
        "foreign": 0,
        "blurred": np.nan if "quality" in str(row["keywords"]) else 0,
        "wide": sample.field_mask.mean() > get_source_config(row["source"]).wide_field_min_fill,
        "right_eye": {"OD": 1, "OS": 0}.get(row["eye"], np.nan),
    }
    return LabelledPhoto(replace(sample, annotations=annotations), row | checks)


def _choose_corruption(probabilities: dict[Corruption, float], rng: Generator) -> Corruption:
    return list(probabilities)[rng.choice(len(probabilities), p=list(probabilities.values()))]


class SlotsDataset(SeededDataset[SlotsItem]):
    """`pair_probability` is the probability that an item holds both eyes of one patient."""

    def __init__(
        self,
        data_directory: Path,
        zones_path: Path,
        config: SlotsConfig,
        grid: TokenGrid,
        pair_probability: float,
    ) -> None:
        self.config, self.grid, self.pair_probability = config, grid, pair_probability
        with np.load(zones_path) as stored:
            zone_maps = dict(zip(stored["images"], stored["marks"], strict=True))
        rows = read_training_photos(data_directory, config.findings)
        self.photos = map_parallel(
            lambda row: _load_photo(data_directory, row, zone_maps[row["image"]]),
            rows.to_dict("records"),
            "Loading photographs",
        )
        weights = get_source_setting(rows, "slots_weight").to_numpy()
        self.unpaired_probabilities = weights / weights.sum()
        hard_weights = rows["eye"].notna() * np.where(rows.get("diabetes") == 0, 2, 1)
        self.hard_example_probabilities = (hard_weights / hard_weights.sum()).to_numpy()
        pairs = read_table(data_directory, "fundus_pairs", "train")
        photo_indices = rows.reset_index().set_index("image")["index"]
        self.pairs = np.stack([photo_indices[pairs[eye]] for eye in ("od", "os")], 1)
        self.patient_labels = torch.tensor(pairs[list(config.findings)].to_numpy(np.float32))
        self.non_fundus_images = NonFundusImages([], [])
        if pair_probability < 1:
            self.non_fundus_images = load_non_fundus_images(data_directory, "train")

    def _encode_view(self, sample: FundusSample, targets: dict[str, Any]) -> TrainingView:
        pixels, field_mask, _ = preprocess_fundus(
            sample.pixels, sample.field_mask, self.config.size
        )
        zone_map = sample.annotations
        if zone_map is None:
            zone_map = np.full((FUNDUS_SIZE, FUNDUS_SIZE), zones.UNKNOWN_ZONE)
        labels, checks = (
            np.array([targets.get(name, np.nan) for name in names], np.float32)
            for names in (self.config.findings, CHECKS)
        )
        field_fractions, colours = self.grid.pool_pixels(field_mask), self.grid.pool_pixels(pixels)
        zone_fractions = zones.compute_zone_fractions(zone_map[::2, ::2], self.grid)
        arrays = pixels, field_fractions, colours, zone_fractions, labels, checks
        return TrainingView(*map(torch.from_numpy, arrays))

    def _corrupt_photo(
        self, photo: LabelledPhoto, rng: Generator, corruption: Corruption, mirror: bool
    ) -> tuple[FundusSample, dict[str, Any]]:
        """Return the corrupted and warped sample, and its updated targets."""
        sample, targets = photo.sample, dict(photo.targets)
        assert sample.annotations is not None
        fovea_cells = np.argwhere(sample.annotations[::4, ::4] == zones.FOVEA)
        cataract_label = targets.get("cataract")
        # A real cataract blurs and occludes, but is not an acquisition fault.
        if cataract_label == 1 or not len(fovea_cells):
            corruption = Corruption.NONE
        if corruption != Corruption.NONE:  # the lesions may no longer be visible
            targets |= dict.fromkeys(self.config.findings, np.nan) | {"cataract": cataract_label}
        if corruption == Corruption.DEFOCUS:
            sample, targets["blurred"] = fundus.simulate_defocus(sample, rng), 1
        elif corruption == Corruption.CATARACT:
            sample = fundus.simulate_cataract(sample, rng)
            targets |= {"blurred": np.nan, "cataract": np.nan}
        elif corruption == Corruption.OCCLUSION:
            centre = fovea_cells.mean(0)[::-1] * 8 / FUNDUS_SIZE - 1
            sample = fundus.simulate_occlusion(sample, rng, centre + rng.normal(0, 0.04, 2))
        elif corruption == Corruption.FRAMING and targets["wide"]:
            targets["wide"] = np.nan
        zoom_range = (0.85, 2.1) if corruption == Corruption.FRAMING else (1, 1.2)
        sample = fundus.warp_fundus(sample, rng, zoom_range, mirror)
        if mirror:
            targets["right_eye"] = 1 - targets["right_eye"]
        if cataract_label == 1:
            targets["macula_hidden"] = 0
        elif len(fovea_cells):
            is_visible = (sample.field_mask & (sample.annotations == zones.FOVEA)).any()
            targets["macula_hidden"] = corruption == Corruption.OCCLUSION or not is_visible
        return sample, targets

    def _create_view(
        self, photo: LabelledPhoto, rng: Generator, corruption: Corruption, mirror: bool
    ) -> TrainingView:
        if corruption == Corruption.OUT_OF_DISTRIBUTION:
            sample = FundusSample.from_field(sample_non_fundus(self.non_fundus_images, rng))
            return self._encode_view(sample, {"foreign": 1})
        sample, targets = self._corrupt_photo(photo, rng, corruption, mirror)
        return self._encode_view(fundus.jitter_colour(sample, rng), targets)

    def _sample_hard_example(self, rng: Generator) -> TrainingView:
        photo = self.photos[rng.choice(len(self.photos), p=self.hard_example_probabilities)]
        corruption = _choose_corruption(HARD_EXAMPLE_CORRUPTIONS, rng)
        sample, targets = self._corrupt_photo(photo, rng, corruption, mirror=rng.random() < 0.5)
        if rng.random() < DUST_PROBABILITY:
            sample = fundus.simulate_dust(sample, rng)
        sample = fundus.apply_avif_compression(fundus.jitter_colour(sample, rng), rng)
        return self._encode_view(sample, targets)

    def _sample_unpaired_view(self, rng: Generator) -> TrainingView:
        if rng.random() < HARD_EXAMPLE_PROBABILITY:
            return self._sample_hard_example(rng)
        photo = self.photos[rng.choice(len(self.photos), p=self.unpaired_probabilities)]
        corruption = _choose_corruption(UNPAIRED_CORRUPTIONS, rng)
        return self._create_view(photo, rng, corruption, mirror=rng.random() < 0.5)

    def create_pair(self, pair_index: int, rng: Generator) -> SlotsItem:
        mirror = rng.random() < 0.5
        views = [
            self._create_view(self.photos[index], rng, Corruption.NONE, mirror)
            for index in self.pairs[pair_index]
        ]
        return SlotsItem(default_collate(views), True, self.patient_labels[pair_index])

    def sample_item(self, rng: Generator) -> SlotsItem:
        if rng.random() < self.pair_probability:
            return self.create_pair(int(rng.integers(len(self.pairs))), rng)
        views = [self._sample_unpaired_view(rng) for _ in range(2)]
        unknown_labels = torch.full_like(self.patient_labels[0], np.nan)
        return SlotsItem(default_collate(views), False, unknown_labels)
