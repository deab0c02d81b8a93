"""The Gradio page: an HTML shell, its style sheets, and the settings that `main.js` receives."""

from pathlib import Path

import gradio as gr

from engine.sail.library_cams import CAM_CLASS_NAMES, TARGET_LAYERS
from engine.structures import STRUCTURES
from engine.thickness import RADII_UM
from viewer.figures.recipe import MAX_CASES
from viewer.presentation import charts, overlays
from viewer.presentation.segmentation import INNER_BOUNDARIES
from viewer.presentation.text import WORDING
from viewer.server.access import AccessPolicy
from viewer.server.routes.worklist import MAX_THUMBNAILS
from viewer.server.serializers import Payload

STATIC_DIRECTORY = Path(__file__).parents[1] / "static"
START_SCRIPT = """import(new URL("retinalens/main.js", document.baseURI))
  .then((page) => page.start(props.settings));"""


def build_settings(policy: AccessPolicy) -> Payload:
    input_limits = policy.limits.input_limits
    return {
        "wording": WORDING,
        "palette": overlays.get_evidence_palette().tolist(),
        "thicknessPalette": overlays.get_thickness_palette().tolist(),
        "lesionPalette": overlays.get_lesion_palette().tolist(),
        "innerBoundaries": INNER_BOUNDARIES,
        "structures": STRUCTURES,
        "etdrsRadii": RADII_UM,
        "charts": {
            "bars": charts.build_layer_share_chart(),
            "curves": charts.build_faithfulness_chart(),
            "profile": charts.build_thickness_profile_chart(),
            "evidence": charts.build_slot_evidence_chart(),
            "attention": charts.build_slot_attention_chart(),
            "asymmetry": charts.build_slot_asymmetry_chart(),
        },
        "camMethods": list(CAM_CLASS_NAMES),
        "camTargets": TARGET_LAYERS,
        "limits": {
            "maxFileMegabytes": input_limits.megabytes,
            "maxUploadMegabytes": input_limits.upload_megabytes,
            "maxFileCount": input_limits.files,
            "maxFigureCases": MAX_CASES,
            "maxThumbnails": MAX_THUMBNAILS,
        },
        "features": {
            "audit": policy.is_audit_enabled,
            "worklist": policy.is_worklist_enabled,
            "login": bool(policy.users_file),
        },
    }


def read_style_sheets() -> str:
    paths = sorted(STATIC_DIRECTORY.glob("styles/*.css"))
    return "".join(path.read_text("utf-8") for path in paths)


def build_page(policy: AccessPolicy) -> gr.Blocks:
    with gr.Blocks(title="RetinaLens", analytics_enabled=False) as page:
        gr.HTML(
            html_template=(STATIC_DIRECTORY / "page.html").read_text("utf-8"),
            js_on_load=START_SCRIPT,
            apply_default_css=False,
            settings=build_settings(policy),
        )
    return page
