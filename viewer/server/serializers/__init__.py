"""An Analysis as the canvas script receives it: everything it needs, so that it asks no more."""

from collections.abc import Container
from pathlib import PurePath
from typing import Any

from engine.advice import Advice
from engine.analysis import LOCALISER, Analysis
from engine.omissions import Omission
from engine.privacy import has_unconfirmed_pixels
from viewer.presentation import text
from viewer.server.serializers.parts import picture_url
from viewer.server.serializers.photos import fundus_payload
from viewer.server.serializers.scans import scan_payload


def _advice(advice: Advice) -> dict[str, Any]:
    eyes = [f"{e}: {text.step_title(s)}" for e, s in advice.eyes.items() if e in ("OD", "OS")]
    return {
        "step": advice.step.name.lower(),
        "title": text.step_title(advice.step),
        "eyes": eyes if len(eyes) > 1 else [],
        "reasons": advice.reasons,
    }


def _name_omission(omission: Omission) -> str:
    """The page may name the user's own file. A saved result holds no name."""
    return (
        f"{PurePath(omission.origin.name).name}. {omission.message}"
        if omission.cause
        else omission.message
    )


def case_payload(analysis: Analysis, held: Container[str] = ()) -> dict[str, Any]:
    omissions = analysis.not_analysed
    return {
        "advice": _advice(analysis.advice),
        "scans": [scan_payload(scan, held) for scan in analysis.scans],
        "fundus": fundus_payload(analysis) if analysis.photos else None,
        "localisers": [
            {
                "picture": picture_url(one.pixels),
                "caption": f"{text.eye_title(one.eye)}. {LOCALISER}",
            }
            for one in analysis.localisers
        ],
        "notes": text.counted([one.message for one in omissions if not one.code.may_show_retina]),
        "warnings": analysis.warnings,
        "notAnalysed": text.counted(
            [_name_omission(one) for one in omissions if one.code.may_show_retina]
        ),
        "unconfirmedPixels": has_unconfirmed_pixels(analysis) and not analysis.saved_advice,
    }
