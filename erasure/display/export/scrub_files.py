"""The files of one scrubbing, for `--out` and the download buttons."""

from collections.abc import Callable

from erasure.display.export.run_files import json_text
from erasure.experiment.studies.scrub_report import ScrubReport
from erasure.models.scrubber import to_bytes
from erasure.utils.outputs import OutputFolder

SCRUBBER_NAME = "scrubber.safetensors"
# For each kind of model: what to do with it.
_USES = {
    "decoder": (
        "ids = model.generate(**inputs, max_new_tokens=20)",
        "print(tokenizer.decode(ids[0]))",
    ),
    "classifier": ("logits = model(**inputs).logits", "print(logits)"),
    "encoder": ("states = model(**inputs).last_hidden_state", "print(states.shape)"),
}


def scrubber_snippet(report: ScrubReport) -> str:
    loader, (use, show) = report.loader, _USES[report.kind]
    encoder = report.sweep.encoder
    return f"""\
from erasure import Scrubber
from transformers import {loader}, AutoTokenizer

name = {encoder.model!r}
model, tokenizer = {loader}.from_pretrained(name), AutoTokenizer.from_pretrained(name)
inputs = tokenizer({encoder.prompted("Your text goes here")!r}, return_tensors="pt")

with Scrubber.load("{SCRUBBER_NAME}").applied(model):
    {use}
{show}
"""


def _scrubber_bytes(report: ScrubReport) -> bytes:
    assert report.scrubber is not None
    return to_bytes(report.scrubber)


FILES: dict[str, Callable[[ScrubReport], bytes]] = {
    SCRUBBER_NAME: _scrubber_bytes,
    "use_the_scrubber.py": lambda report: scrubber_snippet(report).encode(),
    "scrub.json": lambda report: json_text(report.to_dict()).encode(),
}


def write_scrub(report: ScrubReport, folder: OutputFolder) -> None:
    with folder.writing() as new:
        for name, make in FILES.items():
            (new / name).write_bytes(make(report))
