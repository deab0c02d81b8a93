"""Modules that are imported at start-up do not load the plotting libraries."""

import subprocess
import sys

import pytest


@pytest.mark.parametrize("module", ["viewer.presentation.text", "viewer.figures.recipe"])
def test_import_loads_no_plotting_library(module):
    script = f"import sys, {module}; print(sorted({{'matplotlib', 'plotly'}} & set(sys.modules)))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"
