"""The free text of a `truth` column is compared with the models' findings."""

import pytest

from viewer.results.truth import contradicts_truth


@pytest.mark.parametrize(
    ("truth", "findings", "expected"),
    [
        ("no DME", set(), False),
        ("no DME", {"dme"}, True),
        ("DME: no", {"dme"}, True),
        ("moderate NPDR without macular edema or DME", {"dr"}, False),
        ("no DR/DME, cataract", {"cataract"}, False),
        ("mild cataract", {"cataract"}, False),
        ("mild", set(), True),
        ("dry AMD and ERM", {"amd"}, True),
        ("diabetic macular edema", {"dme"}, False),
        ("normal tension glaucoma", {"glaucoma"}, False),
        ("stage 3 macular hole", {"other"}, True),
        ("FTMH, chronic CSCR", {"macular_hole", "csr"}, False),
        ("peripheral hole", set(), None),
        ("severe uveitis, other eye", set(), None),
    ],
)
def test_a_truth_is_read_as_a_clinician_means_it(truth, findings, expected):
    assert contradicts_truth(truth, findings) is expected
