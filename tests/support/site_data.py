"""A site's labelled images, made of synthetic scans."""

import numpy as np
import pandas as pd
from PIL import Image

AMD_STAGES = ["early", "intermediate", "atrophy", "mnv", "fibrosis"]


def write_scan_manifest(directory, scans, row_count=10, **columns):
    """Write `scans/N.png`, cycling through `scans`, and return the path of their manifest.

    Each of `columns` is repeated to `row_count` values.
    """
    (directory / "scans").mkdir(exist_ok=True)
    files = [f"scans/{index}.png" for index in range(row_count)]
    for index, file in enumerate(files):
        pixels = np.roll(scans[index % len(scans)], 2 * index, 1)[::2, ::2]
        Image.fromarray(pixels).save(directory / file)
    rows = {"file": files, "patient": range(row_count)}
    rows |= {name: np.resize(values, row_count) for name, values in columns.items()}
    pd.DataFrame(rows).to_csv(directory / "clinic.csv", index=False)
    return directory / "clinic.csv"
