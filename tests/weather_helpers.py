"""Rendered pairs, and tiny checkpoints in the layouts of the large models."""

import json

import diffusers
import numpy as np
import transformers

from pipeline.geometry.fictional import fictional_airports
from pipeline.geometry.scenario import Poses, plan
from pipeline.render.landing.batches import batches, render_batch
from pipeline.render.landing.shot import Conditions
from pipeline.store.frames import decode_depth, decode_picture
from pipeline.weather.scenes import Scene


def rendered(tiles, weather, count=1, seed=0, cone=None, **conditions):
    runways = fictional_airports(1, seed)
    poses = Poses(
        airports=["/".join(runways.keys[0])],
        per_runway=count,
        seed=seed,
        cone=cone or {"distance_nm": [0.2, 0.6]},
        camera={"fov_horizontal_deg": 60},
    )
    plain = {"cockpit": 0, "camera_effects": 0, "min_visibility": 0}
    chosen = Conditions(weather={weather: 1}, **plain | conditions)
    return render_batch(next(batches(plan(runways, poses), chosen, tiles, seed)))


def scene_of(frame):
    return Scene(decode_picture(frame.clear_image), decode_depth(frame.depth))


def tiny_stable_diffusion(folder):
    """Saved part by part, as Stable Diffusion 1.5 is."""
    diffusers.UNet2DConditionModel(
        block_out_channels=(8, 16),
        layers_per_block=1,
        down_block_types=("DownBlock2D", "CrossAttnDownBlock2D"),
        up_block_types=("CrossAttnUpBlock2D", "UpBlock2D"),
        cross_attention_dim=16,
        attention_head_dim=2,
        norm_num_groups=4,
    ).save_pretrained(folder / "unet")
    diffusers.AutoencoderKL(
        block_out_channels=(4, 4, 4, 4),
        down_block_types=("DownEncoderBlock2D",) * 4,
        up_block_types=("UpDecoderBlock2D",) * 4,
        norm_num_groups=2,
        mid_block_add_attention=False,
    ).save_pretrained(folder / "vae")
    diffusers.PNDMScheduler(
        beta_start=0.00085, beta_end=0.012, beta_schedule="scaled_linear", steps_offset=1
    ).save_pretrained(folder / "scheduler")
    letters = [*"abcdefghijklmnopqrstuvwxyz.,"]
    words = [*letters, *(f"{c}</w>" for c in letters), "<|startoftext|>", "<|endoftext|>"]
    (tokenizer := folder / "tokenizer").mkdir()
    (tokenizer / "vocab.json").write_text(json.dumps({word: n for n, word in enumerate(words)}))
    (tokenizer / "merges.txt").write_text("#version: 0.2\n")
    (tokenizer / "tokenizer_config.json").write_text(
        json.dumps({"tokenizer_class": "CLIPTokenizer", "model_max_length": 77})
    )
    config = transformers.CLIPTextConfig(
        vocab_size=len(words),
        hidden_size=16,
        intermediate_size=16,
        num_hidden_layers=1,
        num_attention_heads=2,
        bos_token_id=len(words) - 2,
        eos_token_id=len(words) - 1,
    )
    transformers.CLIPTextModel(config).save_pretrained(folder / "text_encoder")
    return folder


def tiny_depth_model(folder):
    config = transformers.DepthAnythingConfig(
        backbone_config=transformers.Dinov2Config(
            hidden_size=8,
            num_hidden_layers=4,
            num_attention_heads=2,
            out_indices=[1, 2, 3, 4],
            reshape_hidden_states=False,
        ),
        reassemble_hidden_size=8,
        neck_hidden_sizes=[4, 4, 4, 4],
        fusion_hidden_size=4,
        head_hidden_size=4,
    )
    transformers.DepthAnythingForDepthEstimation(config).save_pretrained(folder)
    transformers.DPTImageProcessor(size={"height": 56, "width": 56}).save_pretrained(folder)
    return folder


def ratios(found, true):
    """On the ground within 3 km."""
    return (found / true)[np.asarray(true) < 3000]
