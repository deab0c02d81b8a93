"""Upgrade a result of an earlier release to the current schema, in memory.

This is the only code that knows which fields and arrays older results lack. Each function adds
what is missing and keeps what is stored, so a current result passes through unchanged.
"""

from typing import Any

import cv2
import numpy as np

from engine.anatomy import FLUID
from engine.codes import InputProblem
from engine.hms.result import UNGRADED
from engine.slots.result import OUTSIDE
from viewer.presentation.text import WORDING
from viewer.results import legacy_text
from viewer.results.array_archive import ImageArrays, ResultArrays
from viewer.results.mask_encoding import encode_logits
from viewer.results.restoration import restore_field_of_view
from viewer.results.schema import PhotoRecord, ResultDocument, ScanRecord

JsonObject = dict[str, Any]

# The output sizes of the networks that wrote results without `fluid` and `region_slots`.
LEGACY_FLUID_ROWS, LEGACY_FLUID_COLUMNS = 384, 256
LEGACY_LABELS_SIDE = 448
NO_ADVICE: JsonObject = {
    "action": "review",
    "urgency": None,
    "reasons": ["This result was saved without advice."],
    "reason_codes": [],
    "reason_scopes": [],
    "eyes": {},
}
SAIL_FINDING_DEFAULTS: JsonObject = {
    "slice": 0,
    "peak_slice": 0,
    "lesions": None,
    "structures": None,
    "overlying": None,
    "unsure_share": 0,  # older shares include the unsure columns
}
AMD_STAGE_DEFAULTS: JsonObject = {
    "indeterminate": False,
    "mapped": None,
    "slice": None,
    "bias": 0,
    "evidence_scale": 1,
}
NO_DR_STAGE: JsonObject = {
    "stage": None,
    "probabilities": {UNGRADED: 1},
    "mapped": UNGRADED,
    "evidence_scale": 1,
}


def _migrate_scan(scan: JsonObject, quality_flags: list[str]) -> JsonObject:
    defaults = {
        "inverted": False,
        "pattern": "line" if scan["slices"] == 1 else "raster",
        "on_disc": False,
        "pixels_withheld": False,
        "directions": {"columns": None, "slices": None},
        "scanner": None,
        "agreeing_slices": 1,
        "isolated": {},
        "thickness": {
            "spans": WORDING["retina"],
            "unit": "um" if scan["spacing_um"]["axial"] else "px",
            "means": {},
        },
        "lesions": None,
        "rnfl": None,
        "quality_flags": quality_flags,
    }
    scan = defaults | scan
    if sail := scan["sail"]:
        findings = {
            name: SAIL_FINDING_DEFAULTS | finding for name, finding in sail["findings"].items()
        }
        scan["sail"] = {"structure_areas": None} | sail | {"findings": findings}
    if hms := scan["hms"]:
        amd_stage = hms["amd_stage"] and AMD_STAGE_DEFAULTS | hms["amd_stage"]
        scan["hms"] = {"amd_stages": []} | hms | {"amd_stage": amd_stage}
    return scan


def _migrate_photo(photo: JsonObject) -> JsonObject:
    dr_stage = {"deferred": False} | (photo["dr_stage"] or NO_DR_STAGE)
    return {"pixels_withheld": False} | photo | {"dr_stage": dr_stage}


def _migrate_advice(advice: JsonObject) -> JsonObject:
    reasons = [legacy_text.parse_reason(sentence) for sentence in advice["reasons"]]
    defaults = {
        "reason_scopes": [scope for scope, _ in reasons],
        "reason_codes": [code for _, code in reasons],
    }
    return defaults | advice


def _convert_skipped(sentence: str) -> JsonObject:
    """The cause was stored only as text, so assume that the input may have shown a retina."""
    return {
        "input": legacy_text.parse_skipped_input(sentence),
        "code": InputProblem.UNKNOWN_FORMAT,
        "message": sentence,
        "may_show_retina": True,
    }


def migrate_document(content: JsonObject) -> JsonObject:
    """Return a copy of `content`, the parsed result.json, with every field of `ResultDocument`."""
    content = {"localisers": None, "anchored": True, "pairing": []} | content
    warnings = content["warnings"]
    defaults = {
        "case_warnings": legacy_text.select_case_warnings(warnings, content["pairing"]),
        "not_analysed": [_convert_skipped(sentence) for sentence in content["skipped"]],
    }
    scans = [
        _migrate_scan(scan, legacy_text.select_quality_flags(warnings, index))
        for index, scan in enumerate(content["scans"] or ())
    ]
    localisers = [{"pixels_withheld": False} | image for image in content["localisers"] or ()]
    sections = {
        "scans": scans or None,
        "photos": [_migrate_photo(photo) for photo in content["photos"] or ()] or None,
        "localisers": localisers or None,
        "advice": _migrate_advice(content["advice"] or NO_ADVICE),
    }
    return defaults | content | sections


def _migrate_scan_arrays(arrays: ImageArrays, record: ScanRecord) -> ImageArrays:
    defaults: ImageArrays = {"usable": np.ones(record.slices, bool)}
    if record.hms and record.slices == 1:
        for name, finding in record.hms.findings.items():
            defaults[f"hms_probability_{name}"] = np.array([finding.probability])
    if "fluid" not in arrays:
        size = LEGACY_FLUID_COLUMNS, LEGACY_FLUID_ROWS
        coverage = [
            cv2.resize((mask == FLUID).astype(np.float32), size, interpolation=cv2.INTER_AREA)
            for mask in arrays["layers"]
        ]
        logits = 2 * np.array(coverage, np.float32) - 1
        defaults["fluid"], defaults["fluid_edge_logits"] = encode_logits(logits)
    return defaults | arrays


def _migrate_photo_arrays(arrays: ImageArrays, record: PhotoRecord) -> ImageArrays:
    defaults: ImageArrays = {}
    if record.dr_stage.mapped == UNGRADED:
        defaults["dr_evidence"] = np.zeros((1, 1), np.float32)
    if "region_slots" not in arrays:
        defaults["region_slots"] = restore_field_of_view(record, arrays).labels_from_file(
            arrays["slots"], LEGACY_LABELS_SIDE, OUTSIDE
        )
    return defaults | arrays


def migrate_arrays(arrays: ResultArrays, document: ResultDocument) -> ResultArrays:
    """Return a copy of `arrays`, the content of maps.npz, with all that `restoration` reads."""
    migrated = dict(arrays)
    for index, scan in enumerate(document.scans or ()):
        migrated[f"scan{index}"] = _migrate_scan_arrays(arrays[f"scan{index}"], scan)
    for index, photo in enumerate(document.photos or ()):
        migrated[f"photo{index}"] = _migrate_photo_arrays(arrays[f"photo{index}"], photo)
    return migrated
