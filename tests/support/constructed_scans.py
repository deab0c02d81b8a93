"""Analyses of a flat retina with rectangular lesions of known size. No model runs."""

import numpy as np

from engine.analysis import Analysis
from engine.anatomy import EZ, OS_RPE
from engine.case import UNKNOWN_SPACING, Scan, ScanGeometry
from engine.hms.result import AmdStaging, HmsResult, ScreeningPrediction
from engine.layers import Layers, LesionSegmentation
from engine.sail.result import SailPrediction, SailResult
from engine.scan_analysis import aggregate_slices
from engine.volume import SliceResult

AMD_STAGES = ("drusen", "suspected_mnv", "mnv")
ROWS, COLUMNS = 192, 128
LINE_ROWS = (80, 88, 100, 108, 114, 130, 134, 140)  # from the ILM to the RPE's underside


def build_layers(irf=None, srf=None, ped=None, hole=None):
    """Each lesion is (first column, column count, row count); a `hole` is a slice of columns.

    A detachment or subretinal fluid lifts the lines above it. A cyst starts at the INL's top.
    """
    lines = np.repeat(np.array(LINE_ROWS, np.float32)[:, None], COLUMNS, 1)
    bruch, srf_rows = lines[OS_RPE].copy(), np.zeros(COLUMNS, np.float32)
    fluid, cavity = np.full((2, ROWS, COLUMNS), -1, np.float32)
    if ped:
        lines[:, ped[0] : ped[0] + ped[1]] -= ped[2]
    if srf:
        srf_rows[srf[0] : srf[0] + srf[1]] = srf[2]
        lines[:EZ] -= srf_rows
    if irf:
        fluid[LINE_ROWS[2] : LINE_ROWS[2] + irf[2], irf[0] : irf[0] + irf[1]] = 1
    if hole:
        cavity[LINE_ROWS[0] : LINE_ROWS[EZ], hole] = 1
    lesions = LesionSegmentation((lines[EZ] - srf_rows) / ROWS, bruch / ROWS, cavity)
    confidence, foreign = np.ones(COLUMNS, np.float32), np.zeros(COLUMNS, np.float32)
    return Layers(lines / ROWS, fluid, confidence, foreign, lesions=lesions)


def build_slice(
    layers, evidence_regions=(), finding="amd", uncertain=np.s_[:0], is_scan=True, stages=None
):
    """`finding` is positive, with uniform evidence, if there are `evidence_regions`.

    `stages` are the probabilities of `AMD_STAGES`.
    """
    evidence, uncertain_columns = np.zeros((ROWS, COLUMNS), np.float32), np.zeros(COLUMNS, bool)
    for region in evidence_regions:
        evidence[region] = 0.01
    uncertain_columns[uncertain] = True
    prediction = SailPrediction(0.9 if evidence_regions else 0.1, 0.5, 0, {"evidence": evidence})
    sail = SailResult({finding: prediction}, layers, uncertain_columns, (), 0.01, is_scan)
    screening = {
        name: ScreeningPrediction(probability, 0.5, 0, np.zeros((4, 4), np.float32))
        for name, probability in (
            ("normal", 0.1 if stages else 0.9),
            ("amd", 0.9 if stages else 0.1),
        )
    }
    staging = None
    if stages:
        probabilities = dict(zip(AMD_STAGES, stages, strict=True))
        stage_evidence = np.eye(4, dtype=np.float32) * np.float32(stages[-1])
        staging = AmdStaging(probabilities, stage_evidence, "mnv", -stages[0], 0.5)
    return SliceResult(sail, HmsResult(screening, staging, None, AMD_STAGES, 1))


def build_scan_analysis(slices, spacing=UNKNOWN_SPACING, eye="OD", **geometry):
    masks = np.stack([result.sail.layers.render_mask(ROWS, COLUMNS) for result in slices])
    scan = Scan(masks * 25, eye, spacing=spacing, geometry=ScanGeometry(**geometry))
    return aggregate_slices(scan, tuple(slices))


def build_analysis(*scan_analyses):
    return Analysis(scan_analyses, {"sail": "0" * 12, "hms": "1" * 12}, (), ())
