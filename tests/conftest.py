"""Fixtures that all test directories share."""

import os
from pathlib import Path

import numpy as np
import pytest
import skimage.data
from hypothesis import settings
from PIL import Image

from engine.models import get_hms, get_sail, loaded_slots
from training.data.synthetic import draw_bscan

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


def pytest_collection_modifyitems(items):
    """Mark each test with the name of its directory."""
    for item in items:
        if item.path.parent.name != "tests":
            item.add_marker(item.path.parent.name)


@pytest.fixture(scope="session", autouse=True)
def isolate_user_data_directory(tmp_path_factory):
    """Redirect the audit log and the user data directory to temporary directories."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("RETINALENS_AUDIT", str(tmp_path_factory.mktemp("audit") / "audit.sqlite"))
        patch.setattr(
            "platformdirs.user_data_path", lambda *_, **__: tmp_path_factory.getbasetemp()
        )
        yield


@pytest.fixture
def audit_log_path(tmp_path_factory, monkeypatch):
    """The path of a per-test audit log, whose parent directory does not exist yet."""
    path = tmp_path_factory.mktemp("log") / "new/audit.sqlite"
    monkeypatch.setenv("RETINALENS_AUDIT", str(path))
    return path


@pytest.fixture(scope="session")
def hms():
    return get_hms()


@pytest.fixture(scope="session")
def sail():
    return get_sail()


@pytest.fixture(scope="session")
def slots():
    return loaded_slots()


@pytest.fixture(scope="session")
def left_eye():
    """scikit-image's fundus photograph of a healthy left eye, (706, 706, 3)."""
    return skimage.data.retina()[::2, ::2]


@pytest.fixture(scope="session")
def right_eye(left_eye):
    """`left_eye`, mirrored, and rotated enough that duplicate detection does not match the two."""
    return np.asarray(Image.fromarray(left_eye[:, ::-1]).rotate(9, Image.Resampling.BICUBIC))


@pytest.fixture(scope="session")
def data():
    """The directory of real scans. Skips the test if `RETINALENS_DATA` names no directory."""
    directory = os.environ.get("RETINALENS_DATA")
    if not directory or not Path(directory).is_dir():
        pytest.skip("needs real scans: set RETINALENS_DATA")
    return Path(directory)


@pytest.fixture(scope="session")
def oedema():
    """A synthetic B-scan with cystoid macular oedema, (496, 900)."""
    return draw_bscan()


@pytest.fixture(scope="session")
def healthy():
    """A synthetic B-scan without lesions, (496, 900).

    Its triage level is review, not routine, because HMS's `normal` is below its threshold. To show
    that some input prevents routine, assert the triage reason.
    """
    return draw_bscan(oedema=False)


@pytest.fixture(scope="session")
def stack(healthy):
    """Six similar slices, (6, 248, 300). Pixel (100, 100) of each holds its slice index."""
    slices = np.stack([np.roll(healthy[::2, ::3], index, 0) for index in range(6)])
    slices[:, 100, 100] = range(6)
    return slices


@pytest.fixture
def write_image(tmp_path):
    """A function that saves an array or PIL image as `tmp_path / name` and returns that path."""

    def save_image(name, pixels, **options):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        image = pixels if isinstance(pixels, Image.Image) else Image.fromarray(pixels)
        image.save(path, **options)
        return path

    return save_image
