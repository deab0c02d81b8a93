"""Assemble decoded images into a case's scans, photographs and localisers."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import PurePath

import numpy as np

from engine.case import Case, Eye, EyeSource, Localiser, Photo, Region, Scan, Spacing
from engine.codes import InputProblem
from engine.errors import InputError
from engine.io.laterality import parse_eye_from_name
from engine.io.limits import check_case_limits, check_dimensions
from engine.io.panel_detection import crop_to_panels
from engine.io.scan_geometry import arrange_slices
from engine.io.slice_grouping import Group, SourcedImage, group_images
from engine.messages import EYE_SOURCE_PHRASES
from engine.omissions import Omission, check_inputs_were_used
from engine.preprocessing.field_of_view import FieldOfView


@dataclass
class CaseBuilder:
    spacing: Spacing  # this and the next two are the user's
    region: Region | None
    region_confirmed: bool
    omissions: list[Omission]
    pictures: list[Scan | Photo] = field(default_factory=list)
    localisers: dict[Hashable, Localiser] = field(default_factory=dict)
    used_localiser_ids: set[Hashable] = field(default_factory=set)
    warnings: list[str] = field(default_factory=list)

    def _resolve_eye(self, group: Group) -> tuple[Eye | None, EyeSource | None]:
        file, image = group[0]
        named = parse_eye_from_name(file.name)
        if not named and group[-1].file is not file:  # a directory or zip of slices is one file
            named = parse_eye_from_name(PurePath(file.name.parent.name))
        labels: dict[EyeSource, Eye | None] = {"user": file.eye, "header": image.eye, "name": named}
        source = next((source for source, eye in labels.items() if eye), None)
        self.warnings += [
            f"Input {file.origin.input} {EYE_SOURCE_PHRASES[source]} {labels[source]}; "
            f"its {other} says {eye}."
            for other, eye in labels.items()
            if source and eye and eye != labels[source]
        ]
        return labels[source] if source else None, source

    def _may_show_identity(self, group: Group) -> bool:
        return not self.region_confirmed and any(i.has_burned_in_identity for _, i in group)

    def _add_localiser(self, member: SourcedImage) -> None:
        file, image = member
        is_new = image.localiser_id and image.localiser_id not in self.localisers
        self.localisers[image.localiser_id if is_new else object()] = Localiser(
            image.grey, *self._resolve_eye([member]), file.origin, self._may_show_identity([member])
        )

    def _add_scans(self, group: Group) -> None:
        file, first = group[0]
        localiser = self.localisers.get(first.localiser_id)
        if localiser and localiser.may_show_identity:
            localiser = None  # it stays apart, where its pixels can be withheld
        images, geometry, slice_spacing = arrange_slices(
            [image for _, image in group], localiser.pixels if localiser else None
        )
        check_dimensions(len(images), *first.grey.shape)
        header_spacing = replace(first.spacing, slice=slice_spacing)
        pixels = first.grey[None] if len(images) == 1 else np.stack([i.grey for i in images])
        scans = [
            Scan(
                pixels,
                *self._resolve_eye(group),
                header_spacing,
                file.origin,
                first.scanner,
                geometry,
                header_spacing=header_spacing,
                may_show_identity=not self.region and self._may_show_identity(group),
            )
        ]
        if self.region or not first.is_raw:
            scans, errors = crop_to_panels(scans[0], self.region, first.is_report)
            self.omissions += [Omission.from_error(file.origin, e, "A panel") for e in errors]
        for scan in scans:
            self.pictures.append(spaced := scan.with_spacing(self.spacing))
            self.warnings += spaced.describe_spacing_conflicts()
        if localiser:
            self.used_localiser_ids.add(first.localiser_id)

    def _add_group(self, group: Group) -> None:
        file, image = group[0]
        try:
            if isinstance(image.content, FieldOfView):
                eye, is_private = self._resolve_eye(group), self._may_show_identity(group)
                self.pictures.append(
                    Photo(image.content, *eye, file.origin, image.scanner, is_private)
                )
            elif not image.is_localiser:
                self._add_scans(group)
        except InputError as error:
            self.omissions.append(Omission.from_error(file.origin, error, "A picture"))

    def build_case(self, members: Sequence[SourcedImage]) -> Case:
        groups, duplicates = group_images(members)
        for file, _ in duplicates:
            error = InputError(InputProblem.DUPLICATE)
            self.omissions.append(
                Omission.from_error(replace(file.origin, in_directory=True), error, "A slice")
            )
        for member, *_ in groups:
            if member.image.is_localiser and not isinstance(member.image.content, FieldOfView):
                self._add_localiser(member)
        for group in groups:
            self._add_group(group)
            unused_count = len(self.localisers) - len(self.used_localiser_ids)
            check_case_limits(group[0].file.name, pictures=len(self.pictures) + unused_count)
        if (date_count := len({image.study_date for _, image in members} - {None})) > 1:
            self.warnings.append(
                f"The files come from studies on {date_count} different dates, and are assessed "
                "together as one visit. Open each date's files alone to assess that visit."
            )
        used = (*self.pictures, *self.localisers.values())
        check_inputs_were_used(self.omissions, (picture.origin for picture in used))
        return Case(
            tuple(self.pictures),
            tuple(self.omissions),
            tuple(dict.fromkeys(self.warnings)),
            tuple(
                one for key, one in self.localisers.items() if key not in self.used_localiser_ids
            ),
            all(image.patient for _, image in members),
        )
