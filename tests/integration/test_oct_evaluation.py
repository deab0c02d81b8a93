"""Export and evaluation of the OCT models, on a data directory of the built-in scans."""

from dataclasses import asdict, replace
from functools import partial

import numpy as np
import pandas as pd
import pytest
import torch
from PIL import Image
from pytorch_grad_cam.metrics.road import ROADCombined

from engine import analyze, read_case
from engine.sail.faithfulness import create_random_map, rank_pixels
from engine.weights import SHIPPED_DIRECTORY, load_card, load_weights, save_card
from tests.support.short_training import run_training_command
from training.checkpoints import save_initial_checkpoint
from training.hms import advice_evaluation
from training.hms.calibration import assemble_uncalibrated_weights
from training.sail.faithfulness_evaluation import ROAD_PERCENTILES, Explanation, measure_road
from training.scan_evaluation import ScanEvaluation


@pytest.fixture(scope="module")
def data_directory(tmp_path_factory, healthy, oedema):
    """It has no lesion masks, and no column for most findings."""
    directory = tmp_path_factory.mktemp("data")
    images = {"healthy.png": healthy, "oedema.png": oedema, "blank.png": np.zeros_like(healthy)}
    for name, pixels in images.items():
        Image.fromarray(pixels).save(directory / name)
    rows = pd.DataFrame({"image": list(images), "normal": [1, 0, 1], "dme": [0, 1, 0]})
    rows = rows.assign(source="site", patient=rows["image"], diagnosis=rows["image"])
    splits = pd.concat([rows.assign(split="val"), rows.assign(split="test")])
    splits.to_csv(directory / "oct_scans.csv", index=False)
    return directory


@pytest.fixture(scope="module")
def evaluation(data_directory):
    return ScanEvaluation(data_directory, SHIPPED_DIRECTORY, "val")


def test_the_advice_tables_hold_the_engines_advice_and_count_a_refused_scan(evaluation):
    level = analyze(read_case(evaluation.data_directory / "healthy.png")).advice.level
    blank, healthy, oedema = advice_evaluation.tabulate_advice_counts(evaluation)
    assert (blank["refused"], healthy[level.name.lower()], oedema["soon"]) == (1, 1, 1)
    rates = advice_evaluation.tabulate_advice_rates(evaluation)
    expected = [(2, healthy["routine"] / 2), (1, 0)]
    assert [(row["scans"], row["share"][0]) for row in rates] == expected


def test_a_sample_with_another_diagnosis_is_named_as_missed(evaluation):
    expected = {"oedema.png": "dme", "healthy.png": "drusen", "absent.png": "normal"}
    rows = advice_evaluation.tabulate_samples(evaluation, expected)
    assert {row["file"]: row["missed"] for row in rows} == {
        "oedema.png": "no",
        "healthy.png": "yes",
    }


def test_stability_counts_the_scans_whose_advice_changes(evaluation, monkeypatch):
    perturbations = {
        "copied": (Image.Image.copy, ".png"),
        "erased": (lambda image: image.point([0] * 256), ".png"),
    }
    monkeypatch.setattr(advice_evaluation, "PERTURBATIONS", perturbations)
    overall, _ = advice_evaluation.tabulate_stability(evaluation, 3)
    assert (overall["copied"][0], overall["erased"][0]) == (0, 0.667)


def test_a_selected_table_is_added_to_the_card_and_the_others_stay(
    data_directory, tmp_path, capsys
):
    (SHIPPED_DIRECTORY / "sail.safetensors").copy_into(tmp_path)
    stored = {"title": "Layers", "method": "Stored.", "rows": [{"scans": 1}]}
    card = load_card(SHIPPED_DIRECTORY, "sail").model_copy(update={"figures": [stored]})
    save_card(tmp_path, "sail", card)
    options = data_directory, "--weights", tmp_path, "--split", "test"
    evaluate = partial(run_training_command, "sail.evaluate", *options)
    assert evaluate("--table", "findings", "--table", "lesions") == 0
    findings, layers = load_card(tmp_path, "sail").figures
    assert [(row["finding"], row["AUROC"][0]) for row in findings["rows"]] == [("dme", 1)]
    assert layers == stored
    assert evaluate("--table", "finding") == 2
    assert "Invalid table 'finding'; expected one of findings" in capsys.readouterr().err


def test_road_matches_pytorch_grad_cam_and_rewards_the_decisive_region():
    image, relevance = np.zeros((2, 40, 40), np.float32)
    image[10:18, 10:18] = relevance[10:18, 10:18] = 1

    def predict_probability(pixels):
        return float(pixels[10:18, 10:18].mean())

    def predict_batch(batch):
        return torch.tensor([predict_probability(batch[0, 0])])

    inputs, untied = torch.from_numpy(image)[None, None], 1 - rank_pixels(relevance, (40, 40))[None]
    (expected,) = ROADCombined(ROAD_PERCENTILES)(inputs, untied, [torch.clone], predict_batch)
    explanation = Explanation(predict_probability, image, relevance)
    assert measure_road(explanation)["ROAD"] == pytest.approx(expected, abs=0.005)
    assert expected > 0.45
    control = explanation._replace(relevance=create_random_map((40, 40)))
    assert measure_road(control)["ROAD"] < 0.2


def test_an_export_keeps_the_dr_stager_of_existing_weights(tmp_path):
    shipped = load_weights(SHIPPED_DIRECTORY, "hms")
    tensors = {
        name.removeprefix("parent."): tensor
        for name, tensor in shipped.tensors.items()
        if name.startswith("parent.")
    }
    save_initial_checkpoint(asdict(replace(shipped.card.config, photo_size=64)), tensors, tmp_path)
    weights = assemble_uncalibrated_weights({"parent": tmp_path}, shipped)
    for name, tensor in shipped.tensors.items():
        assert not name.startswith("dr.") or torch.equal(weights.tensors[name], tensor)
    card, old = weights.card, shipped.card
    assert card.config == old.config
    assert card.temperatures == {"amd": 1, "dr": old.temperatures["dr"]}
    assert card.evidence_scales == {"scan": 1, "photo": old.evidence_scales["photo"]}
    assert [command.split()[2] for command in card.commands] == ["training.hms.dr"]
