"""Display text for lesion measurements."""

from engine.lesions import CIRCLE_RADII_UM, LesionMeasurement, Lesions, LesionSize
from viewer.presentation.text import WORDING, get_wording

NO_LESIONS_MESSAGE = "No fluid, detachment or drusen was segmented."
VOLUME_TITLES = {name: name.replace("mm", " mm") for name in CIRCLE_RADII_UM} | {"overall": "All"}


def format_height(size: LesionSize) -> str:
    return f"{size.max_height:.0f} {WORDING['units'][size.height_unit]}"


def format_area(size: LesionSize) -> str:
    digits = 0 if size.area_unit == "px2" else 2 if size.area >= 0.1 else 3
    amount = "<0.001" if size.area < 0.001 else f"{size.area:.{digits}f}"
    return f"{amount} {WORDING['units'][size.area_unit]}"


def format_size(size: LesionSize) -> str:
    return f"{format_height(size)} high, {format_area(size)}"


def format_volume(volume_nl: float | None) -> str:
    if volume_nl is None:
        return "\N{EN DASH}"
    return f"{volume_nl:.1f}" if 0 < volume_nl < 10 else f"{volume_nl:.0f}"


def _describe_lesion(lesion: str, measurement: LesionMeasurement) -> str:
    wording = get_wording("lesions", lesion)
    if measurement.volume_nl:
        amount = f"{format_volume(measurement.volume_nl['overall'])} nL"
        return f"{wording['short']} {amount}, up to {format_height(measurement)} high."
    return f"{wording['title']} {format_size(measurement)}."


def describe_unconfirmed_lesions(lesions: Lesions) -> list[str]:
    """Name each lesion that a volume's slices show, but too few neighbours."""
    return [
        f"{get_wording('lesions', lesion)['title']} is outlined on slice "
        f"{measurement.slice_index + 1}, and too few neighbouring slices confirm it."
        for lesion, measurement in lesions.measurements.items()
        if not measurement.present and measurement.slice_index is not None
    ]


def describe_lesions(lesions: Lesions | None) -> list[str]:
    if lesions is None:
        return []
    sentences = [
        _describe_lesion(lesion, measurement)
        for lesion, measurement in lesions.measurements.items()
        if measurement.present
    ] + describe_unconfirmed_lesions(lesions)
    return [f"Segmentation: {' '.join(sentences)}" if sentences else NO_LESIONS_MESSAGE]


def tabulate_volumes(lesions: Lesions) -> list[dict[str, str]]:
    """Return a row for each lesion, by column title; no rows unless the scan has an ETDRS grid."""
    return [
        {
            "nL": get_wording("lesions", lesion)["short"],
            **{title: format_volume(volumes[name]) for name, title in VOLUME_TITLES.items()},
        }
        for lesion, measurement in lesions.measurements.items()
        if (volumes := measurement.volume_nl)
    ]
