"""Builds a session's worklist from saved results, a case table or a directory of inputs."""

import hashlib
import threading
import time
from collections import defaultdict
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing, suppress
from pathlib import Path

import platformdirs

from engine import Refusal
from engine.io.case_table import CaseTable, read_table
from engine.io.cohort import build_directory_table, list_directory_cases
from engine.io.discovery import list_input_files
from engine.io.patient_grouping import propose_cases
from engine.storage.ownership import MAPS_NAME, RESULT_NAME
from viewer.results.batch import Batch, CaseSource
from viewer.results.batch_summary import SUMMARY_NAME
from viewer.results.loader import load
from viewer.results.worklist import WorklistEntry, list_saved_entries
from viewer.server.events import Grouping, GroupingEvent, WorklistEvent
from viewer.server.serializers.worklist import serialize_worklist_row
from viewer.server.sessions import BrowserSession, CachedAnalysis, Worklist

PROGRESS_INTERVAL_SECONDS = 0.5
# Two sessions that open the same source must not write its output directory concurrently.
_output_locks: dict[Path, threading.Lock] = defaultdict(threading.Lock)


def _check_confinement(session: BrowserSession, paths: Iterable[Path]) -> None:
    """Refuse any of `paths` that resolves outside the user's directory. Call before reading."""
    user_directory = session.policy.get_user_directory(session.user)
    if user_directory and not all(path.resolve().is_relative_to(user_directory) for path in paths):
        raise Refusal("That leads out of your own folder on the server.")


def _iterate_table_paths(table: CaseTable) -> Iterator[Path]:
    for name in table.cases:
        with suppress(Refusal):  # the batch reports that case's error
            for path, eye in table.list_inputs(name):
                yield path
                yield from (file.path for file in list_input_files([(path, eye)]))


def _get_output_directory(source_id: bytes) -> Path:
    key = hashlib.sha256(source_id).hexdigest()[:16]
    return platformdirs.user_data_path("RetinaLens", appauthor=False) / "worklists" / key


def stream_batch(
    session: BrowserSession, worklist: Worklist, source: CaseSource, source_id: bytes
) -> Generator[WorklistEvent]:
    """Analyse `source` into `worklist`. Results of an earlier run with `source_id` are reused."""
    output_directory = _get_output_directory(source_id)
    pending_rows, offset, last_event_time = [], 0, 0.0
    with (
        _output_locks[output_directory],
        closing(Batch(source, output_directory, figures=False).run_cases()) as outcomes,
    ):
        for name, refusal in outcomes:
            entry = WorklistEntry(name, output_directory / name, source.get_truth(name), refusal)
            worklist.entries.append(entry)
            pending_rows.append(serialize_worklist_row(entry))
            if time.monotonic() > last_event_time + PROGRESS_INTERVAL_SECONDS:
                yield WorklistEvent(worklist.token, offset, pending_rows, len(source.cases))
                pending_rows, offset, last_event_time = [], len(worklist.entries), time.monotonic()
    note = f"The results are kept in {output_directory}" if session.policy.is_local_only else ""
    yield WorklistEvent(worklist.token, offset, pending_rows, len(worklist.entries), note)


def stream_worklist(
    session: BrowserSession, path: Path, grouping: Grouping | None
) -> Generator[WorklistEvent | GroupingEvent]:
    """Open `path`. A directory with ungrouped files needs a `grouping`, or yields a proposal."""
    _check_confinement(session, [path, path / SUMMARY_NAME])
    entries = list_saved_entries(path) if path.is_dir() else []
    _check_confinement(
        session, (entry.directory / name for entry in entries for name in (RESULT_NAME, MAPS_NAME))
    )
    session.worklist = worklist = Worklist(entries)
    if entries:
        rows = [serialize_worklist_row(entry) for entry in entries]
        yield WorklistEvent(worklist.token, 0, rows, len(rows))
        return
    if path.is_dir() and grouping is None and (ungrouped := list_directory_cases(path)[1]):
        yield GroupingEvent(list(propose_cases(map(Path, ungrouped)).values()))
        return
    table = build_directory_table(path, dict(grouping or ())) if path.is_dir() else read_table(path)
    _check_confinement(session, _iterate_table_paths(table))
    yield from stream_batch(session, worklist, table, bytes(table.path.resolve()))


def load_entry(entry: WorklistEntry) -> CachedAnalysis:
    if entry.refusal:
        raise Refusal(entry.refusal)
    return CachedAnalysis(load(entry.directory), entry.directory)
