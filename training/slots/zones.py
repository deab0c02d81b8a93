"""The eight anatomical zones that anchor the slots, derived from the disc, fovea and vessels.

Lengths are multiples of the disc-to-fovea distance, about 4.7 mm.
"""

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from engine.slots.grid import TokenGrid

ZONES = (
    *("disc", "macula", "peripapillary", "superior_arcade", "inferior_arcade"),
    *("nasal", "temporal", "periphery"),
)
DISC, MACULA, PERIPAPILLARY, SUPERIOR, INFERIOR, NASAL, TEMPORAL, PERIPHERY = range(len(ZONES))
# Further values of a zone map: the centre of the macula, any zone but the disc, and any zone.
FOVEA, NOT_DISC, UNKNOWN_ZONE = range(len(ZONES), len(ZONES) + 3)

FOVEA_RADIUS, MACULA_RADIUS, DISC_RADIUS = 0.12, 0.46, 0.19
PERIPAPILLARY_WIDTH, ARCADE_MARGIN = 0.2, 0.2
# An arcade is an elliptic arc that starts at the disc, and is highest at `ARCADE_APEX`.
ARCADE_APEX, ARCADE_END = 1.1, 1.5
ARCADE_HEIGHTS = np.linspace(0.6, 1.1, 11)
DEFAULT_ARCADE_HEIGHT = 0.85

type Point = NDArray[np.floating]  # x and y in [-1, 1]
type FloatMap = NDArray[np.floating]  # (side, side)


def create_coordinate_grid(side: int) -> tuple[FloatMap, FloatMap]:
    """Return x and y, in [-1, 1], at the centre of each cell of a square."""
    coordinates = (np.arange(side) + 0.5) * 2 / side - 1
    x, y = np.meshgrid(coordinates, coordinates)
    return x, y


def _estimate_arcade_height(
    vessels: FloatMap | None, disc_centre: Point, temporal_axis: Point, vertical_axis: Point
) -> float:
    """Return the height of the arc with the highest vessel density."""
    if vessels is None:
        return DEFAULT_ARCADE_HEIGHT
    u = np.linspace(0.25, ARCADE_END, 24)
    v = ARCADE_HEIGHTS[:, None] * np.sqrt(1 - (u / ARCADE_APEX - 1) ** 2)
    points = disc_centre + u[:, None] * temporal_axis + v[..., None] * vertical_axis
    cells = ((points + 1) * len(vessels) - 1) / 2
    density = ndimage.map_coordinates(vessels, cells.T[::-1], order=1).mean(0)
    weights = (density / (density.max() + 1e-6)) ** 8 + 1e-9
    return float(np.average(ARCADE_HEIGHTS, weights=weights))


def draw_zone_map(
    disc_mask: NDArray[np.bool_], fovea: Point, vessels: FloatMap | None = None
) -> NDArray[np.uint8]:
    """Return the zone of each cell of the square `disc_mask`."""
    x, y = create_coordinate_grid(len(disc_mask))
    disc_centre = np.array([x[disc_mask].mean(), y[disc_mask].mean()])
    temporal_axis = fovea - disc_centre
    superior_axis = np.array([temporal_axis[1], -temporal_axis[0]])
    if temporal_axis[0] <= 0:
        superior_axis = -superior_axis
    offsets = np.dstack([x, y]) - disc_centre
    u, v = (
        offsets @ axis / (temporal_axis @ temporal_axis) for axis in (temporal_axis, superior_axis)
    )

    zone_map = np.where(u < 0, NASAL, np.where(u > ARCADE_END, TEMPORAL, PERIPHERY))
    for zone, sign in ((SUPERIOR, 1), (INFERIOR, -1)):
        height = _estimate_arcade_height(vessels, disc_centre, temporal_axis, sign * superior_axis)
        radii = ARCADE_APEX + ARCADE_MARGIN, height + ARCADE_MARGIN
        is_inside = np.hypot((u - ARCADE_APEX) / radii[0], v / radii[1]) < 1
        zone_map[is_inside & (sign * v >= 0) & (u >= 0) & (u <= ARCADE_END)] = zone
    cell_size = 2 / len(disc_mask) / np.linalg.norm(temporal_axis)
    disc_distance = ndimage.distance_transform_edt(~disc_mask) * cell_size
    zone_map[disc_distance < PERIPAPILLARY_WIDTH] = PERIPAPILLARY
    zone_map[np.hypot(u - 1, v) < MACULA_RADIUS] = MACULA
    zone_map[disc_mask] = DISC
    return zone_map.astype(np.uint8)


def mark_fovea(zone_map: NDArray[np.uint8], fovea: Point) -> NDArray[np.uint8]:
    """Return a copy of `zone_map` with `FOVEA` at the centre of the macula."""
    x, y = create_coordinate_grid(len(zone_map))
    is_disc = zone_map == DISC
    disc_distance = np.hypot(x[is_disc].mean() - fovea[0], y[is_disc].mean() - fovea[1])
    is_fovea = np.hypot(x - fovea[0], y - fovea[1]) < FOVEA_RADIUS * disc_distance
    return np.where(is_fovea & (zone_map == MACULA), np.uint8(FOVEA), zone_map)


def compute_zone_fractions(zone_map: NDArray[np.uint8], grid: TokenGrid) -> NDArray[np.float32]:
    """Return each zone's fraction of each token, as (tokens, zones); NaN where unknown."""
    value_count = UNKNOWN_ZONE + 1
    cells = np.arange(len(zone_map)) * grid.side // len(zone_map)
    bins = (cells[:, None] * grid.side + cells) * value_count + zone_map
    histogram = np.bincount(bins.ravel(), minlength=grid.side**2 * value_count)
    counts = histogram.reshape(grid.side**2, -1)[grid.kept].astype(np.float32)
    counts[:, MACULA] += counts[:, FOVEA]
    fractions = counts[:, : len(ZONES)] / (counts.sum(1) - counts[:, FOVEA])[:, None]
    fractions[counts[:, NOT_DISC] > 0, DISC + 1 :] = np.nan
    fractions[counts[:, UNKNOWN_ZONE] > 0] = np.nan
    return fractions.astype(np.float32)
