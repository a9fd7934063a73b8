"""The files of one scrubbing, for `--out` and the download buttons."""

from collections.abc import Callable

from erasure.display.export.model_json import report_json
from erasure.display.export.run_files import json_text
from erasure.models.behaviour import SHOWN_WORDS
from erasure.models.scrubber import to_bytes
from erasure.studies.scrub_report import ScrubReport
from erasure.studies.steering import SteerReport
from erasure.utils.outputs import OutputFolder

SCRUBBER_NAME = "scrubber.safetensors"
Report = ScrubReport | SteerReport
# For each kind of model, the code that prints its `output`.
_PRINT_OUTPUT = {
    "decoder": """probs = output.logits[0, -1].softmax(0)
    codes = {codes}
    print(text, [f"{{tokenizer.decode([code])}} {{probs[code]:.1%}}" for code in codes])""",
    "classifier": """scores = output.logits[0]{softmax}.tolist()
    labels = model.config.id2label
    print(text, {{labels[code]: round(score, 3) for code, score in enumerate(scores)}})""",
    "encoder": "print(text, output.last_hidden_state.shape)",
}


def scrubber_snippet(report: Report, typed: str = "") -> str:
    """Return code that prints the model's output with and without the scrubber, as the page does.

    The code uses the text that the user `typed`. Without one, it uses the report's pair of prompts
    or its example.
    """
    loader, encoder = report.loader, report.sweep.encoder
    texts = [encoder.prompted(typed or report.example)]
    codes = f"probs.topk({SHOWN_WORDS}).indices.tolist()"
    contrast = getattr(report, "contrast", None)
    if contrast and typed in ("", report.example):
        texts, codes = contrast.pair, str(contrast.codes)
    is_regression = any(cost.key == "outputs_moved" for cost in getattr(report, "costs", ()))
    softmax = "" if is_regression else ".softmax(0)"
    printing = _PRINT_OUTPUT[report.kind].format(codes=codes, softmax=softmax)
    return f"""\
from erasure import Scrubber
from transformers import {loader}, AutoTokenizer

name = {encoder.model!r}
model, tokenizer = {loader}.from_pretrained(name).float(), AutoTokenizer.from_pretrained(name)
scrubber = Scrubber.load("{SCRUBBER_NAME}")

def show(text):
    output = model(**tokenizer(text, return_tensors="pt"))
    {printing}

for text in {texts!r}:
    show(text)  # the original model
    with scrubber.applied(model):
        show(text)  # the edited model
"""


def _scrubber_bytes(report: Report) -> bytes:
    assert report.scrubber is not None
    return to_bytes(report.scrubber)


FILES: dict[str, Callable[[Report], bytes]] = {
    SCRUBBER_NAME: _scrubber_bytes,
    "use_the_scrubber.py": lambda report: scrubber_snippet(report).encode(),
    "scrub.json": lambda report: json_text(report_json(report)).encode(),
}


def write_scrub(report: Report, folder: OutputFolder) -> None:
    with folder.writing() as new:
        for name, make in FILES.items():
            (new / name).write_bytes(make(report))
