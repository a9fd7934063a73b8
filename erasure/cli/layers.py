"""`erasure layers`."""

from typing import TYPE_CHECKING

from erasure.cli import options
from erasure.cli.output import ProgressPrinter, say, say_notes, say_table
from erasure.errors import InputError

if TYPE_CHECKING:
    from erasure.experiment.studies.layers import LayerSweep
    from erasure.request.request import Request


def open_sweep(request: "Request") -> "LayerSweep":
    from erasure.io.demos import DEMOS
    from erasure.io.encoders.catalogue import TextEncoder
    from erasure.io.load import load_texts
    from erasure.request.run import load_options

    if request.words:
        raise InputError("--pair and --list need word vectors. Name a column with --concept.")
    if "layer" in request.reading:
        raise InputError("This command reads every layer. Leave --layer out.")
    usual = demo.inside.name if (demo := DEMOS.get(request.data.name)) and demo.inside else None
    encoder, printer = TextEncoder.chosen(dict(request.reading), usual), ProgressPrinter()
    texts = load_texts(request.data, load_options(request), printer.advance)
    request.question.read_columns(texts.columns)  # refused before the slow imports
    from erasure.experiment.studies.layers import sweep_layers

    return sweep_layers(texts, encoder, request.question, printer)


def layers(
    request: "Request",
    as_json: options.Json = False,
) -> None:
    """Probe every layer of a model (--encoder) for a concept."""
    sweep = open_sweep(request)
    from erasure.display.export.run_files import json_text

    if as_json:
        print(json_text(sweep.to_dict()))
        return
    say(sweep.sentence)
    say_table(sweep.table)
    say_notes([sweep.account, *sweep.all_notes])
