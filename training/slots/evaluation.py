"""Evaluates exported Anatomy-Slot weights on each source, through the inference code."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from engine.codes import FlagCode
from engine.laterality import CONFIDENT_PROBABILITY, LIKELY_PROBABILITY
from engine.preprocessing.field_of_view import FieldOfView
from engine.preprocessing.fundus import PreprocessedFundus
from engine.quality_flags import has_flag
from engine.slots import quality
from engine.slots.model import Slots
from engine.slots.result import OUTSIDE, Floats, SlotFeatures
from training.augmentation.fundus import FundusSample, simulate_defocus, simulate_occlusion
from training.augmentation.out_of_distribution import load_non_fundus_images, sample_non_fundus
from training.checkpoints import load_checkpoint
from training.configs.schema import SlotsEvaluationConfig
from training.data.images import read_fundus_field
from training.data.tables import read_table
from training.metrics import bootstrap_mean, compute_dice, tabulate_detection
from training.model_card import EvaluationTable, TableRows, report_evaluation
from training.slots import ablations, validation
from training.slots.calibration import assemble_uncalibrated_weights

CORRUPTED_PHOTO_COUNT = 60  # for each corruption
QUALITY_FLAGS = {"dark": FlagCode.DARK, "hazy": FlagCode.HAZY} | quality.CHECK_FLAGS


class UncheckedSlots(Slots):
    """Never refuses an image. Pretraining without anchors leaves the checks untrained."""

    def encode_image(
        self, prepared: PreprocessedFundus
    ) -> tuple[SlotFeatures, Floats, dict[str, float]]:
        encoding, masks, checks = super().encode_image(prepared)
        return encoding, masks, checks | {"foreign": 0}


def tabulate_disc_dice(records: list[dict[str, Any]], slot: int, title: str) -> TableRows:
    scores = pd.DataFrame(
        {"source": record["source"], "image": record["image"]}
        | {"dice": compute_dice(record["slot_map"] == slot, record["disc"])}
        for record in records
        if record["disc"] is not None
    )
    return [
        {"slots": title, "source": source, "photographs": len(group)}
        | {"Dice": bootstrap_mean(group["dice"], group["image"])}
        for source, group in scores.groupby("source")
    ]


def tabulate_unanchored_disc_dice(
    run_directory: Path, data_directory: Path, split: str
) -> TableRows:
    slots = UncheckedSlots(assemble_uncalibrated_weights(load_checkpoint(run_directory)))
    validation_records = validation.predict_anatomy(slots, data_directory, "val")
    zone_dice = validation.compute_zone_dice(validation_records, slots.config.slots)
    records = validation.predict_anatomy(slots, data_directory, split)
    disc_slot = int(np.argmax(zone_dice.loc["disc"]))
    return tabulate_disc_dice(records, disc_slot, "no anatomical labels")


def tabulate_fovea_coverage(records: list[dict[str, Any]], slot: int) -> TableRows:
    field_fractions, hit_count = [], 0
    for record in records:
        if not np.isnan(record["fovea_x"]):
            slot_map = record["slot_map"]
            field_fractions.append((slot_map == slot).sum() / (slot_map != OUTSIDE).sum())
            hit_count += int(slot_map[int(record["fovea_y"]), int(record["fovea_x"])] == slot)
    row = {
        "photographs": len(field_fractions),
        "fovea inside": hit_count,
        "mean share of the field": float(np.mean(field_fractions)),
        "largest": float(max(field_fractions)),
    }
    return [row]


def tabulate_slot_names(slots: Slots, records: list[dict[str, Any]]) -> TableRows:
    zone_dice = validation.compute_zone_dice(records, slots.config.slots)
    slot_map, vessels = (
        np.concatenate([record[key].ravel() for record in records if record["vessels"] is not None])
        for key in ("slot_map", "vessels")
    )
    field_density = vessels[slot_map != OUTSIDE].mean()
    return [
        {
            "slot": name,
            "Dice with its zone": float(zone_dice[slot][name]) if name in zone_dice.index else None,
            "vessel density": float(vessels[slot_map == slot].mean() / field_density),
        }
        for slot, name in enumerate(slots.slot_names)
    ]


def tabulate_cross_attention(slots: Slots, pairs: pd.DataFrame) -> TableRows:
    rows = []
    for source, group in pairs.groupby("source"):
        eye_results = group[["right", "left"]].to_numpy()
        attention = np.array(
            [slots.compare_eyes(right, left).attention for right, left in eye_results]
        )
        diagonals = pd.DataFrame(attention.diagonal(0, 2, 3).mean(1), columns=slots.slot_names)
        row: dict[str, Any] = {"source": source, "pairs": len(group)}
        row["diagonal concentration"] = bootstrap_mean(diagonals.mean(axis=1), group["patient"])
        if "disc" in slots.slot_names:
            row["disc to disc"] = bootstrap_mean(diagonals["disc"], group["patient"])
        rows.append(row)
    return rows


def tabulate_laterality(photos: pd.DataFrame) -> TableRows:
    rows = []
    for source, group in photos.dropna(subset="eye").groupby("source"):
        right_probability = group["result"].map(
            lambda result: result.right_eye_probability if result else 0.5
        )
        true_probability = right_probability.where(group["eye"] == "OD", 1 - right_probability)
        rows.append(
            {
                "source": source,
                "photographs": len(group),
                "told rightly": bootstrap_mean(
                    true_probability >= LIKELY_PROBABILITY, group["patient"]
                ),
                "not told": int(
                    true_probability.between(
                        1 - LIKELY_PROBABILITY, LIKELY_PROBABILITY, "neither"
                    ).sum()
                ),
                "told wrongly": int((true_probability <= 1 - LIKELY_PROBABILITY).sum()),
                "confidently so": int((true_probability <= 1 - CONFIDENT_PROBABILITY).sum()),
            }
        )
    return rows


def _create_corrupted_fields(
    data_directory: Path, images: pd.Series, split: str
) -> dict[str, list[FieldOfView]]:
    rng = np.random.default_rng(1)
    samples = [
        FundusSample.from_field(read_fundus_field(data_directory / image))
        for image in images.sample(CORRUPTED_PHOTO_COUNT, replace=True, random_state=0)
    ]
    corrupted = {
        "darkened to a tenth": [replace(sample, pixels=sample.pixels // 10) for sample in samples],
        "defocused": [simulate_defocus(sample, rng) for sample in samples],
        "centre obscured": [simulate_occlusion(sample, rng, np.zeros(2)) for sample in samples],
    }
    fields = {
        title: [
            FieldOfView.from_pixels(sample.pixels * sample.field_mask[..., None])
            for sample in group
        ]
        for title, group in corrupted.items()
    }
    non_fundus_images = load_non_fundus_images(data_directory, split)
    fields["not a fundus"] = [
        sample_non_fundus(non_fundus_images, rng) for _ in range(2 * CORRUPTED_PHOTO_COUNT)
    ]
    return fields


def tabulate_quality_flags(
    slots: Slots, data_directory: Path, photos: pd.DataFrame, split: str
) -> TableRows:
    has_cataract = photos["keywords"].str.contains("cataract", na=False)
    groups = {str(source): list(group["result"]) for source, group in photos.groupby("source")}
    groups["eyes with cataract"] = list(photos["result"][has_cataract])
    corrupted = _create_corrupted_fields(data_directory, photos["image"][~has_cataract], split)
    for title, fields in corrupted.items():
        groups[title] = [validation.predict_or_none(slots, field) for field in fields]
    rows = []
    for title, group in groups.items():
        results = list(filter(None, group))
        rows.append(
            {"pictures": title, "count": len(group), "refused": len(group) - len(results)}
            | {
                name.replace("_", " "): sum(has_flag(result.flags, code) for result in results)
                for name, code in QUALITY_FLAGS.items()
            }
            | {"no retina seen": sum(not result.shows_retina for result in results)}
        )
    return rows


def evaluate_weights(
    data_directory: Path,
    weights_directory: Path,
    split: str,
    config: SlotsEvaluationConfig,
    baseline_run: Path | None = None,
    unanchored_run: Path | None = None,
    include_noise: bool = True,
) -> None:
    """Print the tables for `split`. Those for "test" are also written into the card."""
    slots = Slots.load(weights_directory)
    pairs = read_table(data_directory, "fundus_pairs", split)
    photos = read_table(data_directory, "fundus_photos", split)
    is_paired = photos["image"].isin([*pairs["od"], *pairs["os"]])
    photos = photos[is_paired | photos["source"].isin(config.unpaired_sources)]
    results = validation.predict_photos(slots, data_directory, photos["image"])
    photos = photos.assign(result=photos["image"].map(results.get))
    pairs = validation.attach_pair_results(pairs, results)
    labelled_pairs = pairs.dropna(subset=list(slots.config.findings)).reset_index(drop=True)
    probabilities = validation.predict_pair_probabilities(slots, pairs)
    anatomy = validation.predict_anatomy(slots, data_directory, split)

    disc_rows, fovea_rows, noise_rows = [], [], []
    if "disc" in slots.slot_names:
        disc_rows += tabulate_disc_dice(anatomy, slots.slot_names.index("disc"), "as shipped")
    if unanchored_run:
        disc_rows += tabulate_unanchored_disc_dice(unanchored_run, data_directory, split)
    if "macula" in slots.slot_names:
        fovea_rows += tabulate_fovea_coverage(anatomy, slots.slot_names.index("macula"))
    if include_noise:
        noise_rows += ablations.tabulate_noise_robustness(slots, data_directory, labelled_pairs)
    tables = [
        EvaluationTable(
            "Findings",
            'Of patients, from both eyes. "normal" is scored by its probability alone.',
            tabulate_detection(probabilities, pairs, slots.card.thresholds),
        ),
        EvaluationTable(
            "Macro AUROC on ODIR",
            "The change is from the shipped model, on the same resamples. Shuffled pairs keep "
            "the right eye's patient's labels. The baseline averages each eye's tokens, and has "
            "the same backbone and batches.",
            ablations.tabulate_ablations(slots, data_directory, labelled_pairs, baseline_run),
        ),
        EvaluationTable(
            "Under noise",
            f"Gaussian, as a share of white, on up to {ablations.NOISY_PAIR_COUNT} pairs with each "
            "set of labels.",
            noise_rows,
        ),
        EvaluationTable(
            "The disc slot",
            "Dice with the published mask, of the slot as `maps.npz` holds it. Without anatomical "
            "labels, the slot is the one that overlaps the disc most on validation.",
            disc_rows,
        ),
        EvaluationTable("The macula slot", "IDRiD's published foveas.", fovea_rows),
        EvaluationTable(
            "Slot names",
            "Zones other than the disc are drawn from IDRiD's published disc and fovea centres. "
            "Vessel density is from DRIVE, HRF and LES-AV, as a multiple of the whole field's.",
            tabulate_slot_names(slots, anatomy),
        ),
        EvaluationTable(
            "Cross-attention",
            "The mean over heads and both directions.",
            tabulate_cross_attention(slots, pairs),
        ),
        EvaluationTable(
            "The eye, by anatomy",
            "Some EyePACS photographs were inverted by the camera.",
            tabulate_laterality(photos),
        ),
        EvaluationTable(
            "Refusals and flags",
            "Counts. The last four rows are made with the generators that training uses, from "
            "pictures that it never saw. Many of UNAM's photographs really are wide-field.",
            tabulate_quality_flags(slots, data_directory, photos, split),
        ),
    ]
    report_evaluation(weights_directory, "slots", split, tables)
