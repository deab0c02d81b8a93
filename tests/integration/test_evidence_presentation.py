"""Sentences and overlays derived from SAIL's results."""

import pytest

from viewer.presentation import overlays
from viewer.presentation.text import describe_scan_evidence


@pytest.fixture(scope="module")
def oedema_result(sail, oedema):
    return sail.predict(oedema)


@pytest.fixture(scope="module")
def healthy_result(sail, healthy):
    return sail.predict(healthy)


def measure_peak_intensities(result):
    """Return the maximum of each DME map as a fraction of the colour scale."""
    return [
        overlays.quantize_sail_map(result, "dme", relevance).max() / overlays.ZERO_LEVEL - 1
        for relevance in result.findings["dme"].maps.values()
    ]


def test_a_negative_scan_is_not_described_as_healthy(healthy_result):
    description = describe_scan_evidence(healthy_result, "amd")
    assert description == "None of the findings assessed was found."


def test_no_method_shows_a_hot_spot_on_a_healthy_scan(healthy_result, oedema_result):
    assert max(measure_peak_intensities(healthy_result)) < 0.25
    assert min(measure_peak_intensities(oedema_result)) > 0.5
