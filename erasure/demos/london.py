"""The Face Research Lab London Set (DeBruine and Jones, 2017), aligned on the eyes."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from PIL import Image

from erasure.dataset import Dataset, Origin
from erasure.dataset.pictures import ImageFile
from erasure.demos.demo import Demo
from erasure.encoders.image_features import ImageFeatures
from erasure.encoders.images import encode_images
from erasure.encoders.pixels import aligned
from erasure.errors import InputError
from erasure.io.downloads import from_site
from erasure.utils.arrays import Array
from erasure.utils.files import app_folder
from erasure.utils.progress import ProgressCallback, with_time_left

SITE = "https://raw.githubusercontent.com/debruine/webmorphR.stim/fa8b78fda2d659bb74ce62fcd99c4407551d2a77"
CREDIT = (
    "Face Research Lab London Set, by Lisa DeBruine and Benedict Jones (2017), CC BY 4.0. The "
    "people shown gave signed consent, and posed. The eye positions are model-labelled."
)
SIDE = 300
# The positions of the eyes after alignment, as shares of the image's side.
EYES = (0.33 + 0.4j, 0.67 + 0.4j)


def photographs() -> pd.DataFrame:
    """Return the table of photographs, with their paths, labels and eye positions."""
    return pd.read_csv(app_folder() / "assets" / "london.csv", dtype={"person": "str"})


def on_the_eyes(path: Path, *eyes: complex) -> Array:
    """Load a photograph, and align it so that the eyes are at fixed positions.

    The neutral and smiling photographs are framed differently. Without alignment, a probe would
    learn the framing instead of the smile.
    """
    try:
        with Image.open(path) as image:
            return np.asarray(aligned(image, (eyes[0], eyes[1]), EYES, (SIDE, SIDE)))
    except OSError as error:
        raise InputError(f"{path} is damaged. Delete it, and try again.") from error


def _build(name: str, progress: ProgressCallback, **options: Any) -> Dataset:
    features, table = ImageFeatures().changed(**options), photographs()
    timed, files = with_time_left(progress), []
    for done, row in enumerate(table.itertuples()):
        timed(f"Fetched {done} of {len(table)} photographs", done / len(table))
        file = Path(row.path).name
        path = from_site(f"{SITE}/{row.path}", f"london/{file}", row.sha256)
        eyes = complex(row.eye1_x, row.eye1_y), complex(row.eye2_x, row.eye2_y)
        files.append(ImageFile(file, partial(on_the_eyes, path, *eyes)))
    notes = [CREDIT]
    vectors, _, pictures, name, spec = encode_images(files, features, notes, progress)
    smiles = np.where(table["smile"], "yes", "no")
    columns = pd.DataFrame(
        {"file": [f.name for f in files], "smile": smiles, "person": table["person"]}
    )
    return Dataset(
        vectors, columns, notes, encoder=name, origin=Origin(spec=spec), pictures=pictures
    )


LONDON = Demo(
    "demo:london",
    "London portraits",
    "The London data set has real photographs of 102 people, each with a neutral face and with a "
    "smile. It needs a one-time download of 95 MB.",
    _build,
    concept="smile",
    group="person",
    options=dict.fromkeys(
        ("features", "encoder", "pooling", "size", "colour", "crop", "normalise")
    ),
    page="images",
)
