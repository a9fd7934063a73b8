"""Code that applies a saved eraser. Each expects vectors `X`, with a row for each."""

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

# A probe guesses each row's class, and the row gets that mix of the classes' moves.
scores = centred @ tensor("probe") + tensor("bias")
shares = np.exp(scores - scores.max(axis=1, keepdims=True))
shares /= shares.sum(axis=1, keepdims=True)
codes = centred @ tensor("read")
mixed = sum(shares[:, [c]] * (codes @ own) for c, own in enumerate(tensor("maps")))
moved = X + mixed @ tensor("write") + shares @ tensor("shifts")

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


def snippets_for(eraser: BaseEraser) -> dict[str, str]:
    own = {"NumPy alone": _READ_TENSORS + _TRANSPORT} if isinstance(eraser, TransportMap) else {}
    table = {"A table": _FOR_A_TABLE} if ENCODING_KEY in eraser.metadata else {}
    return table | SNIPPETS | own


def snippets_markdown(eraser: BaseEraser, verdict: str) -> str:
    """Return the snippets as a document that starts with the audit's `verdict`, as Markdown."""
    snippets = snippets_for(eraser).items()
    sections = (f"## {title}\n\n```python\n{code}```\n" for title, code in snippets)
    start = (
        f"# Using the eraser\n\nThe audit found: {verdict}\n\n`X` holds your vectors, one a row.\n"
    )
    return "\n".join([start, *sections])
