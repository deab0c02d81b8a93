"""The engine does not change the logging or warning configuration of a program that uses it."""

import json
import subprocess
import sys

from tests.support.exports import make_raster_lines, write_dicom, write_vol


def run_host_program(root_directory, paths, preloaded_modules):
    process = subprocess.run(
        [sys.executable, "-m", "tests.support.host_program", *paths],
        input=json.dumps(preloaded_modules),
        stdout=subprocess.PIPE,
        text=True,
        cwd=root_directory,
        check=True,
    )
    return json.loads(process.stdout)


def test_importing_the_engine_and_reading_files_changes_no_logger_or_warning_filter(
    pytestconfig, tmp_path, stack
):
    paths = [
        write_dicom(tmp_path / "a.dcm", stack),
        write_vol(tmp_path / "b.vol", stack, make_raster_lines(6)),
    ]
    # Libraries configure loggers and filters on import. The first run lists those that the engine
    # loads, and the second imports them in advance, so that any remaining change is the engine's.
    libraries = run_host_program(pytestconfig.rootpath, paths, [])["libraries"]
    assert {"pydicom", "eyepy"} <= set(libraries)
    report = run_host_program(pytestconfig.rootpath, paths, libraries)
    assert report["scan_count"] == 2
    assert report["after"] == report["before"]
