"""Any ViT of timm's, and the usual ones of transformers, named by `pretrained` alone."""

import json
from pathlib import Path

import huggingface_hub.errors
import pytest
import timm
import tiny
import torch
import transformers
from safetensors.torch import save_file

from mv3dmae.apis import Inferencer, ModelBundle
from mv3dmae.engine import load_config
from mv3dmae.errors import InputError
from mv3dmae.models import TimmTransformer, VisionTransformer, hub
from mv3dmae.models.pretrained import with_pretrained_settings
from mv3dmae.registry import MODELS

NARROW = dict(embed_dim=48, depth=2, num_heads=3)
PIXELS = dict(mean=(0.1, 0.2, 0.3), std=(0.6, 0.5, 0.4))
SIZES = dict(hidden_size=48, num_hidden_layers=2, num_attention_heads=3, image_size=112)


def randomised(model):
    with torch.no_grad():
        for weight in model.parameters():
            weight.add_(0.1 * torch.randn_like(weight))
    return model.eval()


def save_timm(architecture, arguments=NARROW):
    """Write a folder as timm's repositories are laid out, and return its model for 112 pixels."""
    Path("vit").mkdir()
    original = randomised(timm.create_model(architecture, **arguments))
    save_file(original.state_dict(), "vit/model.safetensors")
    config = {"architecture": architecture, "model_args": arguments, "pretrained_cfg": PIXELS}
    Path("vit/config.json").write_text(json.dumps(config))
    local = {"file": "vit/model.safetensors", "custom_load": False}
    options = arguments | dict(pretrained=True, pretrained_cfg_overlay=local, img_size=112)
    return timm.create_model(architecture, **options).eval()


def depth_view_model(source):
    """The shipped DINOv2-S config, with nothing changed but the name of its weights."""
    config = load_config("dinov2-small", {"model.pretrained": source, "model.backbone.tap": 0})
    model = MODELS.build(config.model).eval()
    model.init_weights()
    return model


@torch.no_grad()
def assert_encodes_like(model, reference, mean, std, *, prefix=1, class_token=True):
    tokens = model.tokenizer({"points": tiny.clouds(1)})
    images = tokens.views[0, :2, None].expand(-1, 3, -1, -1)
    mean, std = (torch.tensor(values).view(3, 1, 1) for values in (mean, std))
    expected, found = reference((images - mean) / std), model.backbone(tokens)[0, :2]
    first = expected[:, 0] if class_token else expected[:, prefix:].mean(1)
    torch.testing.assert_close(found[:, 1:], expected[:, prefix:], rtol=1e-3, atol=2e-3)
    torch.testing.assert_close(found[:, 0], first, rtol=1e-3, atol=2e-3)


@pytest.mark.parametrize(
    ("architecture", "kind"),
    [
        ("vit_huge_patch14_224", VisionTransformer),
        ("deit3_small_patch16_224", VisionTransformer),
        ("deit_tiny_distilled_patch16_224", TimmTransformer),
        ("vit_small_patch14_reg4_dinov2", TimmTransformer),
        ("vit_small_plus_patch16_dinov3", TimmTransformer),
        ("vit_base_patch16_clip_quickgelu_224", TimmTransformer),
        ("vit_base_patch16_siglip_224", TimmTransformer),
        ("eva02_tiny_patch14_224", TimmTransformer),
        ("vit_small_patch16_rope_mixed_224", TimmTransformer),
        ("beit_base_patch16_224", TimmTransformer),
        ("vit_base_patch16_xp_224", TimmTransformer),
        ("vit_base_patch16_18x2_224", TimmTransformer),
    ],
)
def test_each_family_matches_timm(architecture, kind):
    reference = save_timm(architecture, NARROW | {"num_heads": 2})
    model = depth_view_model("vit")
    assert type(model.backbone) is kind
    layout = dict(prefix=reference.num_prefix_tokens, class_token=reference.cls_token is not None)
    assert_encodes_like(model, reference.forward_features, **PIXELS, **layout)


@pytest.mark.parametrize(
    ("name", "options", "layout"),
    [
        ("ViT", dict(intermediate_size=192), {}),
        ("Dinov2WithRegisters", dict(patch_size=14), dict(prefix=5)),
        ("CLIPVision", dict(intermediate_size=100, patch_size=16), {}),
        ("SiglipVision", dict(intermediate_size=101), dict(prefix=0, class_token=False)),
    ],
)
def test_each_family_matches_transformers(name, options, layout):
    config = getattr(transformers, f"{name}Config")(**SIZES, **options)
    theirs = randomised(getattr(transformers, f"{name}Model")(config))
    theirs.save_pretrained("saved")
    statistics = {f"image_{key}": values for key, values in PIXELS.items()}
    Path("saved/preprocessor_config.json").write_text(json.dumps(statistics))
    # CLIP leaves its last norm to the pooling.
    last = next((m for n, m in theirs.named_modules() if n.endswith("post_layernorm")), None)

    def reference(images):
        states = theirs(images).last_hidden_state
        return last(states) if name == "CLIPVision" else states

    assert_encodes_like(depth_view_model("saved"), reference, **PIXELS, **layout)


def test_real_dinov2_with_registers_matches_timm():
    name = "vit_small_patch14_reg4_dinov2.lvd142m"
    reference = timm.create_model(name, pretrained=True, img_size=112).eval()
    pixels = {key: reference.pretrained_cfg[key] for key in ("mean", "std")}
    model = depth_view_model(f"timm/{name}")
    assert_encodes_like(model, reference.forward_features, **pixels, prefix=5)


def test_a_dumped_config_follows_other_weights_and_their_pixels():
    transformers.CLIPVisionConfig(**SIZES).save_pretrained("clip")
    transformers.ViTConfig(**SIZES, intermediate_size=192).save_pretrained("plain")
    Path("plain/preprocessor_config.json").write_text('{"do_normalize": false}')
    dumped = with_pretrained_settings(
        load_config(tiny.EMBEDDER, {"model.pretrained": "clip"}).model
    )
    model = MODELS.build(dumped | {"pretrained": "plain"})
    assert type(model.backbone) is VisionTransformer and model.backbone.norm.eps == 1e-12
    assert model.tokenizer.pixel_mean.eq(0).all() and model.tokenizer.pixel_std.eq(1).all()


def test_the_hubs_own_configs_set_the_trunk():
    def settings(source):
        return with_pretrained_settings(
            load_config(tiny.EMBEDDER, {"model.pretrained": source}).model
        )

    assert settings("google/vit-base-patch16-224")["tokenizer"]["pixel_mean"] == (0.5, 0.5, 0.5)
    huge = settings("timm/vit_huge_patch14_224.mae")
    assert [huge["backbone"][key] for key in ("embed_dims", "depth", "num_heads")] == [1280, 32, 16]
    assert huge["tokenizer"]["patch_size"] == 14
    siglip = settings("google/siglip2-base-patch16-224")["backbone"]
    assert (siglip["type"], siglip["timm_args"]["class_token"]) == ("TimmTransformer", False)


@pytest.mark.parametrize(
    ("name", "architecture"),
    [
        (tiny.MAE, "eva02_tiny_patch14_224"),
        (tiny.CLASSIFIER, "beit_base_patch16_224"),
        (tiny.VOXEL_CLASSIFIER, "vit_base_patch16_siglip_224"),
    ],
)
def test_such_a_trunk_trains_and_its_checkpoint_needs_no_other_file(name, architecture):
    save_timm(architecture, NARROW | {"patch_size": 8, "img_size": 48, "num_heads": 2})
    options = {"model.pretrained": "vit", "activation_checkpointing": True}
    run = tiny.train(name, options | ({"model.decoder.new": True} if name == tiny.MAE else {}))
    start = MODELS.build(run.cfg.model)
    start.init_weights()
    trained = dict(run.task.backbone.blocks.named_parameters())
    assert not any(w.equal(trained[key]) for key, w in start.backbone.blocks.named_parameters())
    Path("vit").rename("gone")
    stored = Inferencer(ModelBundle.open("run/epoch_1.pth"), precision="fp32")
    batch = torch.from_numpy(stored.prepare(tiny.clouds(1)[0]))[None]
    torch.testing.assert_close(stored.model(batch), run.task.eval()(batch))


def test_what_cannot_be_a_trunk_is_refused_by_name(monkeypatch):
    sizes = SIZES | {"intermediate_size": 192, "norm_pix_loss": True}
    transformers.ViTMAEConfig(**sizes).save_pretrained("mae")
    transformers.SwinConfig().save_pretrained("swin")
    for source, message in [
        ("mae", "norm_pix_loss"),
        ("swin", "timm's copy"),
        ("timm/resnet18.a1_in1k", "ResNet, not a ViT"),
    ]:
        with pytest.raises(InputError, match=message):
            tiny.runner(tiny.MAE, {"model.pretrained": source})

    def gated(*_):
        raise huggingface_hub.errors.GatedRepoError.__new__(huggingface_hub.errors.GatedRepoError)

    monkeypatch.setattr(hub, "hf_hub_download", gated)
    with pytest.raises(InputError, match=r"^some/model is gated\. Accept its terms(?!.*network)"):
        tiny.runner(tiny.MAE, {"model.pretrained": "some/model"})
