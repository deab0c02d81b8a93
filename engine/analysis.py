"""Run the models on a `Case`. The page, figures and result files are views of the `Analysis`."""

from collections.abc import Callable, Generator, Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from engine.case import Case, Localiser, Photo, Scan
from engine.codes import InputProblem
from engine.errors import InputError
from engine.io.bscan_region import shows_signal
from engine.messages import LOCALISER_NOTE
from engine.models import get_hms, get_sail, loaded_slots
from engine.omissions import Omission, check_inputs_were_used
from engine.pairing import PhotoAnalysis, PhotoPair, assign_eyes, choose_pair, find_unassigned_pair
from engine.predictions import get_positive_findings
from engine.scan_analysis import AnalysisProgress, ScanAnalysis, analyze_scan
from engine.triage import Advice, compute_advice
from engine.triage_rules import collect_reasons

if TYPE_CHECKING:
    from engine.hms.model import Hms
    from engine.sail.model import Sail
    from engine.slots.model import Slots

EYE_ORDER = ("OD", "OS", None)


@dataclass(frozen=True)
class Analysis:
    scans: tuple[ScanAnalysis, ...]  # in `EYE_ORDER`
    models: dict[str, str]  # the weights hash of each model that was used
    warnings: tuple[str, ...]  # about the case; each image has its own flags
    omissions: tuple[Omission, ...]  # whole files, pages and panels; see `not_analysed`
    photos: tuple[PhotoAnalysis, ...] = ()  # in `EYE_ORDER`
    slots: tuple[str, ...] = ()  # the name of each value in the photographs' labels
    anchored: bool = False  # whether the slots were trained towards anatomy
    pair: PhotoPair | None = None
    pairing: tuple[str, ...] = ()  # why there is no pair, or how it was chosen
    localisers: tuple[Localiser, ...] = ()  # those that belong to no scan
    saved_advice: Advice | None = None  # a loaded result keeps the advice that it was saved with
    unassigned_findings: tuple[str, ...] = ()  # of two photographs whose eyes are in question

    @property
    def not_analysed(self) -> list[Omission]:
        """Everything that the user supplied and no model analysed."""
        if self.saved_advice:  # a loaded result lists them all already
            return list(self.omissions)
        return [*self.omissions, *_list_unused_slices(self), *_list_unused_localisers(self)]

    @property
    def skipped(self) -> list[str]:
        return [omission.message for omission in self.not_analysed]

    @property
    def advice(self) -> Advice:
        return self.saved_advice or compute_advice(
            collect_reasons(
                self.scans, self.photos, self.pair, self.not_analysed, self.unassigned_findings
            )
        )

    @property
    def all_warnings(self) -> list[str]:
        """The case's warnings, then each image's flags with its index."""
        scans = [f"Scan {i}: {flag}" for i, one in enumerate(self.scans) for flag in one.flags]
        photos = [f"Photo {i}: {flag}" for i, one in enumerate(self.photos) for flag in one.flags]
        localisers = [f"Input {one.origin.input}: {LOCALISER_NOTE}" for one in self.localisers]
        return [*self.warnings, *self.pairing, *scans, *photos, *localisers]


def _list_unused_slices(analysis: Analysis) -> Iterator[Omission]:
    for one in analysis.scans:
        for index, (pixels, result) in enumerate(zip(one.scan.pixels, one.slices, strict=True)):
            if not result.sail.is_scan:
                code = (
                    InputProblem.UNSEGMENTED_SLICE if shows_signal(pixels) else InputProblem.BLANK
                )
                subject = f"Slice {index + 1} of a volume"
                yield Omission.from_error(one.scan.origin, InputError(code), subject)


def _list_unused_localisers(analysis: Analysis) -> Iterator[Omission]:
    scanned_eyes = {one.scan.eye for one in analysis.scans} - {None}
    scanned_origins = {one.scan.origin for one in analysis.scans}
    for one in analysis.localisers:
        is_matched = one.eye in scanned_eyes or (not one.eye and one.origin in scanned_origins)
        code = InputProblem.LOCALISER if is_matched else InputProblem.UNMATCHED_LOCALISER
        yield Omission.from_error(one.origin, InputError(code), "A picture")


def sort_and_pair(analysis: Analysis, slots: Slots | None = None) -> Analysis:
    """Decide the photographs' eyes, sort the images by eye, and compare any pair."""
    scans = sorted(analysis.scans, key=lambda one: EYE_ORDER.index(one.scan.eye))
    photos = sorted(assign_eyes(analysis.photos), key=lambda one: EYE_ORDER.index(one.photo.eye))
    indices, notes = choose_pair(photos)
    # A doubt about the sides must not hide a disease, so such photographs are compared too.
    compared = [photos[index] for index in indices] if indices else find_unassigned_pair(photos)
    pair, unassigned_findings = None, []
    if compared:
        result = (slots or loaded_slots()).compare_eyes(compared[0].reading, compared[1].reading)
        if indices:
            pair = PhotoPair(indices, result)
        else:
            unassigned_findings = get_positive_findings(result.findings)
    return replace(
        analysis,
        scans=tuple(scans),
        photos=tuple(photos),
        pair=pair,
        pairing=tuple(notes),
        unassigned_findings=tuple(unassigned_findings),
    )


def replace_scan(analysis: Analysis, old: ScanAnalysis, new: ScanAnalysis) -> Analysis:
    return replace(analysis, scans=tuple(new if one is old else one for one in analysis.scans))


def _analyze_photo(photo: Photo, slots: Slots, hms: Hms) -> PhotoAnalysis:
    result = slots.predict(photo.field)
    grading = replace(hms.grade_photo(photo.field), deferred=not result.shows_retina)
    return PhotoAnalysis(photo, result, grading, result.flags, (photo.eye, photo.eye_source))


def iterate_analysis(
    case: Case, sail: Sail | None = None, hms: Hms | None = None, slots: Slots | None = None
) -> Generator[AnalysisProgress, None, Analysis]:
    """Yield progress after each batch of slices and each image. Close the generator to cancel."""
    sail = (sail or get_sail()) if case.scans else None
    slots = (slots or loaded_slots()) if case.photos else None
    hms = (hms or get_hms()) if case.pictures else None
    scans, photos, omissions = [], [], list(case.omissions)
    for picture in case.pictures:
        assert hms
        try:
            if isinstance(picture, Scan):
                assert sail
                scans.append((yield from analyze_scan(picture, sail, hms)))
            else:
                assert slots
                photos.append(_analyze_photo(picture, slots, hms))
        except InputError as error:
            omissions.append(Omission.from_error(picture.origin, error, "A picture"))
        yield AnalysisProgress(picture)
    origins = [one.scan.origin for one in scans] + [one.photo.origin for one in photos]
    check_inputs_were_used(omissions, origins + [one.origin for one in case.localisers])
    used = {"sail": scans and sail, "hms": (scans or photos) and hms, "slots": photos and slots}
    hashes = {name: model.card.hash for name, model in used.items() if model}
    analysis = Analysis(
        tuple(scans),
        hashes,
        case.warnings,
        tuple(omissions),
        tuple(photos),
        localisers=case.localisers,
    )
    if slots and photos:
        analysis = replace(analysis, slots=slots.slot_names, anchored=slots.card.anchored)
    return sort_and_pair(analysis, slots)


def analyze(
    case: Case,
    *,
    sail: Sail | None = None,
    hms: Hms | None = None,
    slots: Slots | None = None,
    on_scan: Callable[[], object] = lambda: None,
    on_slices: Callable[[int], object] = lambda count: None,
) -> Analysis:
    """Run the models that `case` needs.

    `on_scan` is called after each image, and `on_slices` with the size of each batch of slices.
    """
    steps = iterate_analysis(case, sail, hms, slots)
    while True:
        try:
            progress = next(steps)
        except StopIteration as stop:
            return stop.value
        if progress.slices:
            on_slices(len(progress.slices))
        else:
            on_scan()
