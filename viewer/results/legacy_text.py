"""Parse the sentences of results that were written before their codes were stored.

These tables are frozen: they describe existing files, and must not follow `engine.messages`.
"""

import re

from engine.triage import EyeScope

SCOPES_BY_PREFIX: dict[str, EyeScope] = {
    "Right eye": "OD",
    "Left eye": "OS",
    "Both photographs": "both",
}
REASON_CODES_BY_TEXT = {
    "macular neovascularisation": "mnv",
    "suspected macular neovascularisation": "suspected_mnv",
    "neovascularisation is too likely to set aside": "possible_mnv",
    "proliferative diabetic retinopathy": "proliferative",
    "the b-scan suggests proliferative retinopathy (experimental)": "bridged_proliferative",
    "diabetic macular oedema": "dme",
    "severe non-proliferative diabetic retinopathy": "severe",
    "vascular occlusion or vitreomacular disease": "other",
    "age-related macular degeneration with drusen": "drusen",
    "age-related macular degeneration, not staged": "amd",
    "an epiretinal membrane": "erm",
    "moderate non-proliferative diabetic retinopathy": "moderate",
    "mild non-proliferative diabetic retinopathy": "mild",
    "diabetic retinopathy": "pair_diabetes",
    "suspected glaucoma": "pair_glaucoma",
    "cataract": "pair_cataract",
    "age-related macular degeneration": "pair_amd",
    "hypertensive retinopathy": "pair_hypertension",
    "pathological myopia": "pair_myopia",
    "another abnormality": "pair_other",
    "diabetic retinopathy on oct needs a gradable photograph of this eye to stage it": "dr",
    "retinopathy could not be staged from the b-scan": "deferred",
    "the models disagree": "disagreement",
    "a finding is strong on too few of a volume's slices to count": "isolated",
    "a circle scan shows no macula, so nothing was assessed": "circle",
    "no model reads a localiser, so nothing was assessed": "localiser",
    "a probability lies near its threshold": "borderline",
    "the b-scan does not look normal, though no finding is named": "unlike_normal",
    "a b-scan is faint or clipped": "poor_scan",
    "a photograph shows too little of the retina to assess it": "no_retina",
    "a photograph is flagged, and may be ungradable": "poor_photo",
    "none of the findings assessed was found": "nothing",
    "without a pair, a photograph is assessed for diabetic retinopathy alone": "unpaired",
    "something that may show a retina was not analysed": "not_analysed",
    "which eye a photograph shows is in question": "eye_in_question",
    "one picture holds several scans, so check each region and eye": "several_panels",
    "a scan of the disc shows no macula, so nothing was assessed": "circle",
}
IMAGE_WARNING = re.compile(r"(Scan|Photo) \d+: |Input \d+: This is a localiser: ")
# The engine derives these flags from `pattern`, `on_disc` and `inverted`.
GEOMETRY_FLAG = re.compile(
    "This is a circle scan|This scan is of the optic disc|These slices are radial"
    "|Slices are missing or unevenly spaced|The picture was dark on light"
)
SKIPPED_INPUT = re.compile(r"A file in input (\d+) ")


def parse_reason(sentence: str) -> tuple[EyeScope, str]:
    """Return the scope and the code of an entry of `advice.reasons`."""
    prefix, _, remainder = sentence.partition(": ")
    text = (remainder if prefix in SCOPES_BY_PREFIX else sentence).removesuffix(".").lower()
    # A finding that only a user's own weights know was written as its name, with spaces.
    code = REASON_CODES_BY_TEXT.get(text, text.replace(" ", "_"))
    return SCOPES_BY_PREFIX.get(prefix, "unknown"), code


def select_case_warnings(warnings: list[str], pairing: list[str]) -> list[str]:
    return [text for text in warnings if not IMAGE_WARNING.match(text) and text not in pairing]


def select_quality_flags(warnings: list[str], scan_index: int) -> list[str]:
    prefix = f"Scan {scan_index}: "
    flags = (text.removeprefix(prefix) for text in warnings if text.startswith(prefix))
    return [flag for flag in flags if not GEOMETRY_FLAG.match(flag)]


def parse_skipped_input(sentence: str) -> int:
    """Return the input index that an entry of `skipped` names, or 0."""
    match = SKIPPED_INPUT.match(sentence)
    return int(match[1]) if match else 0
