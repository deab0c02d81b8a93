"""Classes added by fine-tuning reach the stored result and the page."""

import json

import pytest
from playwright.sync_api import expect

from engine import use_weights
from engine.weights import load_card
from tests.support.commands import run_cli
from tests.support.server import choose_files, run_server
from tests.support.short_training import shorten_training
from tests.support.site_data import AMD_STAGES, write_scan_manifest


@pytest.fixture
def weights_directory(tmp_path, monkeypatch, healthy, oedema):
    """SAIL with glaucoma and DME, and HMS with five AMD stages."""
    shorten_training(monkeypatch)
    directory = tmp_path / "weights"
    manifest = write_scan_manifest(
        tmp_path,
        (healthy, oedema),
        glaucoma=["no", "yes"],
        dme=[0, 1],
        amd_stage=AMD_STAGES,
        split=["train"] * 5 + ["val"] * 5,
    )
    for model_name, classes in (
        ("sail", ["--findings", "Glaucoma,DME"]),
        ("hms", ["--stages", ",".join(AMD_STAGES)]),
    ):
        result = run_cli("train", model_name, manifest, *classes, "--epochs", 1, "--out", directory)
        assert result.exit_code == 0
    yield directory
    use_weights(None)


def test_glaucoma_and_five_stages_appear_on_the_page(weights_directory, tmp_path, visitor):
    assert {path.suffix for path in weights_directory.iterdir()} == {".json", ".md", ".safetensors"}
    scan_path = tmp_path / "scans/1.png"
    run_cli("analyze", scan_path, "--weights", weights_directory, "--out", tmp_path / "result")
    result = json.loads((tmp_path / "result/result.json").read_text())
    expected_hashes = {name: load_card(weights_directory, name).hash for name in ("sail", "hms")}
    assert list(result["scans"][0]["sail"]["findings"]) == ["dme", "glaucoma"]
    assert result["models"] == expected_hashes
    assert result["scans"][0]["hms"]["findings"]["dme"]["positive"]  # the parent is unchanged

    use_weights(weights_directory)
    with run_server() as url:
        page = visitor(url)
        choose_files(page, scan_path)
        expect(page.locator("#findings")).to_contain_text("Glaucoma")
        for stage in ("Early", "Intermediate", "Atrophy", "Fibrosis"):
            expect(page.locator("#scan-verdict")).to_contain_text(stage)
