"""When the AMD stager's probabilities name a stage, and when the stage is indeterminate."""

import pytest

from engine.hms.config import HmsConfig
from engine.hms.result import AmdStaging


@pytest.mark.parametrize(
    ("probabilities", "expected"),
    [
        ((0.32, 0.35, 0.33), None),
        ((0.6, 0.2, 0.2), None),
        ((0.25, 0.05, 0.7), None),
        ((0.7, 0.2, 0.1), "drusen"),
        ((0.05, 0.48, 0.47), "suspected_mnv"),
        ((0.1, 0.1, 0.8), "mnv"),
    ],
)
def test_the_stage_is_indeterminate_while_neovascularization_is_in_doubt(probabilities, expected):
    staging = AmdStaging(dict(zip(HmsConfig().amd_stages, probabilities, strict=True)))
    assert staging.stage == expected


def test_level_probabilities_of_custom_stages_are_indeterminate():
    assert AmdStaging({"early": 0.32, "intermediate": 0.35, "late": 0.33}).stage is None
    assert AmdStaging({"early": 0.1, "intermediate": 0.7, "late": 0.2}).stage == "intermediate"
