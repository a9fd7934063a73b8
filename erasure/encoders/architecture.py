"""What kind of model a transformers configuration describes."""

from typing import Any, Literal

from erasure.errors import InputError

Kind = Literal["decoder", "classifier", "encoder"]
_RECURRENT = ("mamba", "falcon_mamba", "rwkv", "recurrent_gemma", "xlstm")


def text_config(config: Any) -> Any:
    """A model that also sees or hears keeps its language model's settings apart."""
    return getattr(config, "text_config", None) or config


def text_part(model: Any) -> Any:
    """The stack of layers that reads the text."""
    return getattr(model.base_model, "language_model", model.base_model)


def _known(head: str) -> Any:
    from transformers.models.auto import modeling_auto

    return getattr(modeling_auto, f"MODEL_FOR_{head}_MAPPING_NAMES")


def _writes_about_images(config: Any) -> bool:
    return text_config(config) is not config and config.model_type in _known("IMAGE_TEXT_TO_TEXT")


def reads_one_way(config: Any) -> bool:
    """Whether each token sees only those before it. Many families can be set up either way."""
    own = text_config(config)
    if getattr(own, "use_bidirectional_attention", None) in (True, "all"):
        return False
    if config.model_type in _known("MASKED_LM"):
        return bool(getattr(config, "is_decoder", False))
    writes = config.model_type in _known("CAUSAL_LM") or _writes_about_images(config)
    # A text part that was saved alone, such as gemma4_text, may be listed only under its family.
    writes |= config.model_type.removesuffix("_text") in _known("CAUSAL_LM")
    return writes and getattr(own, "is_causal", True) is not False


def kind_of(architecture: str, config: Any) -> Kind:
    """By what the head gives. A model without a head that we can judge counts as an encoder."""
    if architecture.endswith("ForSequenceClassification"):
        return "classifier"
    writers = [_known(head).get(config.model_type) for head in ("CAUSAL_LM", "IMAGE_TEXT_TO_TEXT")]
    return "decoder" if architecture in writers and reads_one_way(config) else "encoder"


def loader_name(config: Any) -> str:
    """The class in transformers that loads it with its head."""
    kind = kind_of((config.architectures or [""])[0], config)
    if kind == "decoder":
        return (
            "AutoModelForImageTextToText"
            if _writes_about_images(config)
            else "AutoModelForCausalLM"
        )
    return "AutoModelForSequenceClassification" if kind == "classifier" else "AutoModel"


def is_one_stack(config: Any) -> bool:
    own = text_config(config) if _writes_about_images(config) else config
    reads_text = all(hasattr(own, size) for size in ("vocab_size", "num_hidden_layers"))
    return reads_text and not (config.is_encoder_decoder or hasattr(config, "conv_dim"))


def check_supported(config: Any, name: str) -> None:
    if not is_one_stack(config):
        raise InputError(
            f"{name} is a {config.model_type} model, which is not one stack of layers that reads "
            "text. Choose an encoder such as BERT, or a decoder such as GPT-2."
        )


def refuse_recurrent(config: Any, name: str) -> None:
    """Refuse to work on the layers of a model that keeps a state in place of keys and values.

    Its cache does not say which token is a text's first, and some count their layers from 1.
    """
    if text_config(config).model_type.startswith(_RECURRENT):
        raise InputError(
            f"{name} is a recurrent model ({config.model_type}), whose layers cannot be probed or "
            "edited reliably. Choose a transformer such as GPT-2, or use only its output."
        )


def ignored_token(model: Any) -> int | None:
    """A decoder's classifying head reads the last token that is not this one."""
    is_head = kind_of(type(model).__name__, model.config) == "classifier"
    padding = getattr(text_config(model.config), "pad_token_id", None)
    return padding if is_head and reads_one_way(model.config) else None
