"""What the original, the scrubbed and the control model make of one new text."""

from erasure.experiment.callbacks import Callbacks
from erasure.experiment.studies.scrub_report import ScrubReport
from erasure.experiment.studies.scrubbing import three_versions
from erasure.io.encoders.network import held_network
from erasure.io.encoders.tokens import tokenized
from erasure.models.behaviour import Reply, label_reply, written_reply


def replies(report: ScrubReport, text: str, seed: int, callbacks: Callbacks) -> dict[str, Reply]:
    """`seed` is for the writing. The control is the one that the report judged."""
    assert report.scrubber is not None
    encoder = report.sweep.encoder
    network = held_network(encoder.model, callbacks.advance)
    tokens = tokenized(network.model, network.tokenizer, [text], encoder)
    found = {}
    with three_versions(network, report.scrubber, report.sweep.question.seed) as models:
        for version, model in models.items():
            callbacks.stage(f"Asking the {version} model")
            found[version] = (
                written_reply(model, network.tokenizer, tokens, seed, callbacks.check)
                if network.kind == "decoder"
                else label_reply(model, tokens)
            )
    return found
