"""Keep pixels with a burned-in identity out of whatever is stored or exported."""

from dataclasses import replace

import numpy as np

from engine.analysis import Analysis
from engine.case import Localiser, Photo, Scan
from engine.messages import WITHHELD_NOTE


def list_pictures(analysis: Analysis) -> list[Scan | Photo | Localiser]:
    scans, photos = (one.scan for one in analysis.scans), (one.photo for one in analysis.photos)
    return [*scans, *photos, *analysis.localisers]


def has_unconfirmed_pixels(analysis: Analysis) -> bool:
    return any(picture.may_show_identity for picture in list_pictures(analysis))


def _blank_pixels[Picture: (Scan, Localiser)](picture: Picture) -> Picture:
    if not picture.may_show_identity:
        return picture
    return replace(picture, pixels=np.zeros_like(picture.pixels))


def _blank_photo(photo: Photo) -> Photo:
    if not photo.may_show_identity:
        return photo
    return replace(photo, field=replace(photo.field, pixels=np.zeros_like(photo.field.pixels)))


def withhold_pixels(analysis: Analysis) -> Analysis:
    """Return a copy in which every picture that may show an identity is black."""
    if not has_unconfirmed_pixels(analysis):
        return analysis
    return replace(
        analysis,
        scans=tuple(replace(one, scan=_blank_pixels(one.scan)) for one in analysis.scans),
        photos=tuple(replace(one, photo=_blank_photo(one.photo)) for one in analysis.photos),
        localisers=tuple(map(_blank_pixels, analysis.localisers)),
        warnings=tuple(dict.fromkeys([*analysis.warnings, WITHHELD_NOTE])),
        omissions=tuple(analysis.not_analysed),
        saved_advice=analysis.advice,
    )


def confirm_regions(analysis: Analysis) -> Analysis:
    """Record the user's confirmation that no analysed region shows an identity."""
    return replace(
        analysis,
        scans=tuple(
            replace(one, scan=replace(one.scan, may_show_identity=False)) for one in analysis.scans
        ),
        photos=tuple(
            replace(one, photo=replace(one.photo, may_show_identity=False))
            for one in analysis.photos
        ),
        localisers=tuple(replace(one, may_show_identity=False) for one in analysis.localisers),
    )
