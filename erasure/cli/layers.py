"""`erasure layers`."""

from typing import TYPE_CHECKING

from erasure.cli import options
from erasure.cli.options import Asked, HowToRead
from erasure.cli.output import ProgressPrinter, say, say_notes, say_table
from erasure.errors import InputError

if TYPE_CHECKING:
    from erasure.experiment.studies.layers import LayerSweep


def open_sweep(data: str, asked: Asked, how: HowToRead, seed: int) -> "LayerSweep":
    from erasure.experiment.opening import read_question, with_demo_roles
    from erasure.io.demos import DEMOS
    from erasure.io.encoders.catalogue import TextEncoder
    from erasure.io.load import load_texts

    question, words = read_question(asked, seed)
    if words:
        raise InputError("--pair and --list need word vectors. Name a column with --concept.")
    if "layer" in how:
        raise InputError("This command reads every layer. Leave --layer out.")
    usual = demo.inside.name if (demo := DEMOS.get(data)) and demo.inside else None
    encoder, printer = TextEncoder.chosen(how, usual), ProgressPrinter()
    texts = load_texts(data, options.completed(how, question.columns), printer.advance)
    question = with_demo_roles(question, texts.name)
    question.read_columns(texts.columns)  # a wrong column is refused before the slow imports
    from erasure.experiment.studies.layers import sweep_layers

    return sweep_layers(texts, encoder, question, printer)


def layers(
    data: options.Texts,
    asked: Asked,
    seed: options.Seed = 0,
    as_json: options.Json = False,
    *,
    how: HowToRead,
) -> None:
    """Probe every layer of a model (--encoder) for a concept."""
    sweep = open_sweep(data, asked, how, seed)
    from erasure.display.export.run_files import json_text

    if as_json:
        print(json_text(sweep.to_dict()))
        return
    say(sweep.sentence)
    say_table(sweep.table)
    say_notes([sweep.account, *sweep.all_notes])
