"""`erasure layers`, `scrub` and `bake`: the commands that work inside a model."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from erasure.cli import options
from erasure.cli.output import ProgressPrinter, print_json, say, say_notes, say_table, tell
from erasure.errors import InputError, with_flags

if TYPE_CHECKING:
    from erasure.display.export.scrub_files import Report
    from erasure.request.request import Request
    from erasure.studies.layers import LayerSweep
    from erasure.studies.scrub_report import ScrubReport


def open_sweep(request: "Request") -> "LayerSweep":
    """Read the request's texts, and probe every layer of its model for the concept."""
    from erasure.demos import DEMOS
    from erasure.encoders.catalogue import TextEncoder
    from erasure.loading import load_texts
    from erasure.request.opening import load_options

    if request.words:
        raise InputError("--pair and --list need word vectors. Name a column with --concept.")
    if "layer" in request.reading:
        raise InputError("This command reads every layer. Leave --layer out.")
    demo = DEMOS.get(request.data.name)
    usual = demo.inside.name if demo and demo.inside else None
    encoder, printer = TextEncoder.chosen(dict(request.reading), usual), ProgressPrinter()
    texts = load_texts(request.data, load_options(request), printer.advance)
    request.question.read_columns(texts.columns)  # refused before the slow imports
    from erasure.studies.layers import sweep_layers

    return sweep_layers(texts, encoder, request.question, printer)


def layers(
    request: "Request",
    as_json: options.Json = False,
) -> None:
    """Probe every layer of a model (--encoder) for a concept."""
    sweep = open_sweep(request)
    from erasure.display.export.model_json import sweep_json
    from erasure.display.export.run_files import json_text
    from erasure.display.text.layers import sweep_method, sweep_notes, sweep_sentence, sweep_table

    if as_json:
        print_json(json_text(sweep_json(sweep)))
        return
    say(sweep_sentence(sweep))
    say_table(sweep_table(sweep))
    say_notes([sweep_method(sweep), *sweep_notes(sweep)])


def _say_continuations(report: "Report", start: str) -> None:
    """Print what the three models write, at a few strengths if the report is of steering."""
    from erasure.experiment.callbacks import Callbacks
    from erasure.studies.steering import SteerReport
    from erasure.studies.versions import replies

    reports = {"": report}
    if isinstance(report, SteerReport):
        strengths = sorted({report.strength, report.safe_strength or 0.5, 2.0, 4.0})
        reports = {f" at strength {strength:g}": report.at(strength) for strength in strengths}
    say(f"What the models write after “{start}”:")
    for place, (at_strength, edit) in enumerate(reports.items()):
        for version, reply in replies(
            edit.sweep, edit.scrubber, start, 0, Callbacks(), as_chat=True
        ).items():
            written = " ".join(reply.continuation.split())
            if version != "original":
                say(f"  {version.capitalize()}{at_strength}: {written}")
            elif place == 0:
                say(f"  Original: {written}")


def _say_conclusion(report: "ScrubReport") -> None:
    """Print the conclusion of the last layer's audit and its caveats, without the scores."""
    from erasure.display.text.nouns import noun_for
    from erasure.display.text.verdict import caveats, conclusion
    from erasure.studies.model_cost import SCRUBBED

    concept, noun = report.scores(SCRUBBED), noun_for(report.audits[SCRUBBED].data)
    say(" ".join([f"At the last layer: {conclusion(concept)}.", *caveats(concept, noun)]))


def scrub(
    request: "Request",
    layers: Annotated[
        list[str] | None,
        Option(
            metavar="LAYERS",
            help="The layers to edit, separated by commas. Give their numbers from `erasure "
            "layers`, or module names. The default is every layer, or one late layer for "
            "steering.",
        ),
    ] = None,
    method: Annotated[
        str,
        Option(
            metavar="NAME", help="The method that trains each layer's eraser. The default is leace."
        ),
    ] = "leace",
    rank: options.Rank = None,
    assignments: options.Assignments = None,
    target: Annotated[
        str | None, Option(metavar="CLASS", help="Steer towards this class, and do not erase.")
    ] = None,
    strength: Annotated[
        float | None,
        Option(
            metavar="S",
            help="How far to steer. The default, 1, adds the "
            "difference between the class means once.",
        ),
    ] = None,
    start: Annotated[
        str | None,
        Option(
            "--try",
            metavar="TEXT",
            help="A text for the models to continue. The default is a held-out text.",
        ),
    ] = None,
    out: Annotated[
        Path | None,
        Option(
            metavar="DIR", help="Save the scrubber, its scores and example code in this folder."
        ),
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Erase a concept inside a model, or push the model towards one class, and measure the cost."""
    from erasure.display.export import scrub_files
    from erasure.utils.outputs import OutputFolder

    if target is None and strength is not None:
        raise InputError("--strength is for steering. Name a class with --target.")
    if target is not None and (method != "leace" or rank is not None or assignments):
        raise InputError(
            "--target steers, and erases nothing. Leave out --method, --rank and --set."
        )
    choice = options.method_choice(method, rank, assignments)
    chosen = [
        int(item) if item.removeprefix("-").isdecimal() else item for item in options.items(layers)
    ]
    inputs = [request.data.name, *request.reading.values()]
    folder = OutputFolder(out, "scrub", inputs) if out else None
    if folder:
        folder.check(scrub_files.FILES)
    sweep = open_sweep(request)

    from erasure.display.export.model_json import report_json
    from erasure.display.export.run_files import json_text
    from erasure.display.text.model_answers import model_summary
    from erasure.studies.scrub_report import ScrubReport
    from erasure.studies.scrubbing import scrub as run_scrubbing
    from erasure.studies.steering import steer

    report: scrub_files.Report
    if target is None:
        *_, report = run_scrubbing(sweep, chosen or None, choice, ProgressPrinter())
    else:
        amount = 1.0 if strength is None else strength
        *_, report = steer(sweep, chosen or None, target, amount, ProgressPrinter())
    if folder:
        scrub_files.write_scrub(report, folder)
        tell(f"Saved to {out}.")
    if as_json:
        print_json(json_text(report_json(report)))
        return
    summary = model_summary(report)
    say(summary.sentence)
    if isinstance(report, ScrubReport):
        _say_conclusion(report)
    say_table(summary.table)
    if report.kind == "decoder":
        _say_continuations(report, start or report.example)
    say_notes([*summary.warnings, *summary.notes])


def bake(
    eraser: Annotated[Path, Argument(metavar="ERASER", help="A saved .safetensors eraser.")],
    output: Annotated[
        Path,
        Option(
            "--output",
            "-o",
            metavar="FOLDER",
            help="The folder to write the model into. It must hold nothing else.",
        ),
    ],
    encoder: Annotated[
        str | None,
        Option(
            metavar="MODEL",
            help="A Hugging Face name or a folder. The default is the eraser's own encoder.",
        ),
    ] = None,
    audit: Annotated[
        Path | None,
        Option(
            metavar="FILE",
            help="An audit.json for the model card. The default is the audit stored in the eraser.",
        ),
    ] = None,
) -> None:
    """Write a sentence-transformers model with an eraser as its last layer."""
    from erasure.display.export.baked import Recipe, read_audit, write_baked
    from erasure.eraser import Eraser
    from erasure.utils.outputs import OutputFolder

    recipe = Recipe.of(Eraser.load(eraser), encoder, read_audit(audit) if audit else None)
    folder = OutputFolder(output, "bake", [eraser, audit, recipe.encoder.model])
    folder.check_all()  # a stray file could become part of the model
    tell(f"Loading {recipe.encoder.model}...")
    for line in write_baked(recipe, folder):
        tell(with_flags(line))
    tell(f"Wrote the model to {output}.")
