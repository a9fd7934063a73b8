"""What the probes and classifiers make of one new text, before and after erasure."""

from dataclasses import dataclass

from erasure.dataset.concept import Concept
from erasure.errors import InputError
from erasure.experiment.studies.fairness import Classifier, Fairness
from erasure.io.encoders.catalogue import TextEncoder
from erasure.io.encoders.text import encode_texts
from erasure.utils.progress import ProgressCallback, silent

Guesses = dict[str, list[tuple[str, float]]]

_SHOWN_CLASSES = 3


@dataclass(frozen=True)
class Predictions:
    """Each model's likeliest classes, with their probabilities."""

    text: str
    concept: Guesses
    task: Guesses
    notes: list[str]


def read_sentence(
    fairness: Fairness, text: str, progress: ProgressCallback = silent
) -> Predictions:
    data = fairness.result.data
    notes: list[str] = []
    vector, _ = encode_texts(
        [text], TextEncoder.named(data.encoder), notes, progress, on_disk=False
    )
    if vector.shape[1] != data.vectors.shape[1]:
        raise InputError(
            f"{data.encoder} gives {vector.shape[1]:,} dimensions, but {data.name} has "
            f"{data.vectors.shape[1]:,}. Open the texts themselves, and encode them here."
        )

    def guesses(models: dict[str, Classifier], target: Concept) -> Guesses:
        found = {
            name: model(vector.astype(data.vectors.dtype))[0] for name, model in models.items()
        }
        return {
            name: [
                (target.classes[i], float(chances[i]))
                for i in (-chances).argsort()[:_SHOWN_CLASSES]
            ]
            for name, chances in found.items()
        }

    probes, classifiers = fairness.readers()
    concept, task = guesses(probes, fairness.concept), guesses(classifiers, fairness.task)
    return Predictions(text, concept, task, notes)
