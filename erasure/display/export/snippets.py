"""Code snippets that apply a saved eraser to `X`, an array with one vector in each row."""

from erasure.eraser.base import BaseEraser
from erasure.eraser.transport import TransportMap
from erasure.utils.names import ENCODING_KEY

ERASER_NAME = "eraser.safetensors"

_READ_TENSORS = f'''\
import json
import numpy as np

with open("{ERASER_NAME}", "rb") as file:
    size = int.from_bytes(file.read(8), "little")
    header, stored = json.loads(file.read(size)), file.read()

def tensor(name):
    start, end = header[name]["data_offsets"]
    values = np.frombuffer(stored[start:end], "<f8")
    return values.reshape(header[name]["shape"])

'''
_PROJECT = """\
left, right, mean = map(tensor, ("left", "right", "mean"))
erased = X - (X - mean) @ right.T @ left.T
"""
_TRANSPORT = """\
centred = X - tensor("centre")

# A classifier estimates how likely each class is for each row.
scores = centred @ tensor("probe") + tensor("bias")
shares = np.exp(scores - scores.max(axis=1, keepdims=True))
shares /= shares.sum(axis=1, keepdims=True)

# Each class has its own map. A row gets the mix of those maps that its probabilities give.
codes = centred @ tensor("read")
mixed = sum(shares[:, [c]] * (codes @ class_map) for c, class_map in enumerate(tensor("maps")))
moved = X + mixed @ tensor("write") + shares @ tensor("shifts")

# Finally, project out the removed directions.
removed = tensor("removed")
erased = moved - (moved - tensor("anchor")) @ removed @ removed.T
"""

SNIPPETS = {
    "NumPy alone": _READ_TENSORS + _PROJECT,
    "scikit-learn": f'''\
from erasure import Eraser
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

erase = FunctionTransformer(Eraser.load("{ERASER_NAME}"))
erased = erase.transform(X)

# Fitting this pipeline trains only the classifier. The eraser does not change.
model = make_pipeline(erase, LogisticRegression())
''',
    "torch": f'''\
import torch
from erasure import Eraser

# This layer has no trainable parameters, but gradients pass through it.
layer = Eraser.load("{ERASER_NAME}").as_module()
erased = layer(torch.as_tensor(X))
''',
}


_FOR_A_TABLE = f'''\
from erasure import Eraser, load

# The eraser records how the table's columns were turned into vectors.
eraser = Eraser.load("{ERASER_NAME}")
X = load("table.csv", like=eraser).vectors
erased = eraser(X)
'''


def snippets_for(eraser: BaseEraser) -> dict[str, str]:
    """Return the snippets that apply to this eraser, by their titles."""
    snippets = dict(SNIPPETS)
    if isinstance(eraser, TransportMap):
        snippets["NumPy alone"] = _READ_TENSORS + _TRANSPORT
    if ENCODING_KEY in eraser.metadata:
        snippets = {"A table": _FOR_A_TABLE} | snippets
    return snippets


def snippets_markdown(eraser: BaseEraser, verdict: str) -> str:
    """Return a Markdown document with the audit's `verdict`, followed by the snippets."""
    snippets = snippets_for(eraser).items()
    sections = (f"## {title}\n\n```python\n{code}```\n" for title, code in snippets)
    start = (
        f"# Using the eraser\n\nThe audit found: {verdict}\n\n"
        "Each example below applies the eraser to `X`, an array with one vector in each row.\n"
    )
    return "\n".join([start, *sections])
