"""SigLIP's two towers, which put pictures and phrases in one space. Each reads only its weights."""

import re
from collections.abc import Sequence
from typing import Any

import torch
import torch.nn.functional as F
from safetensors import safe_open
from torch import Tensor, nn

from mv3dmae.errors import InputError

from .hub import model_file, weights_file
from .layers import BlockStack, Mlp, default_heads, vit_blocks
from .state import State, load_exactly
from .weights_2d import to_timm_names

SIGLIP = "google/siglip2-base-patch16-224"
NORM_EPS = 1e-6
VOCABULARY = "text_model.embeddings.token_embedding.weight"
PHRASES_AT_ONCE = 16
MAX_PHRASE_CHARACTERS = 1000


class ImageTower(nn.Module):
    """A ViT without a class token, pooled by attention. It is built with its weights unset."""

    def __init__(self, embed_dims: int, depth: int, patch_size: int, image_size: int) -> None:
        super().__init__()
        with torch.device("meta"):
            convolution = nn.Conv2d(3, embed_dims, patch_size, patch_size)
            self.patch_embed = nn.ModuleDict({"proj": convolution})
            patches = (image_size // patch_size) ** 2
            self.pos_embed = nn.Parameter(torch.empty(1, patches, embed_dims))
            self.blocks = _blocks(embed_dims, depth)
            self.norm = nn.LayerNorm(embed_dims, eps=NORM_EPS)
            self.head = _AttentionPool(embed_dims)
        self.to_empty(device="cpu").requires_grad_(False)
        for name, layer in self.named_modules():
            # A few of these layers' inputs are a thousand times the rest, which 8 bits cannot hold.
            if name.endswith("mlp.fc2"):
                vars(layer)["quantizes"] = False

    def load(self, source: str) -> None:
        """Take the weights as a checkpoint will store them, in half precision."""
        weights = {key: value.half() for key, value in _read_tower(source, "vision_model").items()}
        load_exactly(self, self.state_dict(), weights, source)

    def forward(self, pictures: Tensor) -> Tensor:
        """Map RGB (B, 3, H, W), from 0 to 1, to float32 unit vectors (B, D)."""
        x = self.patch_embed["proj"](pictures * 2 - 1).flatten(2).mT + self.pos_embed
        return F.normalize(self.head(self.norm(self.blocks(x))).float(), dim=1)


class _AttentionPool(nn.Module):
    def __init__(self, dims: int) -> None:
        super().__init__()
        self.probe = nn.Parameter(torch.empty(1, 1, dims))
        self.attention = nn.MultiheadAttention(dims, default_heads(dims), batch_first=True)
        self.layernorm = nn.LayerNorm(dims, eps=NORM_EPS)
        self.mlp = Mlp(dims, 4 * dims)

    def forward(self, x: Tensor) -> Tensor:
        probe = self.probe.expand(len(x), -1, -1)
        pooled = self.attention(probe, x, x, need_weights=False)[0][:, 0]
        return pooled + self.mlp(self.layernorm(pooled))


class TextTower:
    """Phrases to vectors that compare with those of `ImageTower`.

    Attributes:
        logit_scale: What the model multiplies a cosine by to get a logit.
    """

    def __init__(self, source: str) -> None:
        from tokenizers import Tokenizer

        self.file, self.weights = weights_file(source), _read_tower(source, "text_model")
        self.length, dims = self.weights["pos_embed"].shape[1:]
        loaded: Any = Tokenizer.from_file(str(model_file(source, "tokenizer.json")))
        # From release 1, only a compiled tokenizer encodes.
        self.tokenizer = loaded.compile() if hasattr(loaded, "compile") else loaded
        blocks = {k.removeprefix("blocks."): v for k, v in self.weights.items() if "blocks." in k}
        with torch.device("meta"):
            self.blocks = _blocks(dims, len({key.partition(".")[0] for key in blocks}))
        self.blocks.load_state_dict(blocks, assign=True)
        self.blocks.eval()
        with safe_open(self.file, "pt") as stored:
            self.logit_scale = float(stored.get_tensor("logit_scale").exp())

    def describe_shapes(self, phrases: Sequence[str]) -> Tensor:
        """Return unit vectors (P, D), of each phrase as it stands and as a render's caption."""
        cleaned = [_cleaned(phrase) for phrase in phrases]
        named = [p if re.match(r"(an?|the) ", p) else f"a {p}" for p in cleaned]
        vectors = self(cleaned) + self([f"a 3d model of {phrase}." for phrase in named])
        return F.normalize(vectors, dim=1)

    def _token_ids(self, phrase: str) -> list[int]:
        """Cut and pad a phrase with zeros as in training, since the last place holds the result.

        The tokenizer's own options for that differ between its releases 0.23 and 1.
        """
        *words, end = filter(None, self.tokenizer.encode(phrase).ids)
        return [*words[: self.length - 1], end, *[0] * self.length][: self.length]

    @torch.no_grad()
    def __call__(self, phrases: Sequence[str]) -> Tensor:
        """Return unit vectors (P, D)."""
        weights = self.weights
        ids = torch.tensor(list(map(self._token_ids, phrases)))
        used, places = ids.unique(return_inverse=True)
        with safe_open(self.file, "pt") as stored:  # The whole vocabulary is 0.8 GB.
            vocabulary = stored.get_slice(VOCABULARY)
            words = torch.cat([vocabulary[word : word + 1] for word in used.tolist()]).float()
        batches = places.split(PHRASES_AT_ONCE)
        x = torch.cat([self.blocks(words[b] + weights["pos_embed"])[:, -1] for b in batches])
        norm = weights["final_layer_norm.weight"], weights["final_layer_norm.bias"]
        x = F.layer_norm(x, x.shape[1:], *norm, NORM_EPS)
        return F.normalize(F.linear(x, weights["head.weight"], weights["head.bias"]), dim=1)


def _cleaned(phrase: str) -> str:
    """SigLIP was trained on lower case, and a class's name often has underscores for spaces."""
    if len(phrase) > MAX_PHRASE_CHARACTERS:
        raise InputError(f"A phrase has at most {MAX_PHRASE_CHARACTERS} characters.")
    if not (words := phrase.encode(errors="replace").decode().lower().replace("_", " ").split()):
        raise InputError("A phrase needs at least one word.")
    return " ".join(words)


def _blocks(dims: int, depth: int) -> BlockStack:
    return vit_blocks(dims, default_heads(dims), [0.0] * depth, norm_eps=NORM_EPS)


def _read_tower(source: str, tower: str) -> State:
    with safe_open(weights_file(source), "pt") as stored:
        names = stored.keys()
        keys = [key for key in names if key.startswith(tower) and key != VOCABULARY]
        weights = {key.removeprefix(f"{tower}."): stored.get_tensor(key) for key in keys}
    if not weights:
        raise InputError(f"{source}: is no SigLIP model in transformers' form; it has no {tower}.")
    return to_timm_names(weights)
