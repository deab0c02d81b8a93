"""Compute other methods and target layers through pytorch-grad-cam."""

import copy
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from engine.predictions import FloatMap

if TYPE_CHECKING:
    from engine.sail.model import Sail

# Classes of pytorch-grad-cam. Score-CAM and Ablation-CAM need hundreds of passes.
CAM_CLASS_NAMES = {
    "Grad-CAM": "GradCAM",
    "Grad-CAM++": "GradCAMPlusPlus",
    "HiResCAM": "HiResCAM",
    "Layer-CAM": "LayerCAM",
    "XGrad-CAM": "XGradCAM",
    "Element-wise Grad-CAM": "GradCAMElementWise",
}
TARGET_LAYERS = ("fusion", "encoder", "decoder")


def compute_library_cam(
    sail: Sail, pixels: NDArray[np.uint8], finding: str, cam: str, target: str
) -> FloatMap:
    """Return the map at the network's input size, scaled by the library to [0, 1]."""
    # The page lists the choices above at start-up, and these take seconds to import.
    import pytorch_grad_cam
    import torch
    from pytorch_grad_cam.utils.model_targets import ClassifierOutputTarget

    from engine.preprocessing.bscan import preprocess_bscan

    network = copy.deepcopy(sail.network)  # the library leaves hooks and activations on its model
    layer = network.get_submodule({"encoder": "fusion.encoded"}.get(target, target))
    inputs = torch.from_numpy(preprocess_bscan(pixels, sail.config.size))[
        None, None
    ].requires_grad_()
    output_target = ClassifierOutputTarget(sail.config.findings.index(finding))
    return np.asarray(
        getattr(pytorch_grad_cam, CAM_CLASS_NAMES[cam])(network, [layer])(inputs, [output_target])[
            0
        ]
    )
