"""Decide whether an image is a fundus photograph, and flag what prevents grading it."""

import numpy as np

from engine.codes import FlagCode, InputProblem
from engine.errors import InputError
from engine.preprocessing.field_of_view import FieldOfView
from engine.quality_flags import Flag

MIN_BRIGHTNESS = 32  # of 255
MAX_FOREIGN_PROBABILITY = 0.02  # five times the maximum of any validation photograph
MIN_VESSEL_DETAIL = 0.011  # typically 0.06; on validation, no photograph below this shows vessels
CHECK_FLAGS = {
    "blurred": FlagCode.BLURRED,
    "macula_hidden": FlagCode.MACULA_HIDDEN,
    "wide": FlagCode.WIDE_FIELD,
}


def shows_retina(field: FieldOfView) -> bool:
    detail, interior = field.compute_vessel_detail()
    return not interior.any() or bool(np.percentile(detail[interior], 97) >= MIN_VESSEL_DETAIL)


def list_flags(checks: dict[str, float], brightness: float) -> tuple[Flag, ...]:
    """`checks` are the network's probabilities. Raise `InputError` if it is no photograph."""
    if checks["foreign"] > MAX_FOREIGN_PROBABILITY:
        raise InputError(InputProblem.NOT_A_PHOTOGRAPH)
    codes = [FlagCode.DARK] if brightness < MIN_BRIGHTNESS else []
    codes += [code for check, code in CHECK_FLAGS.items() if checks[check] > 0.5]
    return tuple(map(Flag, codes))
