"""Evidence shares, sentences, outlines and labels of constructed lesions."""

from dataclasses import replace

import numpy as np
import pytest

from engine.anatomy import LAYERS
from engine.case import Spacing
from tests.support.constructed_scans import (
    COLUMNS,
    ROWS,
    build_layers,
    build_scan_analysis,
    build_slice,
)
from viewer.presentation.lesion_text import describe_lesions
from viewer.presentation.segmentation import list_lesion_labels, trace_boundaries
from viewer.presentation.text import describe_scan_evidence

DETACHMENT, IN_DETACHMENT = build_layers(ped=(30, 30, 30)), np.s_[115:135, 35:55]
IN_ONL = np.s_[118:128, 90:110]


@pytest.mark.parametrize(
    ("layers", "region", "expected"),
    [
        (DETACHMENT, IN_DETACHMENT, "a pigment epithelial detachment"),
        (build_layers(ped=(30, 40, 6)), np.s_[135:139, 35:65], "a pigment epithelial detachment"),
        (build_layers(ped=(30, 6, 8)), np.s_[133:139, 31:35], "drusen"),
        (
            build_layers(srf=(25, 20, 5), ped=(30, 6, 8)),
            np.s_[133:139, 31:35],
            "a pigment epithelial detachment",
        ),
        (build_layers(srf=(30, 20, 10)), np.s_[125:133, 32:48], "subretinal fluid or material"),
        (build_layers(irf=(30, 20, 10)), np.s_[101:109, 32:48], "intraretinal fluid"),
        (build_layers(hole=np.s_[30:50]), np.s_[80:130, 32:48], "the hole"),
        (
            build_layers(ped=(30, 6, 8)),
            np.s_[110:120, 29:37],
            "the outer nuclear layer, over drusen",
        ),
        (build_layers(ped=(30, 6, 8)), IN_ONL, "the outer nuclear layer"),
        (build_layers(), np.s_[74:82], "the retinal surface"),
        (build_layers(), np.s_[:60], "the vitreous"),
        (replace(DETACHMENT, lesions=None), IN_DETACHMENT, "the tissue below the RPE"),
    ],
)
def test_the_sentence_names_the_structure_that_holds_the_evidence(layers, region, expected):
    sentence = describe_scan_evidence(build_slice(layers, [region]).sail, "amd")
    assert sentence == f"Most evidence for age-related macular degeneration lies in {expected}."


@pytest.mark.parametrize(
    ("regions", "expected_suffix"),
    [
        ([np.s_[100:108], np.s_[108:114, :64]], "lies in the inner nuclear layer."),
        (
            [np.s_[100:114], np.s_[130:134]],
            "lies in the inner nuclear layer and the outer plexiform layer.",
        ),
        (
            [np.s_[:7], np.s_[84:93], np.s_[103:119], np.s_[130:145]],
            "is spread across the layers, led by the vitreous and the outer plexiform layer.",
        ),
    ],
)
def test_most_evidence_means_over_half(regions, expected_suffix):
    sentence = describe_scan_evidence(build_slice(build_layers(), regions).sail, "amd")
    assert sentence.endswith(f"macular degeneration {expected_suffix}")


@pytest.mark.parametrize("slice_count", [1, 3])
def test_layers_keep_their_ten_shares_beside_those_of_the_lesions(slice_count):
    scan = build_scan_analysis([build_slice(DETACHMENT, [IN_DETACHMENT, IN_ONL])] * slice_count)
    attribution = scan.sail.attribute_evidence("amd")
    expected = dict.fromkeys(LAYERS, 0) | {"below_rpe": 2 / 3, "onl": 1 / 3}
    assert attribution.layers == pytest.approx(expected)
    assert attribution.lesions == pytest.approx({"irf": 0, "srf": 0, "ped": 2 / 3})
    assert attribution.structures["below_rpe"] == 0


def test_evidence_in_unsure_columns_is_left_out_and_reported():
    result = build_slice(DETACHMENT, [IN_DETACHMENT, IN_ONL], uncertain=np.s_[80:]).sail
    assert result.attribute_evidence("amd").lesions["ped"] == 1
    assert describe_scan_evidence(result, "amd").endswith(
        "detachment. This leaves out 33% of it, where the segmentation is unsure."
    )


def test_evidence_in_a_hole_counts_although_its_columns_are_unsure():
    columns = np.s_[30:50]
    result = build_slice(build_layers(hole=columns), [np.s_[85:130, 32:48]], uncertain=columns).sail
    assert describe_scan_evidence(result, "amd").endswith("lies in the hole.")


def test_no_structure_is_named_if_every_column_is_unsure():
    result = build_slice(DETACHMENT, [IN_DETACHMENT], uncertain=np.s_[:]).sail
    assert sum(result.attribute_evidence("amd").layers.values()) == pytest.approx(1)
    assert describe_scan_evidence(result, "amd").endswith("lies where the segmentation is unsure.")


def test_a_detachment_is_outlined_between_the_rpe_and_bruchs_membrane():
    lines = {line.name: line.points for line in trace_boundaries(build_slice(DETACHMENT).sail)}
    x, y = (lines["ped"] * (COLUMNS, ROWS)).T
    assert (x.min(), x.max(), y.min(), y.max()) == pytest.approx((30, 60, 110, 140), abs=0.5)
    assert lines["bruch"][:, 1] * ROWS == pytest.approx(140)


def test_uncertain_columns_have_no_confident_boundary():
    boundaries = trace_boundaries(build_slice(build_layers(), uncertain=np.s_[10:20]).sail)
    boundaries_in_column = [
        (line.name, line.is_confident)
        for line in boundaries
        if (abs(line.points[:, 0] - 15 / COLUMNS) < 0.01).any()
    ]
    assert boundaries_in_column == [("rnfl", False), ("below_rpe", False)]


def test_only_the_outer_lines_cross_a_hole():
    boundaries = trace_boundaries(build_slice(build_layers(hole=np.s_[30:50])).sail)
    crossing = {line.name for line in boundaries if (abs(line.points[:, 0] - 0.31) < 0.02).any()}
    assert crossing == {"hole", "os_rpe", "below_rpe", "bruch"}


def test_each_lesion_is_labelled_with_its_size_outside_the_retina():
    layers = build_layers(irf=(90, 10, 5), ped=(30, 6, 10))
    scan = build_scan_analysis([build_slice(layers)], Spacing(4, 50))
    labels = [
        (label.structure, label.size_text, round(label.clear_y * ROWS), label.is_above)
        for label in list_lesion_labels(scan.lesions, 0)
    ]
    assert labels == [
        ("drusen", "40 µm high, 0.012 mm²", 140, False),
        ("irf", "20 µm high, 0.010 mm²", 80, True),
    ]


def test_a_detachment_with_a_thin_neck_has_one_label():
    layers = build_layers(ped=(30, 30, 10))
    layers.lines[-1, 44:46] = layers.lesions.bruch[44:46] - 0.2 / ROWS
    lesions = build_scan_analysis([build_slice(layers)]).lesions
    assert [label.size_text for label in list_lesion_labels(lesions, 0)] == ["10 px high, 280 px²"]


def test_a_lesion_on_one_slice_of_a_volume_is_mentioned_as_unconfirmed():
    scan = build_scan_analysis([build_slice(build_layers()), build_slice(DETACHMENT)])
    assert describe_lesions(scan.lesions) == [
        "Segmentation: Detachment or drusen is outlined on slice 2, and too few neighbouring "
        "slices confirm it."
    ]
