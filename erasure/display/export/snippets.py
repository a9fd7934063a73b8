"""Code that applies a saved eraser. Each expects vectors `X`, with a row for each."""

from erasure.eraser import Eraser
from erasure.utils.names import ENCODING_KEY

ERASER_NAME = "eraser.safetensors"

SNIPPETS = {
    "NumPy alone": f'''\
import json
import numpy as np

with open("{ERASER_NAME}", "rb") as file:
    size = int.from_bytes(file.read(8), "little")
    header, stored = json.loads(file.read(size)), file.read()

def tensor(name):
    start, end = header[name]["data_offsets"]
    values = np.frombuffer(stored[start:end], "<f8")
    return values.reshape(header[name]["shape"])

left, right, mean = map(tensor, ("left", "right", "mean"))
erased = X - (X - mean) @ right.T @ left.T
''',
    "scikit-learn": f'''\
from erasure import Eraser
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

erase = FunctionTransformer(Eraser.load("{ERASER_NAME}"))
erased = erase.transform(X)

# Fitting this model leaves the eraser as it is.
model = make_pipeline(erase, LogisticRegression())
''',
    "torch": f'''\
import torch
from erasure import Eraser

# A layer without parameters. Gradients pass through it.
layer = Eraser.load("{ERASER_NAME}").as_module()
erased = layer(torch.as_tensor(X))
''',
}


_FOR_A_TABLE = f'''\
from erasure import Eraser, load

# The eraser says how the table's columns become features.
eraser = Eraser.load("{ERASER_NAME}")
X = load("table.csv", like=eraser).vectors
erased = eraser(X)
'''


def snippets_for(eraser: Eraser) -> dict[str, str]:
    return {"A table": _FOR_A_TABLE} | SNIPPETS if ENCODING_KEY in eraser.metadata else SNIPPETS


def snippets_markdown(eraser: Eraser) -> str:
    snippets = snippets_for(eraser).items()
    sections = (f"## {title}\n\n```python\n{code}```\n" for title, code in snippets)
    return "\n".join(["# Using the eraser\n\n`X` holds your vectors, one a row.\n", *sections])
