"""A patient in two splits is detected despite a spreadsheet's number formatting."""

import pytest

from engine import Refusal
from training.finetune.manifest import read_manifest


@pytest.mark.parametrize("spelling", ["1041.0", '"1,041"', "01041"])
def test_a_patient_number_is_one_patient_however_a_spreadsheet_wrote_it(
    write_image, oedema, tmp_path, spelling
):
    for name in ("scan.png", "b.png"):
        write_image(name, oedema)
    (tmp_path / "m.csv").write_text(
        f"file,patient,split\nscan.png,1041,train\nb.png,{spelling},val\n"
    )
    with pytest.raises(Refusal, match="patient '1041' is in train"):
        read_manifest(tmp_path / "m.csv", require_patients=True)
