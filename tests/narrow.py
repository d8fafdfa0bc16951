"""The named models and the point encoders, on narrow 2D weights."""

from pathlib import Path

import torch
from timm.models import VisionTransformer
from tiny import ROOT
from tokenizers import Tokenizer, models, pre_tokenizers, processors

WORDS = ["<pad>", "<eos>", "<unk>", "a", "3d", "model", "of", ".", "gear", "plate"]


def dinov2(folder):
    trunk = VisionTransformer(28, 14, 3, 0, embed_dim=16, depth=2, num_heads=1, init_values=0.5)
    torch.save(trunk.state_dict(), folder / "weights.pth")
    return str(folder / "weights.pth")


def siglip(folder):
    """Write a random SigLIP as the Hub has them, and return it as transformers runs it."""
    from transformers import SiglipConfig, SiglipModel

    sizes = dict(hidden_size=32, intermediate_size=128, num_hidden_layers=2, num_attention_heads=1)
    text = dict(sizes, vocab_size=len(WORDS), max_position_embeddings=12)
    config = SiglipConfig(text_config=text, vision_config=dict(sizes, image_size=48))
    model = SiglipModel(config).eval()
    model.logit_scale.data.fill_(3.0)
    model.save_pretrained(folder)
    tokenizer = Tokenizer(models.WordLevel({word: i for i, word in enumerate(WORDS)}, "<unk>"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.post_processor = processors.TemplateProcessing("$A <eos>", None, [("<eos>", 1)])
    tokenizer.save(str(folder / "tokenizer.json"))
    return model


def fast(folder):
    """Write `fast` with both its trunks narrowed, and return the config's path."""
    torch.manual_seed(0)
    siglip(folder / "siglip")
    appearance = dict(pretrained=str(folder / "siglip"), embed_dims=32, depth=2)
    model = dict(
        pretrained=dinov2(folder),
        backbone=dict(embed_dims=16, depth=1),
        tokenizer=dict(renderer=dict(image_size=28)),
        descriptors=dict(appearance=dict(appearance, renderer=dict(image_size=48))),
    )
    return _write(folder / "narrow.py", "configs/ready/fast.py", model)


def points(folder, task, **renderer):
    torch.manual_seed(0)
    model = dict(
        pretrained=dinov2(folder),
        backbone=dict(embed_dims=16, depth=2, tap=1),
        tokenizer=dict(renderer=dict(image_size=56, **renderer)),
        neck={key: value for key, value in renderer.items() if key == "colours"},
    )
    return _write(folder / f"{task}.py", f"configs/_base_/models/point_features_{task}.py", model)


def _write(path, base, model):
    Path(path).write_text(f"_base_ = {str(ROOT / base)!r}\nmodel = {model!r}\n")
    return str(path)
