"""A GPU gives the same results as the CPU. These tests are skipped without a GPU."""

import numpy as np
import pytest
import torch

from engine import Case, Scan, analyze, read_case
from engine.device import select_best_device
from engine.hms.model import Hms
from engine.sail.model import Sail
from engine.slots.model import Slots
from tests.support.inspection import get_probabilities

CPU = torch.device("cpu")
pytestmark = pytest.mark.skipif(select_best_device() == CPU, reason="needs a GPU")


def assert_findings_match(actual, expected):
    expected_probabilities = pytest.approx(get_probabilities(expected.findings), abs=0.03)
    assert get_probabilities(actual.findings) == expected_probabilities


def test_a_volume_gives_the_same_results_on_a_gpu(oedema, healthy):
    case = Case((Scan(np.stack([healthy, oedema] * 10)),))
    (gpu_scan,) = analyze(case).scans
    (cpu_scan,) = analyze(case, sail=Sail.load(device=CPU), hms=Hms.load(device=CPU)).scans
    for gpu_slice, cpu_slice in zip(gpu_scan.slices, cpu_scan.slices, strict=True):
        assert_findings_match(gpu_slice.sail, cpu_slice.sail)
        assert_findings_match(gpu_slice.hms, cpu_slice.hms)
        gpu_mask = gpu_slice.sail.layers.render_mask(*oedema.shape)
        assert (gpu_mask == cpu_slice.sail.layers.render_mask(*oedema.shape)).mean() > 0.99


def test_a_pair_gives_the_same_results_on_a_gpu(write_image, right_eye, left_eye):
    case = read_case([write_image("a.png", right_eye), write_image("b.png", left_eye)])
    gpu_analysis = analyze(case)
    cpu_analysis = analyze(case, slots=Slots.load(device=CPU), hms=Hms.load(device=CPU))
    assert_findings_match(gpu_analysis.pair.reading, cpu_analysis.pair.reading)
    for gpu_photo, cpu_photo in zip(gpu_analysis.photos, cpu_analysis.photos, strict=True):
        assert (gpu_photo.reading.labels == cpu_photo.reading.labels).mean() > 0.98
        expected = pytest.approx(cpu_photo.grading.probabilities, abs=0.05)
        assert gpu_photo.grading.probabilities == expected
