"""The ViT that both eyes share. Its last block, its norms and any adapters are tuned."""

import timm
import torch
from timm.models.vision_transformer import checkpoint_filter_fn
from torch import Tensor, nn

from engine.errors import Refusal
from engine.slots.config import SlotsConfig
from engine.slots.grid import build_token_grid

SHRINKAGE = 0.1  # of the whitening, so that noise is not amplified


class LowRankLinear(nn.Linear):
    """A frozen layer and a low-rank update of it (Hu et al., 2021), initialised to zero."""

    def __init__(self, layer: nn.Linear, rank: int) -> None:
        outputs, inputs = layer.weight.shape
        super().__init__(inputs, outputs, device="meta")
        self.weight, self.bias = layer.weight, layer.bias
        self.up = nn.Parameter(torch.zeros(outputs, rank))
        self.down = nn.Parameter(torch.randn(rank, inputs) / (3 * inputs) ** 0.5)

    def forward(self, tokens: Tensor) -> Tensor:
        # Not added to the weight, whose gradient would cost a third of a step.
        rows = tokens.flatten(0, -2)
        adapted = torch.addmm(super().forward(rows), rows @ self.down.T, self.up.T)
        return adapted.unflatten(0, tokens.shape[:-1])

    def merge_into_linear(self) -> nn.Linear:
        layer = nn.Linear(self.in_features, self.out_features, device="meta")
        layer.weight = nn.Parameter(self.weight + self.up @ self.down, requires_grad=False)
        layer.bias = self.bias
        return layer


class Backbone(nn.Module):
    def __init__(self, config: SlotsConfig) -> None:
        super().__init__()
        checkpoint_path = config.fetch_backbone()
        with torch.device("meta"):
            vit = timm.create_model(
                config.backbone, img_size=config.size, num_classes=0, drop_path_rate=0.1
            )
        assert isinstance(vit, timm.models.VisionTransformer), "the backbone must be a plain ViT"
        vit.attn_pool = vit.fc_norm = None  # type: ignore[assignment]  # only the tokens are used
        # Not strict: RETFound's file also holds the decoder that it was pretrained with.
        tensors = checkpoint_filter_fn(timm.models.load_state_dict(str(checkpoint_path)), vit)
        missing = vit.load_state_dict(tensors, strict=False, assign=True).missing_keys
        if missing:
            raise Refusal(
                f"{checkpoint_path}: not a checkpoint of {config.backbone}; it lacks {missing[0]}."
            )
        self.vit = vit.float().requires_grad_(False)
        self.stem_depth, tuned = config.stem, vit.blocks[config.stem :]
        for name, layer in list(tuned[:-1].named_modules()):
            if isinstance(layer, nn.LayerNorm):
                layer.requires_grad_()
            elif config.adapters and isinstance(layer, nn.Linear):
                tuned.set_submodule(name, LowRankLinear(layer, config.adapters))
        for module in (tuned[-1], vit.norm):
            module.requires_grad_()
        self.frozen_names = {
            f"vit.{name}" for name, p in vit.named_parameters() if not p.requires_grad
        }

        self.width, self.prefix = vit.embed_dim, vit.num_prefix_tokens
        self.grid = build_token_grid(vit.patch_embed.grid_size[0])
        kept = [*range(self.prefix), *(self.grid.kept + self.prefix).tolist()]
        self.kept = nn.Buffer(torch.tensor(kept), persistent=False)
        self.centre = nn.Buffer(torch.zeros(self.width))
        self.whitening = nn.Buffer(torch.eye(self.width))
        pretrained_config = timm.get_pretrained_cfg(config.backbone)
        assert pretrained_config
        self.mean = nn.Buffer(torch.tensor(pretrained_config.mean), persistent=False)
        self.std = nn.Buffer(torch.tensor(pretrained_config.std), persistent=False)

    def merge_adapters(self, dtype: torch.dtype) -> None:
        """For inference: add each adapter to its weight, and convert to `dtype`."""
        for name, layer in list(self.vit.named_modules()):
            if isinstance(layer, LowRankLinear):
                self.vit.set_submodule(name, layer.merge_into_linear())
        self.vit.to(dtype)
        self.configure_attention(dtype)

    def configure_attention(self, dtype: torch.dtype) -> None:
        """In bf16, the CPU's fused attention is slower than its plain products."""
        for block in self.vit.blocks:
            block.attn.fused_attn = dtype != torch.bfloat16  # type: ignore[union-attr]

    def run_stem(self, pixels: Tensor) -> Tensor:
        """(batch, size, size, 3) from 0 to 1 -> the tokens after the frozen blocks."""
        pixels = (pixels - self.mean) / self.std
        pixels = pixels.permute(0, 3, 1, 2).to(self.vit.patch_embed.proj.weight.dtype)
        tokens = self.vit._pos_embed(self.vit.patch_embed(pixels))[:, self.kept]
        return self.vit.blocks[: self.stem_depth](self.vit.norm_pre(tokens))

    def forward(self, stem_tokens: Tensor) -> tuple[Tensor, Tensor]:
        """Return the class token, and the patch tokens, (batch, tokens, width)."""
        tokens = self.vit.norm(self.vit.blocks[self.stem_depth :](stem_tokens)).float()
        return tokens[:, 0], (tokens[:, self.prefix :] - self.centre) @ self.whitening

    def fit_whitening(self, tokens: Tensor) -> None:
        """Fit on (count, width). Position and pigment would otherwise dominate the variance."""
        variances, axes = torch.linalg.eigh(tokens.T.cov())
        self.centre.copy_(tokens.mean(0))
        self.whitening.copy_(axes * (variances + SHRINKAGE * variances.mean()).rsqrt() @ axes.T)


def compute_field_mean(tokens: Tensor, inside: Tensor) -> Tensor:
    """Average `tokens`, (batch, tokens, width), weighted by their fraction inside the field."""
    return (tokens * inside[..., None]).sum(1) / inside.sum(1, keepdim=True)


class BackboneNetwork(nn.Module):
    """A network whose saved weights leave out the frozen part of its backbone."""

    def __init__(self, config: SlotsConfig) -> None:
        super().__init__()
        self.config, self.backbone = config, Backbone(config)

    def get_own_weights(self) -> dict[str, Tensor]:
        frozen = {f"backbone.{name}" for name in self.backbone.frozen_names}
        return {name: tensor for name, tensor in self.state_dict().items() if name not in frozen}

    def load_own_weights(self, tensors: dict[str, Tensor], prefix: str = "") -> None:
        state = {name: tensors[prefix + name] for name in self.get_own_weights()}
        self.load_state_dict(state, strict=False)
