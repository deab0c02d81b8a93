"""Sentences that state a scan's measurements."""

from engine.rnfl import SECTOR_ANGLES, RnflProfile
from engine.scan_analysis import ScanAnalysis
from engine.thickness import RETINA, compute_mean
from viewer.presentation.lesion_text import describe_lesions
from viewer.presentation.text import WORDING


def _format_thickness(value: float | None, unit: str) -> str:
    return "unsure" if value is None else f"{value:.0f} {WORDING['units'][unit]}"


def _describe_thickness(scan: ScanAnalysis) -> list[str]:
    """State the central subfield thickness, or the mean without an ETDRS grid."""
    thickness = scan.thickness
    title, value = "Mean thickness", compute_mean(thickness.maps[RETINA])
    if thickness.extent:
        title, value = "Central subfield thickness", thickness.etdrs()["central"]
    sentences = [f"{title} {_format_thickness(value, thickness.unit)}, {WORDING['retina']}."]
    if thickness.extent and not scan.lesions:
        sentences.append(f"Intraretinal fluid {thickness.fluid_nl:.0f} nL.")
    return sentences


def describe_rnfl(profile: RnflProfile) -> str:
    sectors = [
        f"{name} {_format_thickness(mean, profile.unit)}"
        for name, mean in (profile.sectors or {}).items()
    ]
    detail = ", ".join(sectors) or "The scan's orientation is not known, so it has no sectors"
    mean = _format_thickness(profile.global_mean, profile.unit)
    return f"Global RNFL thickness {mean}. {detail}. It is not compared with a normal range."


def list_rnfl_ticks(profile: RnflProfile) -> dict[float, str]:
    """Return the labels of the profile's axis by angle: the sectors if known, or else degrees."""
    if not profile.sectors:
        return {angle: f"{angle}°" for angle in range(0, 361, 90)}
    ticks = {(max(start, 0) + stop) / 2: name for name, (start, stop) in SECTOR_ANGLES.items()}
    return ticks | {360 - next(iter(ticks)): "T"}


def describe_measurements(scan: ScanAnalysis, includes_thickness: bool) -> list[str]:
    if scan.rnfl:
        return [describe_rnfl(scan.rnfl)]
    thickness = _describe_thickness(scan) if includes_thickness else []
    return [*describe_lesions(scan.lesions), *thickness]
