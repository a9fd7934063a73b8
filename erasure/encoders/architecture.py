"""Work out what kind of model a transformers configuration describes."""

from typing import Any, Literal

from erasure.errors import InputError

Kind = Literal["decoder", "classifier", "encoder"]
_RECURRENT = ("mamba", "falcon_mamba", "rwkv", "recurrent_gemma", "xlstm")


def text_config(config: Any) -> Any:
    """Return the language model's configuration, which a multimodal model stores separately."""
    return getattr(config, "text_config", None) or config


def text_part(model: Any) -> Any:
    """Return the part of the model that holds the stack of text layers."""
    return getattr(model.base_model, "language_model", model.base_model)


def _model_classes(head: str) -> Any:
    """Return transformers' mapping from model type to class name for this kind of head."""
    from transformers.models.auto import modeling_auto

    return getattr(modeling_auto, f"MODEL_FOR_{head}_MAPPING_NAMES")


def _is_image_text_to_text(config: Any) -> bool:
    return text_config(config) is not config and config.model_type in _model_classes(
        "IMAGE_TEXT_TO_TEXT"
    )


def reads_one_way(config: Any) -> bool:
    """Return True if the model is causal, so that each token sees only the tokens before it.

    The model type alone does not decide this, because many families can be configured either way.
    """
    text_settings = text_config(config)
    if getattr(text_settings, "use_bidirectional_attention", None) in (True, "all"):
        return False
    if config.model_type in _model_classes("MASKED_LM"):
        return bool(getattr(config, "is_decoder", False))
    generates = config.model_type in _model_classes("CAUSAL_LM") or _is_image_text_to_text(config)
    # A text part that was saved alone, such as gemma4_text, may be listed only under its family.
    generates |= config.model_type.removesuffix("_text") in _model_classes("CAUSAL_LM")
    return generates and getattr(text_settings, "is_causal", True) is not False


def kind_of(architecture: str, config: Any) -> Kind:
    """Classify a model by its head. A model with no head that we can evaluate is an encoder."""
    if architecture.endswith("ForSequenceClassification"):
        return "classifier"
    generators = [
        _model_classes(head).get(config.model_type) for head in ("CAUSAL_LM", "IMAGE_TEXT_TO_TEXT")
    ]
    return "decoder" if architecture in generators and reads_one_way(config) else "encoder"


def loader_name(config: Any) -> str:
    """Return the name of the transformers class that loads the model with its head."""
    kind = kind_of((config.architectures or [""])[0], config)
    if kind == "decoder":
        return (
            "AutoModelForImageTextToText"
            if _is_image_text_to_text(config)
            else "AutoModelForCausalLM"
        )
    return "AutoModelForSequenceClassification" if kind == "classifier" else "AutoModel"


def is_one_stack(config: Any) -> bool:
    """Return True if the model reads text through a single stack of layers."""
    text_settings = text_config(config) if _is_image_text_to_text(config) else config
    reads_text = all(hasattr(text_settings, size) for size in ("vocab_size", "num_hidden_layers"))
    return reads_text and not (config.is_encoder_decoder or hasattr(config, "conv_dim"))


def check_supported(config: Any, name: str) -> None:
    if not is_one_stack(config):
        raise InputError(
            f"{name} is a {config.model_type} model, which is not supported. The model must "
            "read text through one stack of layers. "
            "Choose an encoder such as BERT, or a decoder such as GPT-2."
        )


def refuse_recurrent(config: Any, name: str) -> None:
    """Raise an error for a recurrent model, whose layers cannot be probed or edited reliably.

    Such a model caches a state in place of keys and values, so its cache does not show which token
    is the first of a text. Some of these models also number their layers from 1.
    """
    if text_config(config).model_type.startswith(_RECURRENT):
        raise InputError(
            f"{name} is a recurrent model ({config.model_type}), whose layers cannot be probed or "
            "edited reliably. Choose a transformer such as GPT-2, or use only its output."
        )


def ignored_token(model: Any) -> int | None:
    """Return the id of the padding token that a causal classifier skips, or else None.

    The head of such a classifier reads the last token that is not this one.
    """
    is_head = kind_of(type(model).__name__, model.config) == "classifier"
    padding = getattr(text_config(model.config), "pad_token_id", None)
    return padding if is_head and reads_one_way(model.config) else None
