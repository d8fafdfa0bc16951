import pytest
import timm
import tiny
import torch
import transformers
from safetensors.torch import save_file
from tiny import MAE, clouds

from mv3dmae.engine import load_config
from mv3dmae.errors import InputError
from mv3dmae.models.images import IMAGENET_MEAN, IMAGENET_STD, sincos_positions
from mv3dmae.models.state import load_exactly
from mv3dmae.registry import MODELS

MEAN, STD = (torch.tensor(values).view(3, 1, 1) for values in (IMAGENET_MEAN, IMAGENET_STD))


def as_images(views):
    return (views.flatten(0, 1)[:, None].expand(-1, 3, -1, -1) - MEAN) / STD


def embedder(source, *, image_size=32, patch_size=8, **backbone):
    model = MODELS.build(
        dict(
            type="Embedder",
            pretrained=str(source),
            tokenizer=dict(
                type="MultiViewTokenizer",
                renderer=dict(type="DepthRenderer", image_size=image_size),
                patch_size=patch_size,
            ),
            backbone={
                **dict(type="VisionTransformer", embed_dims=64, depth=2, added_depth=1),
                **backbone,
            },
            neck=dict(type="ViewReadout"),
        )
    )
    model.init_weights()
    return model.eval()


def assert_encodes_like(model, reference):
    with torch.no_grad():
        tokens = model.tokenizer({"points": clouds(1)})
        expected = reference(as_images(tokens.views))
        torch.testing.assert_close(model.backbone(tokens)[0], expected, rtol=0, atol=1e-3)


@pytest.fixture
def small_vit():
    options = dict(img_size=32, patch_size=8, embed_dim=64, depth=2, num_heads=1)
    return timm.models.VisionTransformer(**options).eval()


@torch.no_grad()
def test_encoder_and_decoder_match_transformers_on_the_real_weights():
    options = {"model.backbone.norm_eps": 1e-12, "model.decoder.norm_eps": 1e-12}
    model = MODELS.build(load_config(MAE, options).model).eval()
    model.init_weights()
    reference = transformers.ViTMAEForPreTraining.from_pretrained("facebook/vit-mae-base").eval()
    views = model.tokenizer.renderer(clouds(1, 4096))[:, [0, 9]]
    noise = torch.rand(2, 196)
    tokens, visible = model.tokenizer.tokenize_views(views), noise.argsort()[None, :, :49]

    encoded = reference.vit(as_images(views), noise=noise).last_hidden_state
    logits = reference(as_images(views), noise=noise).logits
    pixels = (model.predict_pixels(tokens, visible)[0] - MEAN.flatten()) / STD.flatten()
    torch.testing.assert_close(
        model.backbone(tokens.select(visible))[0], encoded, rtol=0, atol=1e-4
    )
    torch.testing.assert_close(pixels.flatten(2), logits, rtol=0, atol=1e-4)
    # The table that a model without 2D weights starts from is MAE's own.
    torch.testing.assert_close(sincos_positions(14, 768), model.tokenizer.pos_embed.data)


@pytest.mark.parametrize(
    ("source", "timm_name", "options"),
    [
        (
            "timm/deit_tiny_patch16_224.fb_in1k",
            "deit_tiny_patch16_224.fb_in1k",
            dict(patch_size=16, embed_dims=192),
        ),
        *(
            (
                source,
                "vit_small_patch14_dinov2.lvd142m",
                dict(patch_size=14, embed_dims=384, layer_scale=True),
            )
            for source in ("timm/vit_small_patch14_dinov2.lvd142m", "facebook/dinov2-small")
        ),
    ],
)
def test_hub_weights_at_another_image_size_match_timm(source, timm_name, options):
    reference = timm.create_model(timm_name, pretrained=True, img_size=112).eval()
    model = embedder(source, image_size=112, depth=12, **options)
    assert_encodes_like(model, reference.forward_features)


@pytest.mark.parametrize("form", ["safetensors", "folder", "bare", "wrapped"])
def test_local_files(form, small_vit, tmp_path):
    state = small_vit.state_dict()
    save_file(state, tmp_path / "model.safetensors")
    torch.save({"model": state} if form == "wrapped" else state, tmp_path / "model.pth")
    source = {"safetensors": "model.safetensors", "folder": "."}.get(form, "model.pth")
    assert_encodes_like(embedder(source), small_vit.forward_features)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (dict(depth=3), r"12 missing: backbone\.blocks\.2\.norm1\.weight"),
        (dict(depth=1), r"12 unexpected: backbone\.blocks\.1\."),
        (dict(layer_scale=True), r"4 missing: backbone\.blocks\.0\.ls1\.gamma"),
        (dict(patch_size=16), r"1 of another shape: tokenizer\.patch_embed\.weight"),
    ],
)
def test_a_mismatch_lists_the_keys(options, message, small_vit):
    torch.save(small_vit.state_dict(), "vit.pth")
    with pytest.raises(InputError, match=message):
        embedder("vit.pth", **options)


def test_unknown_keys_and_files_are_refused(small_vit):
    torch.save({**small_vit.state_dict(), "reg_token": torch.zeros(1, 4, 64)}, "vit.pth")
    with pytest.raises(InputError, match="1 unexpected: reg_token"):
        embedder("vit.pth")
    with pytest.raises(InputError, match="no such file"):
        embedder("weights/absent.pth")


def test_a_decoder_must_be_in_the_weights_or_declared_new():
    name = "mv3dmae_deit-tiny-p16_1xb16-coslr-2e_modelnet40"
    MODELS.build(load_config(name).model).init_weights()
    with pytest.raises(InputError, match=r"missing: decoder\.mask_token"):
        MODELS.build(load_config(name, {"model.decoder.new": False}).model).init_weights()


def test_a_folder_that_transformers_saves_today_loads():
    from transformers import ViTMAEConfig, ViTMAEForPreTraining

    sizes = {
        "hidden_size": 16,
        "num_hidden_layers": 1,
        "intermediate_size": 64,
        "num_attention_heads": 2,
    }
    both = sizes | {f"decoder_{key}": value for key, value in sizes.items()}
    theirs = ViTMAEForPreTraining(ViTMAEConfig(image_size=32, patch_size=8, **both))
    theirs.save_pretrained("saved")
    model = tiny.build(tiny.MAE, {"model.pretrained": "saved"})
    model.init_weights()
    assert model.decoder.blocks[0].mlp.fc1.weight.equal(
        theirs.decoder.decoder_layers[0].mlp.fc1.weight
    )


def test_maes_fixed_positions_are_cut_to_a_smaller_grid_and_learnt_ones_resampled():
    model = torch.nn.ModuleDict({"part": torch.nn.Module()})
    model["part"].pos_embed = torch.nn.Parameter(torch.zeros(1, 49, 32))
    fixed = sincos_positions(14, 32)
    load_exactly(model, model.state_dict(), {"part.pos_embed": fixed}, "fixed")
    torch.testing.assert_close(
        model["part"].pos_embed.view(7, 7, 32), fixed.view(14, 14, 32)[:7, :7]
    )
    rows = torch.arange(14.0).repeat_interleave(14)[None, :, None].expand(1, -1, 32)
    load_exactly(model, model.state_dict(), {"part.pos_embed": rows}, "learnt")
    assert model["part"].pos_embed[0, 24, 0].item() == pytest.approx(6.5)
