"""Weights, examples, and the words and colours of findings and layers."""

from pathlib import Path

DIRECTORY = Path(__file__).parent
