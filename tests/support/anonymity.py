"""Analyse files that contain a patient's identity, and check that no output repeats it."""

import json

import numpy as np

from tests.support.commands import run_cli


def analyze_and_check_anonymity(output_directory, *arguments):
    """Run `analyze`, assert that no output contains "CANARY", and return result.json and maps."""
    result = run_cli("analyze", *arguments, "--out", output_directory)
    assert result.exit_code == 0, result.output
    with np.load(output_directory / "maps.npz") as archive:
        maps = dict(archive)
    outputs = [
        result.output.encode(),
        *(path.read_bytes() for path in output_directory.iterdir()),
        *(array.tobytes() for array in maps.values()),
    ]
    assert not any(b"CANARY" in output for output in outputs)
    return json.loads((output_directory / "result.json").read_text()), maps
