"""Parse the laterality in a word or a file name. `dicom_tags` reads it from a DICOM header."""

import re
from pathlib import PurePath

from engine.case import Eye

EYE_WORDS: dict[str, Eye] = {
    **dict.fromkeys(("od", "r", "re", "right"), "OD"),
    **dict.fromkeys(("os", "oi", "l", "le", "left"), "OS"),
}
# These are also initials, surnames and prefixes: Anna_L_Berg, Le_Van, re-scan.
AMBIGUOUS_WORDS = {"r", "l", "re", "le"}
IMAGING_WORDS = {"eye", "oct", "macula", "macular", "mac", "line", "bscan"}


def parse_eye_word(word: str) -> Eye | None:
    return EYE_WORDS.get(re.sub(r"\W|eye$", "", word.lower()))


def parse_eye_from_name(path: PurePath) -> Eye | None:
    """Return the eye in the file's name, or else its directory's. A name with both gives None."""
    stem = re.sub(r"(?<=[a-z]{3})(?=[A-Z])", " ", path.stem)
    tokens = re.findall(r"[^\W_]+", stem.lower())
    words = [token.strip("0123456789") for token in tokens]
    eyes = {EYE_WORDS[word] for word in words if word in EYE_WORDS and word not in AMBIGUOUS_WORDS}
    for index, word in enumerate(words):
        following = [later for later in words[index + 1 :] if later]
        if word in AMBIGUOUS_WORDS and (
            not following or following[0] in IMAGING_WORDS or following[0] in EYE_WORDS
        ):
            eyes.add(EYE_WORDS[word])
    if not eyes:
        return (
            None
            if path.parent.name.lower() in AMBIGUOUS_WORDS
            else parse_eye_word(path.parent.name)
        )
    return eyes.pop() if len(eyes) == 1 else None
