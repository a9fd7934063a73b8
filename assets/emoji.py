"""Rebuild the emoji demo. Needs npm, and `pip install resvg-py`.

python -m assets.emoji
"""

import io
import json
import math
import subprocess
import tarfile
import tempfile
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from PIL import Image

from erasure.demos.shipped import EMOJI_FEATURES, EMOJI_TILE
from erasure.encoders.image_model import model_features

HERE = Path(__file__).parent
SETS = {
    "twemoji@1.2.5": ("colour", "Twemoji"),
    "noto@1.2.9": ("colour", "Noto"),
    "emojione-monotone@1.2.1": ("ink", "EmojiOne"),
    "fluent-emoji-high-contrast@1.2.6": ("ink", "Fluent"),
}
# The keys are Unicode's emoji groups. People, symbols and flags are left out.
TOPICS = {
    0: "faces",
    3: "animals and plants",
    4: "food",
    5: "places",
    6: "activities",
    7: "objects",
}


def from_npm(package: str, *members: str) -> list[Any]:
    """Download an npm package, and return the parsed contents of the named JSON files."""
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["npm", "pack", "--silent", package], cwd=folder, check=True)
        with tarfile.open(next(Path(folder).glob("*.tgz"))) as archive:
            files = (archive.extractfile(f"package/{member}") for member in members)
            return [json.load(file) for file in files if file]


def drawn(icons: dict[str, Any], name: str) -> Image.Image:
    """Render one icon of an Iconify set on a white background."""
    icon, side = icons["icons"][name], EMOJI_FEATURES.side
    box = (
        icon.get(k, icons.get(k, 16 if k in ("width", "height") else 0))
        for k in ("left", "top", "width", "height")
    )
    svg = (
        '<svg xmlns="http://www.w3.org/2000/svg" xmlns:xlink="http://www.w3.org/1999/xlink" '
        f'width="{side}" height="{side}" viewBox="{" ".join(map(str, box))}">{icon["body"]}</svg>'
    )
    png = import_module("resvg_py").svg_to_bytes(svg_string=svg, background="#ffffff")
    return Image.open(io.BytesIO(bytes(png))).convert("RGB")


def main() -> None:
    sets = {key: from_npm(f"@iconify-json/{key}", "icons.json", "chars.json") for key in SETS}
    usual_names = next(iter(sets.values()))[1]
    rows, images = [], []
    for emoji in from_npm("emojibase-data@17.0.0", "en/data.json")[0]:
        code = emoji["hexcode"].lower()
        # One set lists no code points, and names its emoji as the first does.
        names = [(chars or usual_names).get(code) for _, chars in sets.values()]
        is_in_all = all(
            n in icons["icons"] for n, (icons, _) in zip(names, sets.values(), strict=True)
        )
        if emoji.get("group") in TOPICS and is_in_all:
            for name, (key, (icons, _)) in zip(names, sets.items(), strict=True):
                rows.append((emoji["label"], *SETS[key], TOPICS[emoji["group"]]))
                images.append(drawn(icons, name))

    batches = (images[start : start + 32] for start in range(0, len(images), 32))
    vectors = np.vstack([model_features(batch, EMOJI_FEATURES)[0] for batch in batches])
    table = pd.DataFrame(rows, columns=["name", "style", "set", "topic"])
    columns: dict[str, Any] = {name: column.to_numpy(str) for name, column in table.items()}
    np.savez_compressed(HERE / "emoji.npz", vectors=vectors.astype(np.float16), **columns)

    across = math.ceil(math.sqrt(len(images)))
    sheet = Image.new("RGB", (across * EMOJI_TILE,) * 2, "white")
    for place, image in enumerate(images):
        tile = image.resize((EMOJI_TILE,) * 2, Image.Resampling.LANCZOS)
        sheet.paste(tile, (place % across * EMOJI_TILE, place // across * EMOJI_TILE))
    sheet.save(HERE / "emoji.webp", quality=70, method=6)


if __name__ == "__main__":
    main()
