"""Cards of earlier releases load with the settings that their weights were trained with."""

import json

from engine.weights import SHIPPED_DIRECTORY, load_card, save_card


def test_a_card_from_before_centring_has_no_centred_features(tmp_path):
    document = json.loads((SHIPPED_DIRECTORY / "slots.json").read_text())
    del document["config"]["centred"]
    (tmp_path / "slots.json").write_text(json.dumps(document))
    assert load_card(tmp_path, "slots").config.centred == 0
    assert load_card(SHIPPED_DIRECTORY, "slots").config.centred == 192


def test_the_coactivation_weight_is_recovered_from_a_cards_commands():
    assert load_card(SHIPPED_DIRECTORY, "hms").coactivation == 0.2


def test_a_card_without_a_scale_for_the_amd_stage_map_gets_the_parents(tmp_path):
    document = json.loads((SHIPPED_DIRECTORY / "hms.json").read_text())
    document.pop("stage_evidence_scale", None)
    (tmp_path / "hms.json").write_text(json.dumps(document))
    assert load_card(tmp_path, "hms").stage_evidence_scale == document["evidence_scales"]["scan"]


def test_saving_a_loaded_card_keeps_every_stored_value(tmp_path):
    for model in ("sail", "hms", "slots"):
        save_card(tmp_path, model, load_card(SHIPPED_DIRECTORY, model))
        original, saved = (
            json.loads((directory / f"{model}.json").read_text())
            for directory in (SHIPPED_DIRECTORY, tmp_path)
        )
        assert original.pop("config").items() <= saved.pop("config").items()
        assert original.items() <= saved.items()
