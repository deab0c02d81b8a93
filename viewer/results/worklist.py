"""A folder of saved results as a list to sort and filter."""

import csv
from dataclasses import dataclass
from math import exp, log
from pathlib import Path
from typing import Any

import numpy as np
from natsort import natsorted

from engine.advice import Sign
from engine.errors import Refusal
from engine.finding import NORMAL
from engine.spreadsheet import as_text
from engine.storage.ownership import MAPS_NAME, RESULT_NAME
from viewer.presentation.text import step_title, words
from viewer.results.batch import SUMMARY
from viewer.results.loader import Saved, advice, calls, list_omissions, read_document
from viewer.results.store import SUPERSEDED_NAME
from viewer.results.truth import FINDING_FAMILIES, contradicts_truth
from viewer.server.redaction import redact_paths
from viewer.server.serializers.parts import picture_url

THUMBNAIL = 240  # pixels
DISAGREE = Sign("unknown", "disagreement").reason[1:]


@dataclass(frozen=True)
class Entry:
    name: str
    folder: Path
    truth: str = ""
    refusal: str | None = None


def saved_entries(folder: Path) -> list[Entry]:
    """A batch's cases, or one result; none if the folder holds no results."""
    if (folder / RESULT_NAME).exists() or (folder / SUPERSEDED_NAME / RESULT_NAME).exists():
        return [Entry(folder.name, folder)]
    cases = natsorted((path for path in folder.iterdir() if path.is_dir()), key=lambda p: p.name)
    has_results = any(
        (case / RESULT_NAME).exists() or (case / SUPERSEDED_NAME / RESULT_NAME).exists()
        for case in cases
    )
    if not has_results:
        return []
    entries = {as_text(case.name): Entry(case.name, case) for case in cases}
    if (folder / SUMMARY).exists():
        with (folder / SUMMARY).open(encoding="utf-8-sig", errors="replace", newline="") as file:
            for row in csv.DictReader(file):
                refusal = row.get("message") if row.get("status") == "refused" else None
                known = entries.get(name := row.get("case") or "")
                if known or refusal:
                    place = known or Entry(name, folder)
                    entries[name] = Entry(place.name, place.folder, row.get("truth") or "", refusal)
    return list(entries.values())


def _found(document: Saved) -> set[str]:
    names = {name for _, name, call in calls(document) if call["positive"]}
    names |= {photo["dr_stage"]["stage"] for photo in document["photos"] or () if photo["dr_stage"]}
    return {FINDING_FAMILIES.get(name, name) for name in names if name} - {NORMAL}


def _nearness(call: Saved) -> float:
    """1 at the threshold, and a half at twice or half its odds."""
    p, t = (min(max(call[key], 1e-6), 1 - 1e-6) for key in ("probability", "threshold"))
    return exp(-abs(log(p * (1 - t) / (t * (1 - p)))))


def row(entry: Entry) -> dict[str, Any]:
    plain = {"name": entry.name, "truth": entry.truth, "step": -1, "found": [], "uncertainty": 0}
    try:
        if entry.refusal:
            raise Refusal(entry.refusal)
        document = read_document(entry.folder)
    except Refusal as cause:
        return plain | {"advice": "Refused", "refusal": redact_paths(str(cause))}
    given, found = advice(document), _found(document)
    near = [_nearness(call) for _, name, call in calls(document) if name != NORMAL]
    return plain | {
        "step": given.step,
        "tone": given.step.name.lower(),
        "advice": step_title(given.step),
        "found": [words("diagnoses", name)["short"] for name in sorted(found)],
        "uncertainty": round(max(near, default=0), 3),
        "disagreement": any(reason.endswith(DISAGREE) for reason in given.reasons),
        "wrong": contradicts_truth(entry.truth, found),
        "notAnalysed": sum(one.code.may_show_retina for one in list_omissions(document)),
        "scans": len(document["scans"] or ()),
    }


def thumbnail(entry: Entry) -> str | None:
    try:
        with np.load(entry.folder / MAPS_NAME) as maps:
            key = next(
                k for k in ("scan0_pixels", "photo0_pixels", "localiser0_pixels") if k in maps
            )
            pixels = maps[key]
    except Exception:  # opening the case says what is wrong with it
        return None
    return picture_url(pixels[len(pixels) // 2] if key[0] == "s" else pixels, THUMBNAIL, light=True)
