from dataclasses import replace

import pytest

from engine import Refusal
from engine.weights import SHIPPED_DIRECTORY, load_card
from training.configs import CONFIG_DIRECTORY, HMS, SAIL, SLOTS, load_training_config
from training.configs.schema import HmsTrainingConfig, SailTrainingConfig


@pytest.mark.parametrize("config", [SAIL, HMS, SLOTS], ids=lambda config: config.model_name)
def test_the_default_network_is_that_of_the_shipped_card(config):
    shipped = load_card(SHIPPED_DIRECTORY, config.model_name).config
    assert type(shipped).from_json(config.network) == shipped


def test_the_lesion_overrides_extend_the_shipped_network():
    network = load_training_config(
        SailTrainingConfig, CONFIG_DIRECTORY / "sail_lesions.toml"
    ).network
    shipped = load_card(SHIPPED_DIRECTORY, "sail").config
    expected = replace(shipped, findings=(*shipped.findings, "macular_hole", "csr"), lesions=True)
    assert type(shipped).from_json(network) == expected


def test_an_overrides_file_changes_only_the_keys_that_it_sets(tmp_path):
    path = tmp_path / "overrides.toml"
    path.write_text('amd.epochs = 1\nnetwork.backbone = "resnet18"')
    config = load_training_config(HmsTrainingConfig, path)
    assert config.amd == HMS.amd.apply_overrides(epochs=1) != HMS.amd
    assert config.network == HMS.network | {"backbone": "resnet18"}
    assert config.parent == HMS.parent


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("amd.epoch = 1", "invalid `amd.epoch`"),
        ("dr.batch_size = 0", "invalid `dr.batch_size`"),
        ("{}", "cannot read this TOML file"),
    ],
)
def test_an_invalid_overrides_file_is_refused(tmp_path, text, expected):
    path = tmp_path / "overrides.toml"
    path.write_text(text)
    with pytest.raises(Refusal, match=expected):
        load_training_config(HmsTrainingConfig, path)
