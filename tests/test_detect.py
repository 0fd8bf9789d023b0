import hashlib
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image, ImageOps
from safetensors.torch import save_file
from skimage import data

import inbdr_nb
from inbdr_nb import NoStemError, detect_rings, evaluate, load_model
from inbdr_nb.model.method import Method, from_json
from inbdr_nb.model.networks import make_regressor, make_sheet_unet, make_unet
from inbdr_nb.model.weights import RingModel

Y, X = np.indices((500, 500))
NOT_STEMS = {
    "white": lambda: np.full((500, 500), 255, np.uint8),
    "black": lambda: np.zeros((500, 500), np.uint8),
    "one pixel": lambda: np.zeros((1, 1), np.uint8),
    "sliver": lambda: np.zeros((3, 4000), np.uint8),
    "noise": lambda: np.random.default_rng(0).integers(0, 256, (500, 500, 3), np.uint8),
    "plank": lambda: ((1 - 0.4 * (X % 23 / 23) ** 3)[..., None] * [210, 160, 90]).astype(np.uint8),
    "plain disc": lambda: np.where(
        np.hypot(X - 250, Y - 250)[..., None] < 200, [190, 140, 80], 255
    ).astype(np.uint8),
    "portrait": data.astronaut,
    "coffee cup": data.coffee,
    "cat": data.chelsea,
    "coins": data.coins,
    "bricks": data.brick,
    "page": data.page,
    "photographer": data.camera,
    "rocket": data.rocket,
    "retina": data.retina,
    "stained gut": data.immunohistochemistry,
}


@pytest.mark.parametrize("name", NOT_STEMS)
def test_no_stem_no_rings(name):
    with pytest.raises(NoStemError, match="pith="):
        detect_rings(NOT_STEMS[name]())


@pytest.mark.parametrize("name", ["white", "noise", "plank", "plain disc"])
def test_a_given_pith_invents_no_rings(name):
    with pytest.raises(NoStemError, match="no rings"):
        detect_rings(NOT_STEMS[name](), pith=(250, 250))


def test_result_is_accurate_nested_and_has_sigma(stem):
    rings = detect_rings(stem.image)
    scores = evaluate(rings, stem.rings)
    assert scores["count_error"] == 0 and scores["MedAE"] < 0.7
    radii = np.linalg.norm(np.array(rings.boundaries) - rings.centre, axis=2)
    assert np.diff(radii, axis=0).min() > -1e-6
    assert np.shape(rings.sigma_px) == radii[1:].shape and np.min(rings.sigma_px) > 0


def test_large_jpeg_gives_full_size_outlines(stem, tmp_path):
    Image.fromarray(stem.image).resize((3600, 3600)).save(tmp_path / "large.jpg")
    rings = detect_rings(tmp_path / "large.jpg")
    assert rings.labels().shape == (3600, 3600)
    assert rings.radii()[1:].mean(axis=1) / 6 == pytest.approx(
        stem.rings.radii()[1:].mean(axis=1), abs=1
    )


def test_pith_chooses_between_two_stems(stem):
    other = inbdr_nb.simulate_stem(2013, kind="thin", size_px=600, n_rings=4)
    both = np.hstack([stem.image, other.image])
    assert len(detect_rings(both, pith=stem.rings.centre)) == 8
    assert len(detect_rings(both, pith=other.rings.centre + [600, 0])) == 4


@pytest.mark.parametrize(
    "options, cause",
    [
        ({"pith": (700, 5)}, "inside the 600 x 600"),
        ({"pith": (np.nan, 5)}, "pith is"),
        ({"pith": (1, 2, 3)}, "pith is"),
        ({"pith": [(1, 2), (3, 4)]}, "pith is"),
        ({"um_per_px": 0}, "above 0"),
        ({"device": "abacus"}, "cannot be used"),
    ],
)
def test_bad_options(stem, options, cause):
    with pytest.raises(ValueError, match=cause):
        detect_rings(stem.image, **options)


@pytest.mark.parametrize(
    "change, cause",
    [
        ({"format_version": 99}, "Upgrade"),
        ({"method": {"encoder": "hf-hub:someone/model"}}, "timm's own"),
        ({"method": {"regressor_widths": [8, 8]}}, "cannot be loaded"),
        ({"method": {"loss": "huber"}}, "choose one of"),
    ],
)
def test_bad_model_description(change, cause, tmp_path):
    folder = shutil.copytree(Path(inbdr_nb.__file__).parent / "shipped", tmp_path / "model")
    description = json.loads((folder / "model.json").read_bytes())
    (folder / "model.json").write_text(json.dumps(description | change))
    with pytest.raises(ValueError, match=cause):
        load_model(folder)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_gpu_agrees_with_cpu(stem):
    on_gpu, on_cpu = (detect_rings(stem.image, device=device) for device in ("cuda", "cpu"))
    assert evaluate(on_gpu, on_cpu)["PQ"] > 0.97


@pytest.mark.parametrize("n_rings, size_px", [(3, 400), (5, 2000), (8, 600), (30, 1000)])
def test_a_plain_target_of_few_or_many_rings(n_rings, size_px):
    y, x = np.indices((size_px, size_px)) / size_px
    radius = np.hypot(x - 0.48, y - 0.52) / 0.42
    image = (1 - 0.45 * (radius * n_rings % 1) ** 3)[..., None] * [215, 170, 110]
    image[(radius > 1) | (radius < 0.02)], image[radius > 1.06] = [70, 45, 30], 245
    image += np.random.default_rng(0).normal(0, 5, image.shape)
    rings = detect_rings(image.clip(0, 255).astype(np.uint8))
    assert len(rings) == n_rings
    assert rings.radii()[1].mean() == pytest.approx(0.42 * size_px / n_rings, rel=0.03)


@pytest.mark.parametrize(
    ("version", "implied", "layout"),
    [
        (1, {"working_px": 1024, "sheet_widths": ()}, "737c6d96f18f1400"),
        (2, {}, "6574f801821c1b79"),
    ],
)
def test_a_released_model_format_opens_whole(version, implied, layout, tmp_path):
    """With the released description, and random weights of the released names and shapes."""
    released = Path(__file__).parent / "formats" / f"v{version}.model.json"
    saved = json.loads(shutil.copy(released, tmp_path / "model.json").read_bytes())
    method = Method(**from_json(saved["method"]), **implied)
    networks = make_unet(method), make_regressor(method), {}, make_sheet_unet(method)
    state = RingModel(method, *networks).state_dict()
    shapes = sorted((name, list(weights.shape)) for name, weights in state.items())
    assert hashlib.sha256(json.dumps(shapes).encode()).hexdigest()[:16] == layout
    save_file(state, tmp_path / "weights.safetensors")
    model = load_model(tmp_path, device="cpu")
    assert (model.method, model.about) == (method, saved["about"])
    assert (model.sheet_unet is None) == (version == 1)


def test_a_method_without_a_sheet_walks_on_the_first_maps(stem):
    model = load_model(device="cpu")
    model.sheet_unet = None
    assert evaluate(detect_rings(stem.image, model=model), stem.rings)["PQ"] > 0.7


@pytest.mark.parametrize(
    "change",
    [
        lambda image: image.rotate(37, Image.BICUBIC, True, fillcolor=image.getpixel((0, 0))),
        ImageOps.mirror,
        ImageOps.grayscale,
        lambda image: image.reduce(2),
    ],
)
def test_the_count_does_not_depend_on_the_picture(change, stem):
    assert len(detect_rings(np.asarray(change(Image.fromarray(stem.image))))) == len(stem.rings)


def test_an_old_tree_is_read_with_more_rows():
    old = inbdr_nb.simulate_stem(2031, kind="conifer", size_px=3000, n_rings=100)
    scores = evaluate(detect_rings(old.image), old.rings)
    assert abs(scores["count_error"]) <= 2 and scores["mAR"] > 0.8
