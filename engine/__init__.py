"""Read files into a `Case`, and run the models on it: `analyze(read_case(paths))`."""

from engine.analysis import Analysis, analyze
from engine.case import Case, Photo, Region, Scan, Spacing
from engine.errors import Refusal
from engine.io import read_case
from engine.models import use_device, use_weights

__all__ = [
    "Analysis",
    "Case",
    "Photo",
    "Refusal",
    "Region",
    "Scan",
    "Spacing",
    "analyze",
    "read_case",
    "use_device",
    "use_weights",
]
