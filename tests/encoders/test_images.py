import json
import zipfile
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from erasure import LEACE, InputError, load
from erasure.encoders import images
from erasure.encoders.image_features import DEFAULT_IMAGE_MODEL
from erasure.experiment.saved import SavedEraser
from tests import oracles
from tests.conftest import unavailable
from tests.io.saving import saved, zipped


def test_a_model_encodes_images_as_its_makers_pipeline_does(real_folder, monkeypatch):
    import torch
    from transformers import AutoModel

    path = real_folder / "london-aligned.zip"
    try:
        data = load(path, features="model", first=2)
    except InputError as error:
        unavailable(str(error))
    # The steps in the model's preprocessor_config.json.
    with zipfile.ZipFile(path) as archive:
        image = Image.open(archive.open(data.columns["file"][1])).convert("RGB")
    pixels = np.asarray(image.resize((256, 256), Image.Resampling.BICUBIC))[16:240, 16:240] / 255
    pixels = (pixels - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    batch = torch.tensor(pixels, dtype=torch.float32).permute(2, 0, 1)[None]
    expected = AutoModel.from_pretrained(DEFAULT_IMAGE_MODEL)(batch).pooler_output[0].detach()
    np.testing.assert_allclose(data.vectors[1], expected, atol=0.01)

    monkeypatch.setattr(images, "model_features", None)  # so that only the cache can answer
    np.testing.assert_array_equal(load(path, features="model", first=2).vectors, data.vectors)


TINY = {"hidden_size": 16, "intermediate_size": 32, "num_hidden_layers": 1}
TINY |= {"num_attention_heads": 2}
VISION = {**TINY, "image_size": 32, "patch_size": 8}
TOWERS = {"text_config": {**TINY, "vocab_size": 50}, "vision_config": VISION}
STAGES = {"depths": [1, 1], "image_size": 32}


def features_of(model, pixels):
    found = model.get_image_features(pixel_values=pixels)
    return getattr(found, "pooler_output", found)


def classifier_input(model, pixels):
    seen = []
    model.classifier.register_forward_pre_hook(lambda _, given: seen.append(given[0]))
    model(pixels)
    return seen[0]


FAMILIES = {
    "CLIPModel": ({**TOWERS, "projection_dim": 8}, features_of),
    "CLIPVisionModelWithProjection": (VISION, lambda model, pixels: model(pixels).image_embeds),
    "SiglipModel": (TOWERS, features_of),
    "SwinForImageClassification": (
        {**STAGES, "embed_dim": 8, "num_heads": [1, 2], "window_size": 4},
        classifier_input,
    ),
    "BeitForImageClassification": (VISION, classifier_input),
    "ConvNextForImageClassification": (
        {**STAGES, "hidden_sizes": [8, 16], "num_stages": 2},
        classifier_input,
    ),
    "ViTForImageClassification": (VISION, classifier_input),
}
PIXELS = np.random.default_rng(0).integers(256, size=(3, 32, 32, 3), dtype=np.uint8)


def tiny_model(family, folder):
    import torch
    import transformers

    torch.manual_seed(0)
    kind = getattr(transformers, family)
    model = kind(kind.config_class(**FAMILIES[family][0])).eval()
    for weights in model.parameters():  # or a norm that was skipped would hardly show
        torch.nn.init.normal_(weights, std=0.3)
    model.save_pretrained(folder)
    steps = {"image_processor_type": "ViTImageProcessor", "size": 32, "do_normalize": False}
    (folder / "preprocessor_config.json").write_text(json.dumps(steps))
    with torch.no_grad():
        return FAMILIES[family][1](model, torch.tensor(PIXELS).permute(0, 3, 1, 2) / 255).numpy()


@pytest.fixture
def pictures(file):
    files = {f"{i}.png": saved(Image.fromarray(p).save, "PNG") for i, p in enumerate(PIXELS)}
    return file(zipped(files), "pictures.zip")


@pytest.mark.parametrize("family", FAMILIES)
def test_features_are_each_familys_own_embedding(family, pictures, tmp_path):
    expected = tiny_model(family, tmp_path / "model")
    for _ in ("encoded", "from the cache"):
        data = load(pictures, encoder=tmp_path / "model")
        np.testing.assert_allclose(data.vectors, expected, atol=1e-4)
        assert ("own embedding" in data.encoder) == (family != "ViTForImageClassification")


def test_a_pooling_that_a_model_cannot_do_is_refused(pictures, tmp_path):
    tiny_model("SiglipModel", tmp_path / "model")
    with pytest.raises(InputError, match="no class token"):
        load(pictures, encoder=tmp_path / "model", pooling="cls")


def test_an_eraser_for_the_raw_last_layer_is_warned_of(pictures, tmp_path):
    tiny_model("BeitForImageClassification", tmp_path / "model")
    eraser = LEACE().fit(*oracles.blobs(100, 16)).eraser_
    saved_eraser = SavedEraser("e", replace(eraser, metadata={"encoder": str(tmp_path / "model")}))
    _, (warning,) = saved_eraser.matched_to(load(pictures, encoder=tmp_path / "model"))
    assert (warning.code, "(own embedding)" in warning) == ("other-encoder", True)
