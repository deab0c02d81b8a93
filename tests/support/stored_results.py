"""Read and compare saved results, and unpack the files that version 0.6.0 wrote."""

import json
import shutil
from pathlib import Path

import numpy as np

VERSION_0_6_0_DIRECTORY = Path(__file__).parents[1] / "fixtures/version_0_6_0"


def unpack_version_0_6_0_result(parent_directory):
    """Return the new directory `result` in `parent_directory`."""
    shutil.unpack_archive(VERSION_0_6_0_DIRECTORY / "result.tar.xz", parent_directory)
    return parent_directory / "result"


def read_result_json(directory):
    return json.loads((directory / "result.json").read_text())


def read_result_arrays(directory):
    with np.load(directory / "maps.npz") as archive:
        return dict(archive)


def flatten_json(value, path=""):
    """Return each leaf of `value` by its path, such as ".scans.0.eye"."""
    if not value or not isinstance(value, dict | list):
        return {path: value}
    leaves = {}
    for key, child in value.items() if isinstance(value, dict) else enumerate(value):
        leaves |= flatten_json(child, f"{path}.{key}")
    return leaves


def assert_result_is_preserved(original_directory, copy_directory):
    """Assert that the copy has every field and array of the original, with an equal value."""
    expected_fields = flatten_json(read_result_json(original_directory))
    fields = flatten_json(read_result_json(copy_directory))
    assert {path: fields[path] for path in expected_fields} == expected_fields
    arrays = read_result_arrays(copy_directory)
    for name, expected_array in read_result_arrays(original_directory).items():
        np.testing.assert_array_equal(arrays[name], expected_array, name, strict=True)
