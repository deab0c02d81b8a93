"""Decide which decoded images are the slices of one volume."""

import re
import zlib
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import astuple, replace
from itertools import pairwise
from pathlib import PurePath
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from engine.io.bscan_region import find_common_region, shows_signal
from engine.io.decoded_image import DecodedImage
from engine.io.discovery import InputFile
from engine.preprocessing.field_of_view import FieldOfView

MIN_SLICE_COUNT = 3
MAX_GAP = 3  # between neighbours, in the volume's usual steps
MIN_SIMILARITY = 0.72  # slices 0.5 mm apart reach 0.8; 1% of unrelated scans reach 0.67
MAX_BLINK_CONTRAST = 0.7  # of a blinked slice, over that of the volume's usual slice
MAX_UNRELATED_COUNT = 32  # a longer series is a volume, however its slices differ
PROFILE_ROWS, PROFILE_COLUMNS, MAX_DRIFT_ROWS = 96, 48, 16

Profile = NDArray[np.float32]


class SourcedImage(NamedTuple):
    file: InputFile
    image: DecodedImage


Group = list[SourcedImage]


def _split_numbers(name: PurePath) -> tuple[Hashable, tuple[int, ...]]:
    """Return what the names of one volume's slices share, and the numbers in `name`."""
    pieces = re.split(r"([0-9]+)", name.name)
    return (name.parent, *pieces[::2]), tuple(map(int, pieces[1::2]))


def _compute_profiles(members: Sequence[SourcedImage]) -> list[Profile]:
    """Return a small, high-pass copy of each image, in which only its layers remain."""
    greys = [image.grey for _, image in members]
    region, profiles = find_common_region(greys), []
    for grey in greys:
        small = cv2.resize(
            region.crop_array(grey), (PROFILE_COLUMNS, PROFILE_ROWS), interpolation=cv2.INTER_AREA
        ).astype(np.float32)
        profiles.append(
            np.asarray(small - cv2.GaussianBlur(small, (1, 0), 0, sigmaY=6), np.float32)
        )
    return profiles


def _are_similar(first: Profile, second: Profile) -> bool:
    """Correlate two profiles at the best axial shift."""
    padded = np.pad(second, ((MAX_DRIFT_ROWS, MAX_DRIFT_ROWS), (0, 0)))
    return bool(cv2.matchTemplate(padded, first, cv2.TM_CCORR_NORMED).max() >= MIN_SIMILARITY)


def _link_slices(members: Group, numbers: Sequence[int]) -> Iterator[list[int]]:
    """Yield the indices of each chain of similar images. A chain continues past an outlier."""
    profiles = _compute_profiles(members)
    max_step = MAX_GAP * sorted(abs(np.diff(numbers)))[(len(numbers) - 1) // 2]
    contrasts = np.array([profile.std() for profile in profiles])
    is_faint = contrasts < MAX_BLINK_CONTRAST * np.median(contrasts)
    is_blank = [
        faint and not shows_signal(m.image.grey) for faint, m in zip(is_faint, members, strict=True)
    ]
    unlinked = dict.fromkeys(index for index, blank in enumerate(is_blank) if not blank)
    while unlinked:
        chain, blank_count = [next(iter(unlinked))], 0
        for index in range(chain[0] + 1, len(members)):
            step = numbers[index] - numbers[chain[-1]]
            if is_blank[index]:
                blank_count += 1
            elif step > max_step * (1 + blank_count / MAX_GAP):
                break
            elif index in unlinked and step and _are_similar(profiles[chain[-1]], profiles[index]):
                chain.append(index)
                blank_count = 0
        for index in chain:
            del unlinked[index]
        if len(chain) >= MIN_SLICE_COUNT:
            first, last = chain[0], chain[-1]
            while first > 0 and is_blank[first - 1]:
                first -= 1
            while last < len(members) - 1 and is_blank[last + 1]:
                last += 1
            blinks = (index for index in range(first, last + 1) if is_faint[index])
            yield sorted({*chain, *blinks})


def _group_loose_images(members: Group) -> Iterator[Group]:
    """Loose images are a volume only if one number counts them and each resembles the next."""

    def get_numbers(member: SourcedImage) -> tuple[int, ...]:
        file, image = member
        return (image.number,) if image.collection else _split_numbers(file.name)[1]

    members = sorted(members, key=get_numbers)
    if len(members) < MIN_SLICE_COUNT or not get_numbers(members[0]):
        yield from ([member] for member in members)
        return
    columns = zip(*map(get_numbers, members), strict=True)
    counter = int(np.argmax([len(set(column)) for column in columns]))
    sequences: dict[Hashable, Group] = defaultdict(list)
    for member in members:
        numbers = get_numbers(member)
        sequences[numbers[:counter], numbers[counter + 1 :]].append(member)
    for sequence in sequences.values():
        counts, ungrouped = [get_numbers(m)[counter] for m in sequence], dict(enumerate(sequence))
        for chain in _link_slices(sequence, counts) if len(sequence) >= MIN_SLICE_COUNT else ():
            volume = [
                SourcedImage(
                    ungrouped.pop(i).file,
                    replace(sequence[i].image, number=counts[i] - counts[chain[0]]),
                )
                for i in chain
                if i in ungrouped
            ]
            if volume:
                yield volume
        yield from ([member] for member in ungrouped.values())


def _is_volume(series: Group) -> bool:
    """Trust a header's pattern or geometry. Without either, the slices must be similar."""
    images = [image for _, image in series]
    if len(images) < MIN_SLICE_COUNT or len({(i.number, i.position, i.line) for i in images}) == 1:
        return False
    has_geometry = len({(image.position, image.line) for image in images}) > 1
    if (
        has_geometry
        or images[0].pattern
        or images[0].spacing.slice
        or len(images) > MAX_UNRELATED_COUNT
    ):
        return True
    lit = sorted((m for m in series if shows_signal(m.image.grey)), key=lambda m: m.image.number)
    similarities = [_are_similar(*pair) for pair in pairwise(_compute_profiles(lit or series))]
    return 2 * sum(similarities) >= len(similarities)


def _remove_duplicates(series: Group, duplicates: Group) -> Group:
    distinct: dict[Hashable, SourcedImage] = {}
    for member in series:
        key = member.image.number, member.image.position, zlib.crc32(member.image.grey.tobytes())
        if distinct.setdefault(key, member) is not member:
            duplicates.append(member)
    return list(distinct.values())


def _build_group_key(member: SourcedImage) -> Hashable:
    file, image = member
    is_single = image.is_localiser or image.is_report or image.pattern in ("circle", "line")
    if is_single or isinstance(image.content, FieldOfView):
        return id(member)
    family = image.series or image.collection or _split_numbers(file.name)[0]
    return family, image.grey.shape, file.eye, image.eye, astuple(image.spacing)[:2], image.pattern


def group_images(members: Sequence[SourcedImage]) -> tuple[list[Group], Group]:
    """Return the images of each volume or single picture, in input order; and the duplicates."""
    candidates: dict[Hashable, Group] = defaultdict(list)
    for member in members:
        candidates[_build_group_key(member)].append(member)
    groups: list[Group] = []
    duplicates: Group = []
    for candidate in candidates.values():
        if len(candidate) == 1:
            groups.append(candidate)
        elif candidate[0].image.series:
            series = _remove_duplicates(candidate, duplicates)
            groups += [series] if _is_volume(series) else [[member] for member in series]
        else:
            groups += _group_loose_images(candidate)
    order = {id(image.content): index for index, (_, image) in enumerate(members)}
    return sorted(groups, key=lambda group: order[id(group[0].image.content)]), duplicates
