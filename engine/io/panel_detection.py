"""Crop an exported image, or a stack of them, to each B-scan that it holds."""

import numpy as np

from engine.case import Region, Scan
from engine.codes import InputProblem
from engine.errors import InputError
from engine.io.bscan_panels import find_unread_regions, is_localiser, split_bscans
from engine.io.bscan_region import crop_to_bscan, select_reference_slice
from engine.io.device_marks import has_report_layout


def _crop_to_user_region(
    scan: Scan, region: Region, panels: list[Region]
) -> tuple[list[Scan], list[InputError]]:
    cropped = crop_to_bscan(scan, region)
    overlaps = [
        np.prod(panel.intersect_with(region).shape) / np.prod(panel.shape) for panel in panels
    ]
    excluded = (overlap for overlap in overlaps if overlap < min(0.5, max(overlaps)))
    return [cropped], [InputError(InputProblem.OUTSIDE_REGION) for _ in excluded]


def crop_to_panels(
    scan: Scan, user_region: Region | None, is_report: bool
) -> tuple[list[Scan], list[InputError]]:
    """Return a scan for each B-scan panel, and an error for each other panel.

    The middle slice decides the layout of a volume.
    """
    grey = scan.pixels[select_reference_slice(scan.pixels)]
    panels = split_bscans(grey, Region.from_shape(grey.shape))
    if user_region:
        return _crop_to_user_region(scan, user_region, panels)
    scans = [crop_to_bscan(scan, panel=panel) for panel in panels]
    regions = [one.crop.region for one in scans]
    if is_report or has_report_layout(grey, regions):
        raise InputError(InputProblem.DEVICE_REPORT)
    return scans, [
        InputError(
            InputProblem.LOCALISER
            if is_localiser(region.crop_array(grey))
            else InputProblem.UNRECOGNISED_PANEL
        )
        for region in find_unread_regions(grey, regions)
    ]
