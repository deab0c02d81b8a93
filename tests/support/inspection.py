"""Extract from the engine's cases and results the values that tests compare."""

from engine import read_case


def read_single_scan(*paths, **options):
    """Read a case that must contain exactly one scan, and return that scan."""
    (scan,) = read_case(paths, **options).scans
    return scan


def get_slice_indices(scan):
    """Return the index that the `stack` fixture wrote into each slice of `scan`."""
    return scan.crop.source_pixels[:, 100, 100].tolist()


def list_patterns(path):
    """Return the (pattern, slice count) of each scan at `path`."""
    return [(scan.pattern, len(scan.pixels)) for scan in read_case(path).scans]


def list_codes(entries):
    """Return the code of each omission, flag or triage reason."""
    return [entry.code for entry in entries]


def list_reason_codes(analysis):
    return list_codes(analysis.advice.coded_reasons)


def get_probabilities(findings):
    return {name: finding.probability for name, finding in findings.items()}
