"""Combining triage reasons into advice."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.codes import ReasonCode
from engine.triage import LEVELS_BY_CODE, TriageLevel, TriageReason, compute_advice

REASONS = st.builds(
    TriageReason,
    st.sampled_from(["OD", "OS", "both"]),
    st.sampled_from(list(LEVELS_BY_CODE)),
)


def test_a_finding_without_a_triage_rule_is_referred():
    advice = compute_advice([TriageReason.from_finding("unknown", "central_serous")])
    assert (advice.action, advice.reasons) == ("refer", ("Central serous.",))


@pytest.mark.parametrize(
    ("finding", "phrase"), [("macular_hole", "vitreoretinal surgeon"), ("csr", "central serous")]
)
def test_a_hole_or_central_serous_chorioretinopathy_is_referred_soon(finding, phrase):
    advice = compute_advice([TriageReason.from_finding("OD", finding)])
    assert advice.level == TriageLevel.SOON
    assert phrase in advice.reasons[0]


@given(st.lists(REASONS, min_size=1), REASONS)
def test_an_additional_reason_never_lowers_the_triage_level(reasons, additional_reason):
    advice = compute_advice(reasons)
    assert compute_advice([additional_reason, *reasons]).level >= advice.level
    assert compute_advice(reasons[::-1]).level == advice.level
    assert advice.reasons


def test_neither_eye_is_routine_when_the_pair_has_a_finding():
    advice = compute_advice(
        [
            TriageReason("OD", ReasonCode.NOTHING),
            TriageReason("OS", ReasonCode.NOTHING),
            TriageReason("both", ReasonCode.PAIR_MYOPIA),
        ]
    )
    assert advice.reasons == ("Both photographs: pathological myopia.",)
    assert TriageLevel.ROUTINE not in advice.eyes.values()
