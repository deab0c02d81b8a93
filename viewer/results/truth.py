"""Compare the models' findings with the free text of a table's `truth` column."""

import re
from typing import NamedTuple

from engine.predictions import NORMAL
from viewer.presentation.text import WORDING

DR_SEVERITIES = ("mild", "moderate", "severe")
# The finding that a stage, or another model's name for it, stands for.
FINDING_FAMILIES = {
    **dict.fromkeys(("drusen", "suspected_mnv", "mnv", "cnv"), "amd"),
    **dict.fromkeys(("diabetes", *DR_SEVERITIES, "npdr", "proliferative"), "dr"),
    **dict.fromkeys(("csc", "cscr", "central_serous", "central_serous_retinopathy"), "csr"),
    **dict.fromkeys(("mh", "ftmh"), "macular_hole"),
    **dict.fromkeys(("none", "healthy"), NORMAL),
}
# These name a finding only on their own: "mild cataract" is no stage of retinopathy.
STANDALONE_TERMS = {
    *DR_SEVERITIES,
    *("proliferative", "other", "none", "diabetes", NORMAL, "healthy", "hole"),
}
NEGATION_BEFORE = {"no", "not", "without", "neither", "nor", "never"}
NEGATION_AFTER = {"absent", "negative", "excluded", "resolved", "no"}


def _split_words(text: str) -> tuple[str, ...]:
    normalised = text.casefold().replace("oedema", "edema").replace("ization", "isation")
    return tuple(re.findall(r"[^\W_]+", normalised))


TERMS = {
    _split_words(term): FINDING_FAMILIES.get(name, name)
    for name in {NORMAL, *FINDING_FAMILIES, *WORDING["diagnoses"]} - {"unassessed"}
    for term in (name, *WORDING["diagnoses"].get(name, {}).values())
}


class ParsedTruth(NamedTuple):
    present: set[str]
    absent: set[str]


def _find_terms(words: tuple[str, ...]) -> set[str]:
    if words in TERMS:
        return {TERMS[words]}
    phrases = (
        words[start:stop] for start in range(len(words)) for stop in range(start + 1, start + 6)
    )
    return {
        TERMS[phrase]
        for phrase in phrases
        if phrase in TERMS and " ".join(phrase) not in STANDALONE_TERMS
    }


def parse_truth(text: str) -> ParsedTruth:
    """The scope of a negation ends at the next comma or semicolon: "no DR or DME, cataract"."""
    truth = ParsedTruth(set(), set())
    for clause in re.split(r"[,;+]|\b(?:with|but)\b", text.casefold().replace("w/o", "without")):
        words = _split_words(clause)
        if words and words[-1] in NEGATION_AFTER:  # as in "DME: no"
            truth.absent.update(_find_terms(words[:-1]))
            continue
        start = next(
            (index for index, word in enumerate(words) if word in NEGATION_BEFORE), len(words)
        )
        truth.absent.update(_find_terms(words[start + 1 :]))
        if start == len(words):
            parts = re.split(r"/|\band\b", clause)
            truth.present.update(*(_find_terms(_split_words(part)) for part in parts))
        else:
            truth.present.update(_find_terms(words[:start]))
    return ParsedTruth(truth.present - truth.absent, truth.absent - {NORMAL})


def contradicts_truth(text: str, findings: set[str]) -> bool | None:
    """Return whether `findings` disagrees with `text`, or None if that names no known finding."""
    present, absent = parse_truth(text)
    if not present and not absent:
        return None
    if present == {NORMAL}:
        return bool(findings)
    return bool(findings & absent) or not present - {NORMAL} <= findings
