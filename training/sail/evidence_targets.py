"""Where each finding's evidence belongs: on the retina, and there on the finding's sign."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

from engine.anatomy import BELOW_RPE, RNFL, VITREOUS
from engine.sail.network import DETACHMENT, FOREIGN, HOLE, SUBRETINAL
from training.data.bscans import UNLABELLED
from training.sail.dataset import SailItem


class Sign(NamedTuple):
    classes: tuple[int, ...]
    includes_cysts: bool
    includes_marks: bool  # the simulator's exudates and membranes, which have no class
    weight: float  # of positive evidence elsewhere in the retina


# A finding that is not listed may have evidence anywhere in the retina.
SIGNS = {
    "amd": Sign((DETACHMENT, SUBRETINAL), True, False, 1),
    "csr": Sign((DETACHMENT, SUBRETINAL), False, False, 1),
    "macular_hole": Sign((HOLE,), False, False, 0.7),
    "dme": Sign((SUBRETINAL,), True, True, 0.4),  # thickening and exudates have no mask
    "erm": Sign((RNFL,), False, True, 1),
}
# A margin is in rows and columns of the evidence grid.
RETINA_MARGIN = (2, 1)
PENALTIES_BY_MARGIN = {(0, 0): 0.3, (2, 1): 0.35, (4, 2): 0.35}  # each is added beyond its margin


class EvidencePenalties(NamedTuple):
    outside: Tensor  # (batch, 1, *grid): 1 off the retina and in blurred regions
    off_sign: Tensor  # (batch, findings, *grid): the weight of positive evidence


def _dilate_mask(mask: Tensor, margin: tuple[int, int]) -> Tensor:
    return F.max_pool2d(mask, (2 * margin[0] + 1, 2 * margin[1] + 1), 1, margin)


def compute_evidence_penalties(
    batch: SailItem, findings: tuple[str, ...], grid: tuple[int, int]
) -> EvidencePenalties:
    """A scan whose masks lack a finding's sign has no `off_sign` penalty for that finding."""

    def pool_mask(mask: Tensor) -> Tensor:
        return F.adaptive_max_pool2d(mask[:, None].float(), grid)

    def select_classes(*classes: int) -> Tensor:
        return pool_mask(torch.stack([batch.bands == value for value in classes]).any(0))

    is_background = (
        (batch.bands == VITREOUS) | (batch.bands == BELOW_RPE) | (batch.bands == FOREIGN)
    )
    outside = 1 - _dilate_mask(pool_mask(~is_background), RETINA_MARGIN)
    outside = outside.maximum(1 - pool_mask(~batch.blur_mask))
    cysts, known_lesions = pool_mask(batch.fluid_mask == 1), pool_mask(batch.lesion_mask == 1)
    unlabelled = select_classes(UNLABELLED)
    penalties = []
    for name in findings:
        if (sign := SIGNS.get(name)) is None:
            penalties.append(torch.zeros_like(outside))
            continue
        mask = select_classes(*sign.classes)
        if sign.includes_marks:
            mask = mask.maximum(known_lesions)
        if sign.includes_cysts:
            mask = mask.maximum(cysts)
        margins = PENALTIES_BY_MARGIN.items()
        allowed = torch.stack([weight * _dilate_mask(mask, margin) for margin, weight in margins])
        allowed = allowed.sum(0).maximum(unlabelled / 2)
        penalties.append(sign.weight * (1 - allowed) * mask.amax((2, 3), keepdim=True))
    return EvidencePenalties(outside, torch.cat(penalties, 1))
