import zipfile

import numpy as np
from PIL import Image

from erasure import InputError, load
from erasure.io.encoders import images
from erasure.io.encoders.image_features import DEFAULT_IMAGE_MODEL
from tests.conftest import unavailable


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
