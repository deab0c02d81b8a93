"""The `--device` option, and recovery from out-of-memory errors."""

import pytest
import torch

from engine import Case, Scan, analyze
from tests.support.commands import run_cli


def test_the_batch_size_halves_until_it_fits_and_no_slice_is_lost(sail, stack, monkeypatch):
    case, predict_slices, batch_sizes = Case((Scan(stack),)), sail.predict_slices, []
    (expected_scan,) = analyze(case).scans

    def predict_with_memory_limit(pixels, *arguments, **options):
        batch_sizes.append(len(pixels))
        if len(pixels) > max_batch_size:
            raise torch.OutOfMemoryError
        return predict_slices(pixels, *arguments, **options)

    monkeypatch.setattr("engine.device.get_batch_size", lambda device: 16)
    monkeypatch.setattr(sail, "predict_slices", predict_with_memory_limit)
    max_batch_size = 2
    (scan,) = analyze(case).scans
    assert batch_sizes == [1, 5, 2, 2, 1]
    for actual, expected in zip(scan.slices, expected_scan.slices, strict=True):
        assert actual.sail.layers.lines == pytest.approx(expected.sail.layers.lines, abs=0.003)
    max_batch_size = 0
    with pytest.raises(torch.OutOfMemoryError):
        analyze(case)


@pytest.mark.parametrize(
    ("device", "exit_code"), [("cpu", 0), ("cuda:9", 2), ("gpu", 2), ("auto", 0)]
)
def test_the_device_option_is_used_or_refused(write_image, tmp_path, oedema, device, exit_code):
    path = write_image("a.png", oedema)
    result = run_cli("analyze", path, "--out", tmp_path, "--no-figures", "--device", device)
    assert result.exit_code == exit_code
    assert (device in result.stderr) == bool(exit_code)
