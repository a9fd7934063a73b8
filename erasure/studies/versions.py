"""Run three versions of a model side by side: the original, the edited one and a control."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from erasure.demos import held_demo
from erasure.demos.shipped import REVIEWS
from erasure.encoders.architecture import text_config
from erasure.encoders.hub import MODEL_LOCK
from erasure.encoders.network import Network, held_network, running
from erasure.encoders.tokens import Tokens, longest_text, tokenized
from erasure.experiment.callbacks import Callbacks
from erasure.models.behaviour import Reply, label_reply, written_reply
from erasure.models.scrubber import Scrubber
from erasure.models.structure import twin
from erasure.studies.layers import LayerSweep
from erasure.studies.model_cost import CONTROL, ORIGINAL, SCRUBBED, STEERED
from erasure.utils.arrays import sampled_rows


@contextmanager
def three_versions(network: Network, scrubber: Scrubber, seed: int) -> Iterator[dict[str, Any]]:
    """Provide the original, the edited and the control model, by name.

    Each is a twin that shares the weights, so that no hook touches the model that others use.
    """
    edited = STEERED if scrubber.steering else SCRUBBED
    models = {version: twin(network.model) for version in (ORIGINAL, edited, CONTROL)}
    for model in models.values():  # a decoder's head refuses a batch if there is no padding token
        config = text_config(model.config)
        if getattr(config, "pad_token_id", None) is None:
            config.pad_token_id = -1  # matches no token, so the head still reads the last one
    with ExitStack() as hooks:
        hooks.enter_context(scrubber.applied(models[edited]))
        hooks.enter_context(scrubber.control(seed).applied(models[CONTROL]))
        yield models


def other_texts(network: Network, sweep: LayerSweep, count: int) -> Tokens | None:
    """Tokenize `count` English review sentences that are not among the sweep's texts.

    Return None if there are not that many.
    """
    sweep_texts, reviews = set(sweep.texts.texts), held_demo(REVIEWS.name).columns["text"]
    others = [text for text in reviews if text not in sweep_texts]
    if len(others) < count:
        return None
    texts = [others[row] for row in sampled_rows(len(others), count)]
    return tokenized(network.model, network.tokenizer, texts)


def replies(
    sweep: LayerSweep,
    scrubber: Scrubber | None,
    text: str,
    seed: int,
    callbacks: Callbacks,
    *,
    as_chat: bool = False,
) -> dict[str, Reply]:
    """Return the reply of the original, the edited and the control model to a text.

    The control is the same one that the report measured. `seed` is for sampling the continuation.
    With `as_chat`, a model that has a chat template gets the text as a user's message.
    """
    assert scrubber is not None
    encoder = sweep.encoder
    network = held_network(encoder.model, callbacks.advance)
    tokens = tokenized(network.model, network.tokenizer, [text], encoder)
    if as_chat and network.tokenizer.chat_template:
        message = [{"role": "user", "content": encoder.prompted(text)}]
        with MODEL_LOCK, running(network.name):
            chat = network.tokenizer.apply_chat_template(message, add_generation_prompt=True)
        tokens = Tokens(
            [chat["input_ids"][-longest_text(network.model, network.tokenizer) :]], [False]
        )
    elif network.kind == "decoder":
        tokens = tokens.open_ended(network.tokenizer)
    by_version = {}
    with three_versions(network, scrubber, sweep.question.seed) as models:
        for version, model in models.items():
            callbacks.stage(f"Asking the {version} model")
            by_version[version] = (
                written_reply(model, network.tokenizer, tokens, seed, callbacks.check)
                if network.kind == "decoder"
                else label_reply(model, tokens)
            )
    return by_version
