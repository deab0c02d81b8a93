"""The Makefile's handling of an existing virtual environment."""

import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

PROJECT_DIRECTORY = Path(__file__).parents[2]


@pytest.mark.skipif(not shutil.which("make"), reason="needs make")
def test_a_venv_of_another_python_is_rebuilt_once(tmp_path):
    for name in ("Makefile", ".python-version"):
        (PROJECT_DIRECTORY / name).copy_into(tmp_path)
    (tmp_path / ".venv/bin").mkdir(parents=True)
    (interpreter := tmp_path / ".venv/bin/python").write_text("#!/bin/sh\necho 3.9\n")
    interpreter.chmod(0o755)
    # Installing pip would take nearly all of the test's time. `python -c` ignores the extra option.
    (python := tmp_path / "python").write_text(
        f'#!/bin/sh\nexec {shlex.quote(sys.executable)} "$@" --without-pip\n'
    )
    python.chmod(0o755)
    command = ["make", "-C", tmp_path, ".venv/pyvenv.cfg", f"PYTHON={python}"]
    for expected_to_survive in (False, True):
        (install_marker := tmp_path / ".venv/.run").touch()
        subprocess.run(command, check=True)
        assert install_marker.exists() == expected_to_survive
