"""Presentation and storage of an `Analysis`: result files, figures, audit log and server."""

from viewer.audit import record
from viewer.results.loader import load
from viewer.results.writer import save

__all__ = ["load", "record", "save"]
