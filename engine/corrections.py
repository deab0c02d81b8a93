"""Apply the user's corrections of an image's eye or spacing."""

from dataclasses import replace
from typing import TYPE_CHECKING

from engine.analysis import Analysis, replace_scan, sort_and_pair
from engine.case import Eye, EyeSource, Photo, Scan, Spacing
from engine.scan_analysis import ScanAnalysis

if TYPE_CHECKING:
    from engine.slots.model import Slots


def correct_eye(
    analysis: Analysis, picture: Scan | Photo, eye: Eye | None, slots: Slots | None = None
) -> Analysis:
    """Set the eye of `picture`. None leaves a photograph's to its anatomy."""
    source: EyeSource | None = "user" if eye else None
    scans = tuple(
        replace(one, scan=replace(one.scan, eye=eye, eye_source=source))
        if one.scan is picture
        else one
        for one in analysis.scans
    )
    photos = tuple(
        replace(one, label=(eye, source)) if one.photo is picture else one
        for one in analysis.photos
    )
    return sort_and_pair(replace(analysis, scans=scans, photos=photos), slots)


def assign_pair(analysis: Analysis, right_index: int) -> Analysis:
    """Of two photographs, make the one at `right_index` OD and the other OS."""
    photos = tuple(
        replace(one, label=("OD" if index == right_index else "OS", "user"))
        for index, one in enumerate(analysis.photos)
    )
    return sort_and_pair(replace(analysis, photos=photos))


def correct_spacing(analysis: Analysis, target: ScanAnalysis, spacing: Spacing) -> Analysis:
    """Set the spacing of `target`, and update the warnings on spacings that override a header."""
    corrected = replace_scan(
        analysis, target, replace(target, scan=target.scan.with_spacing(spacing))
    )
    outdated = target.scan.describe_spacing_conflicts()
    warnings = [warning for warning in analysis.warnings if warning not in outdated]
    for one in corrected.scans:
        warnings += one.scan.describe_spacing_conflicts()
    return replace(corrected, warnings=tuple(dict.fromkeys(warnings)))
