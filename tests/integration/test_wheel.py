"""The built wheel contains everything that the commands need."""

import subprocess
import sys
import zipfile
from pathlib import Path
from shutil import copytree, ignore_patterns

from tests.support.stored_results import read_result_json


def test_the_wheel_works_outside_the_checkout(tmp_path):
    source_directory, site_directory = tmp_path / "source", tmp_path / "site"
    copytree(
        Path(__file__).parents[2], source_directory, ignore=ignore_patterns(".*", "runs", "build")
    )
    subprocess.run([sys.executable, "-m", "build", "--wheel", source_directory], check=True)
    with zipfile.ZipFile(next((source_directory / "dist").iterdir())) as wheel:
        wheel.extractall(site_directory)
    assert "retinalens = app:cli" in next(site_directory.glob("*/entry_points.txt")).read_text()
    assert (site_directory / "viewer/static/main.js").exists()
    example_path = site_directory / "assets/examples/synthetic.png"
    subprocess.run(
        [
            sys.executable,
            site_directory / "app.py",
            "analyze",
            example_path,
            "--out",
            site_directory,
        ],
        check=True,
    )
    assert read_result_json(site_directory)["scans"][0]["sail"]["findings"]["dme"]["positive"]
