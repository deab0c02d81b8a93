"""Analyse many cases into a directory each, and resume an interrupted run."""

import hashlib
import logging
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Generator, Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from engine.analysis import analyze
from engine.cards import Card
from engine.case import UNKNOWN_SPACING, Spacing
from engine.errors import Refusal
from engine.io import read_files
from engine.io.discovery import InputFile
from engine.io.format_detection import read_header
from engine.models import get_card
from engine.storage.atomic import check_replaceable, write_atomically
from engine.storage.ownership import FIGURE_NAME, RESULT_PROOFS, has_csv_header
from engine.storage.scratch import DRAFT_PREFIX, lock_directory, remove_abandoned_scratch
from viewer.audit import record
from viewer.results.batch_summary import (
    SUMMARY_HEADER_PATTERN,
    SUMMARY_NAME,
    SummaryRow,
    encode_summary,
    summarize_refusal,
    summarize_result,
)
from viewer.results.loader import read_document
from viewer.results.schema import FindingSource, ResultDocument
from viewer.results.store import check_result_replaceable, read_stamp, supersede_result
from viewer.results.writer import save

# Increment this when the same files would be decoded differently, to invalidate earlier results.
READER_REVISION = 2


class CaseSource(Protocol):
    @property
    def cases(self) -> Collection[str]: ...
    def get_truth(self, name: str) -> str: ...
    def list_files(self, name: str) -> list[InputFile]: ...


def _normalize_case_name(name: str) -> str:
    """Names that normalise alike are a typing error, or share a directory on Windows or macOS."""
    return re.sub(r"^(\d+)\.0+$", r"\1", unicodedata.normalize("NFKC", name).casefold())


def _check_case_name(name: str, name_counts: Counter[str]) -> None:
    normalised_name = _normalize_case_name(name)
    if re.search(r'[/\\:*?"<>|\x00-\x1f]|\.$', name) or normalised_name == SUMMARY_NAME:
        raise Refusal(f"{name!r} cannot be a folder's name. Rename the case.")
    if name_counts[normalised_name] > 1:
        raise Refusal(
            f"{name!r} differs from another case's name only in capitals, accents or '.0'."
        )


def _compute_fingerprint(files: Iterable[InputFile], settings_hash: str) -> bytes:
    """Hash everything that a case's result depends on. The hash reveals no file name."""
    digest = hashlib.sha256(settings_hash.encode())
    for file in files:
        digest.update(repr((file.name.parts[-2:], file.eye, file.error)).encode(errors="replace"))
        with suppress(Refusal):  # `read_files` reports the cause
            read_header(file.path)
            with file.path.open("rb") as content:
                digest.update(hashlib.file_digest(content, "sha256").digest())
    return digest.hexdigest().encode()


def _is_result_file(file: InputFile, directory: Path) -> bool:
    """A case's result may lie among its input files, and must not change its fingerprint."""
    is_own = RESULT_PROOFS.get(file.path.name)
    return bool(is_own and file.path.is_relative_to(directory.absolute()) and is_own(file.path))


@dataclass(frozen=True)
class Batch:
    source: CaseSource
    output_directory: Path
    figures: bool = True
    spacing: Spacing = UNKNOWN_SPACING
    region_confirmed: bool = False

    def _update_result(self, name: str, settings_hash: str) -> ResultDocument:
        """Analyse the case `name`, unless its saved result is complete and up to date."""
        directory = self.output_directory / name
        remove_abandoned_scratch(directory)
        files = [
            file for file in self.source.list_files(name) if not _is_result_file(file, directory)
        ]
        fingerprint = _compute_fingerprint(files, settings_hash)
        check_result_replaceable(directory, self.figures)
        has_figure = (directory / FIGURE_NAME).exists()
        if read_stamp(directory) == fingerprint and (has_figure or not self.figures):
            with suppress(Refusal):
                return read_document(directory)
        supersede_result(directory)  # so that neither a refusal nor a kill leaves it current
        analysis = analyze(read_files(files, self.spacing, region_confirmed=self.region_confirmed))
        record(analysis, "batch")
        save(analysis, directory, self.figures, stamp=fingerprint)
        return read_document(directory)

    def _process_case(self, name: str, name_counts: Counter[str], settings_hash: str) -> SummaryRow:
        """Report any exception as a refusal, so that one case cannot end the batch."""
        try:
            _check_case_name(name, name_counts)
        except Refusal as error:
            return summarize_refusal(str(error))
        try:
            return summarize_result(self._update_result(name, settings_hash))
        except (Refusal, OSError) as error:
            message = str(error)
        except Exception as error:
            logging.getLogger("retinalens").exception("A case failed unexpectedly.")
            message = f"The analysis failed unexpectedly ({type(error).__name__})."
        with suppress(Refusal, OSError):  # the summary still marks the case as refused
            supersede_result(self.output_directory / name)
        return summarize_refusal(message)

    def _remove_old_summary(self) -> None:
        """If this run were killed, an earlier summary would describe results that have changed."""
        check_replaceable(
            self.output_directory / SUMMARY_NAME,
            lambda path: has_csv_header(path, SUMMARY_HEADER_PATTERN),
        )
        for name in (SUMMARY_NAME, f"{DRAFT_PREFIX}{SUMMARY_NAME}"):
            (self.output_directory / name).unlink(missing_ok=True)
        remove_abandoned_scratch(self.output_directory)

    def run_cases(self) -> Generator[tuple[str, str | None]]:
        """Yield each finished case's name and refusal message, if any. Then write the summary."""
        cards: dict[FindingSource, Card] = {
            "sail": get_card("sail"),
            "hms": get_card("hms"),
            "pair": get_card("slots"),
        }
        settings = repr((cards, self.spacing, self.region_confirmed, READER_REVISION))
        settings_hash = hashlib.sha256(settings.encode()).hexdigest()
        name_counts = Counter(map(_normalize_case_name, self.source.cases))
        self.output_directory.mkdir(parents=True, exist_ok=True)
        with lock_directory(self.output_directory):
            self._remove_old_summary()
            rows = []
            for name in self.source.cases:
                row = self._process_case(name, name_counts, settings_hash)
                rows.append(row | {"case": name, "truth": self.source.get_truth(name)})
                yield name, row["message"] if row["status"] == "refused" else None
            write_atomically(self.output_directory, {SUMMARY_NAME: encode_summary(rows, cards)})
