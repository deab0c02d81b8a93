"""Serializes a whole analysis, with everything that the browser needs to display it."""

from collections.abc import Container
from pathlib import PurePath

from engine.analysis import Analysis
from engine.messages import LOCALISER_NOTE
from engine.omissions import Omission
from engine.privacy import has_unconfirmed_pixels
from engine.triage import Advice
from viewer.presentation.text import collapse_duplicates, get_eye_title, get_triage_title
from viewer.server.serializers import Payload
from viewer.server.serializers.encoding import encode_image_url
from viewer.server.serializers.photos import serialize_fundus
from viewer.server.serializers.scans import serialize_scan


def _serialize_advice(advice: Advice) -> Payload:
    eyes = [
        f"{eye}: {get_triage_title(level)}"
        for eye, level in advice.eyes.items()
        if eye in ("OD", "OS")
    ]
    return {
        "level": advice.level.name.lower(),
        "title": get_triage_title(advice.level),
        "eyes": eyes if len(eyes) > 1 else [],
        "reasons": advice.reasons,
    }


def _describe_omission(omission: Omission) -> str:
    """Prefix the file's name. A loaded result stores neither that name nor a `cause`."""
    if omission.cause:
        return f"{PurePath(omission.origin.name).name}. {omission.message}"
    return omission.message


def serialize_case(analysis: Analysis, sent_subject_keys: Container[str] = ()) -> Payload:
    """Omit the slices of each scan in `sent_subject_keys`, which the browser already has."""
    omissions = analysis.not_analysed
    return {
        "advice": _serialize_advice(analysis.advice),
        "scans": [serialize_scan(scan, sent_subject_keys) for scan in analysis.scans],
        "fundus": serialize_fundus(analysis) if analysis.photos else None,
        "localisers": [
            {
                "imageUrl": encode_image_url(localiser.pixels),
                "caption": f"{get_eye_title(localiser.eye)}. {LOCALISER_NOTE}",
            }
            for localiser in analysis.localisers
        ],
        "notes": collapse_duplicates(
            [omission.message for omission in omissions if not omission.code.may_show_retina]
        ),
        "warnings": analysis.warnings,
        "notAnalysed": collapse_duplicates(
            [
                _describe_omission(omission)
                for omission in omissions
                if omission.code.may_show_retina
            ]
        ),
        "unconfirmedPixels": has_unconfirmed_pixels(analysis) and not analysis.saved_advice,
    }
