"""The advice for a real analysis whose predictions are replaced with chosen values."""

from dataclasses import replace

import numpy as np
import pytest

from engine import Case, Photo, Scan, analyze
from engine.anatomy import EZ, OPL, OS_RPE
from engine.codes import FlagCode
from engine.hms.result import AmdStaging, BridgePrediction
from engine.layers import LesionSegmentation
from engine.pairing import PhotoPair
from engine.predictions import overrule_normal
from engine.preprocessing.field_of_view import FieldOfView
from engine.quality_flags import Flag
from engine.triage import TriageLevel
from engine.triage_rules import list_diagnoses

AMD_STAGES = ("drusen", "suspected_mnv", "mnv")
DR_STAGES = ("none", "mild", "moderate", "severe", "proliferative")
ROUTINE, REVIEW, FUNDUS_NEEDED, NON_URGENT, SOON, URGENT = TriageLevel

# Keyword arguments of `make_scan` and `make_photo`.
AMD = {"sail": "amd", "hms": "amd"}
LEVEL_AMD = AMD | {"amd": (0.32, 0.35, 0.33)}
DR = {"hms": "dr", "bridge": "npdr"}
LOW_SIGNAL = {"flags": (Flag(FlagCode.LOW_SIGNAL),)}
DARK = {"flags": (Flag(FlagCode.DARK),)}
BOTH_EYES = [{}, {"eye": "OS"}]


@pytest.fixture(scope="module")
def template(healthy, left_eye, right_eye):
    photos = (Photo(FieldOfView.from_pixels(pixels)) for pixels in (right_eye, left_eye))
    return analyze(Case((Scan(healthy[None]), *photos)))


def override_findings(result, probabilities):
    """Return a copy of `result` with the given `probabilities`, 0.01 elsewhere, and threshold 0.5.

    `probabilities` is a dict by finding, or a space-separated string of findings that get 0.9.
    """
    if isinstance(probabilities, str):
        probabilities = dict.fromkeys(probabilities.split(), 0.9)
    findings = {
        name: replace(
            finding, probability=probabilities.get(name, 0.01), threshold=0.5, overruled=False
        )
        for name, finding in result.findings.items()
    }
    return replace(result, findings=overrule_normal(findings))


def override_fluid(scan, has_fluid):
    """Return `scan`'s slices with or without subretinal fluid; None removes the lesion classes."""
    (original,) = scan.slices
    layers, lesions = original.sail.layers, None
    nothing = np.full_like(layers.fluid, -9)
    if has_fluid is not None:
        srf_top = layers.lines[OPL if has_fluid else EZ]
        lesions = LesionSegmentation(srf_top, layers.lines[OS_RPE], nothing)
    sail = replace(original.sail, layers=replace(layers, fluid=nothing, lesions=lesions))
    return (original._replace(sail=sail),)


def make_scan(
    template, eye="OD", sail="", hms="normal", amd=None, bridge=None, flags=(), fluid=None
):
    """`amd` has the probabilities of `AMD_STAGES`. `bridge` is a stage, or "deferred"."""
    original, amd_stage, dr_stage = template.scans[0], None, None
    if amd:
        amd_stage = AmdStaging(dict(zip(AMD_STAGES, amd, strict=True)))
    if bridge:
        probabilities = {"npdr": 0.1, "proliferative": 0.1} | {bridge: 0.9}
        dr_stage = BridgePrediction(probabilities, 0.1 if bridge == "deferred" else 0.9, 0.5)
    return replace(
        original,
        scan=replace(original.scan, eye=eye),
        sail=replace(override_findings(original.sail, sail), flags=flags),
        hms=replace(override_findings(original.hms, hms), amd_stage=amd_stage, dr_stage=dr_stage),
        slices=override_fluid(original, fluid),
    )


def make_photo(template, eye="OD", stages="none", flags=(), deferred=False):
    """`stages` is a dict of probabilities by DR stage, or the one stage that gets 1."""
    original = template.photos[0]
    probabilities = dict.fromkeys(DR_STAGES, 0)
    probabilities |= {stages: 1} if isinstance(stages, str) else stages
    return replace(
        original,
        photo=replace(original.photo, eye=eye),
        reading=replace(original.reading, flags=flags),
        grading=replace(original.grading, probabilities=probabilities, deferred=deferred),
        flags=flags,
    )


def make_advice(template, scans=(), photos=(), pair_findings=None):
    pair = None
    if pair_findings is not None:
        pair = PhotoPair((0, 1), override_findings(template.pair.reading, pair_findings))
    return replace(
        template,
        scans=[make_scan(template, **options) for options in scans],
        photos=[make_photo(template, **options) for options in photos],
        pair=pair,
    ).advice


@pytest.mark.parametrize(
    ("scans", "photos", "pair_findings", "expected"),
    [
        ([{}], [], None, ROUTINE),
        ([], [{}], None, ROUTINE),
        ([{}], BOTH_EYES, "normal", ROUTINE),
        ([AMD | {"amd": (0.9, 0.05, 0.05)}], [], None, NON_URGENT),
        ([AMD | {"amd": (0.1, 0.8, 0.1)}], [], None, URGENT),
        ([AMD | {"amd": (0, 0.1, 0.9)}], [], None, URGENT),
        ([AMD | {"amd": (0.4, 0.3, 0.3)}], [], None, URGENT),
        ([{"sail": "dme", "hms": "dr dme", "bridge": "npdr"}], [], None, SOON),
        ([LEVEL_AMD], [], None, URGENT),
        ([LEVEL_AMD | {"fluid": True}], [], None, URGENT),
        ([LEVEL_AMD | {"fluid": False}], [], None, NON_URGENT),
        ([AMD | {"amd": (0, 0.1, 0.9), "fluid": False}], [], None, URGENT),
        ([AMD | {"amd": (0.9, 0.05, 0.05), "fluid": True}], [], None, SOON),
        ([{"sail": "amd", "fluid": True}], [], None, URGENT),
        ([{"sail": "amd", "fluid": False}], [], None, NON_URGENT),
        ([{"fluid": True}], [], None, REVIEW),
        ([{"fluid": False}], [], None, ROUTINE),
        ([{"sail": "dme"}], [], None, SOON),
        ([{"sail": "other"}], [], None, SOON),
        ([{"sail": "erm"}], [], None, NON_URGENT),
        ([{"hms": ""}], [], None, REVIEW),
        ([{"sail": {"erm": 0.4}}], [], None, REVIEW),
        ([{"hms": {"normal": 0.9, "dr": 0.4}}], [], None, REVIEW),
        ([LOW_SIGNAL], [], None, REVIEW),
        ([DR], [], None, FUNDUS_NEEDED),
        ([DR | {"bridge": "deferred"}], [], None, FUNDUS_NEEDED),
        ([DR | {"bridge": "proliferative"}], [], None, URGENT),
        ([DR | {"bridge": "proliferative"}], [{"stages": "mild"}], None, NON_URGENT),
        ([DR], [{"stages": "proliferative"}], None, URGENT),
        ([DR], [{}], None, REVIEW),
        ([DR], [{"eye": "OS"}], None, FUNDUS_NEEDED),
        ([DR], [DARK], None, FUNDUS_NEEDED),
        ([DR | {"eye": None}], [{}], None, FUNDUS_NEEDED),
        ([], [{"stages": "moderate"}], None, NON_URGENT),
        ([], [{"stages": "severe"}], None, SOON),
        ([], [{"stages": {"none": 0.6, "mild": 0.4}}], None, REVIEW),
        ([], [DARK], None, REVIEW),
        ([], [{"deferred": True}], None, REVIEW),
        ([], [{"stages": "proliferative", "deferred": True}], None, REVIEW),
        ([DR], [{"deferred": True}], None, FUNDUS_NEEDED),
        ([], BOTH_EYES, "glaucoma", NON_URGENT),
        ([], BOTH_EYES, {"normal": 0.6, "cataract": 0.4}, REVIEW),
    ],
)
def test_each_combination_of_predictions_gets_its_triage_level(
    template, scans, photos, pair_findings, expected
):
    assert make_advice(template, scans, photos, pair_findings).level == expected


def test_the_worse_eye_decides_the_advice_and_each_eye_keeps_its_level(template):
    advice = make_advice(template, [{}, AMD | {"eye": "OS", "amd": (0, 0, 1)}])
    assert (advice.action, advice.urgency) == ("refer", "urgent")
    assert advice.eyes == {"OD": ROUTINE, "OS": URGENT}
    assert advice.reasons == (
        "Left eye: macular neovascularisation.",
        "Right eye: none of the findings assessed was found.",
    )


def test_an_indeterminate_stage_is_never_reported_as_a_stage(template):
    options = LEVEL_AMD | {"fluid": False}
    assert list_diagnoses(make_scan(template, **options)) == ["amd"]
    (reason,) = make_advice(template, [options]).reasons
    assert "indeterminate stage" in reason


def test_fluid_that_a_finding_explains_is_no_reason_of_its_own(template):
    dry, wet = (make_advice(template, [{"sail": "dme", "fluid": one}]) for one in (False, True))
    assert wet.reasons == dry.reasons


def test_a_referral_still_requests_a_photograph_and_reports_a_disagreement(template):
    reasons = " ".join(make_advice(template, [{"hms": "dr dme", "bridge": "deferred"}]).reasons)
    for phrase in ("oedema", "photograph", "could not be staged", "disagree"):
        assert phrase in reasons
