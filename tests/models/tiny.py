"""Small random transformers, with a tokenizer of whole words."""

import copy
import json
from pathlib import Path

import numpy as np
import pandas as pd
import torch
import transformers as hf
from tokenizers import Tokenizer, models, pre_tokenizers, processors

FILLERS = [first + rest for first in "bdfhlm" for rest in ("and", "est", "ill", "ock", "ump")]
WORDS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "he", "she", "<b>*x*</b>", *FILLERS]
_SIZES = {"hidden_size": 16, "num_hidden_layers": 3, "num_attention_heads": 2}
_WIDER = {**_SIZES, "intermediate_size": 32}
_GROUPED = {**_WIDER, "num_key_value_heads": 1}
_LABELS = {"id2label": {0: "WOMAN", 1: "MAN"}}  # not in alphabetical order
_GEMMA = {**_GROUPED, "head_dim": 8}
_EYES = {
    **_WIDER,
    "image_size": 8,
    "patch_size": 4,
    "head_dim": 8,
}  # with as many layers as the text
_SHARING = {
    "num_kv_shared_layers": 1,
    "layer_types": ["full_attention", "sliding_attention", "full_attention"],
    "global_head_dim": 8,
    "vocab_size_per_layer_input": len(WORDS),
    "hidden_size_per_layer_input": 4,
}
_QWEN = {
    "layer_types": ["linear_attention", "full_attention", "linear_attention"],
    **dict.fromkeys(["linear_key_head_dim", "linear_value_head_dim"], 4),
    **dict.fromkeys(["linear_num_key_heads", "linear_num_value_heads"], 2),
}
_QWENS_EYES = {
    "depth": 3,
    "hidden_size": 16,
    "num_heads": 2,
    "intermediate_size": 8,
    "out_hidden_size": 16,
}
KINDS = {
    "gpt2": (hf.GPT2LMHeadModel, _SIZES),
    "llama": (hf.LlamaForCausalLM, _GROUPED),
    "opt": (hf.OPTForCausalLM, {**_SIZES, "ffn_dim": 32, "word_embed_proj_dim": 16}),
    # Its blocks take turns between two kinds of mask.
    "gemma": (hf.Gemma2ForCausalLM, {**_GROUPED, "head_dim": 8, "sliding_window": 3}),
    "bert": (hf.BertModel, _WIDER),
    "mpnet": (hf.MPNetModel, _WIDER),
    "albert": (hf.AlbertModel, {**_WIDER, "embedding_size": 8}),
    "distilbert": (hf.DistilBertModel, {**_SIZES, "hidden_dim": 32}),
    "xlm-r": (hf.XLMRobertaModel, _WIDER),
    "gemma3-both-ways": (hf.Gemma3TextModel, {**_GEMMA, "use_bidirectional_attention": True}),
    "gemma3": (hf.Gemma3ForConditionalGeneration, {"text_config": _GEMMA, "vision_config": _EYES}),
    "gemma4": (hf.Gemma4ForConditionalGeneration, {"text_config": _GEMMA | _SHARING}),
    "mistral3": (
        hf.Mistral3ForConditionalGeneration,
        {"text_config": _GEMMA, "vision_config": _EYES},
    ),
    "qwen3.5": (
        hf.Qwen3_5ForConditionalGeneration,
        {"text_config": _GEMMA | _QWEN, "vision_config": _QWENS_EYES},
    ),
    "modernbert": (hf.ModernBertModel, _WIDER | {"cls_token_id": 2, "sep_token_id": 3}),
    "mamba": (hf.MambaForCausalLM, {**_SIZES, "state_size": 4}),
    "rwkv": (hf.RwkvForCausalLM, {**_SIZES, "context_length": 48}),
    "recurrent-gemma": (hf.RecurrentGemmaForCausalLM, {**_GROUPED, "lru_width": 16}),
    "bert-head": (hf.BertForSequenceClassification, _WIDER | _LABELS),
    "gpt2-head": (hf.GPT2ForSequenceClassification, _SIZES | _LABELS),
    "bert-number": (hf.BertForSequenceClassification, {**_WIDER, "num_labels": 1}),
}


def tiny(kind, seed=0, **changes):
    build, sizes = KINDS[kind]
    shared = {"vocab_size": len(WORDS), "max_position_embeddings": 48, "initializer_range": 0.2}
    shared |= {"pad_token_id": 0, "bos_token_id": 2, "eos_token_id": 3}
    torch.manual_seed(seed)
    settings = shared | sizes | changes
    if "text_config" in sizes:
        settings = copy.deepcopy(sizes | {"text_config": shared | sizes["text_config"] | changes})
    model = build(build.config_class(**settings)).eval()
    words = Tokenizer(models.WordLevel({w: n for n, w in enumerate(WORDS)}, "[UNK]"))
    words.pre_tokenizer, special = pre_tokenizers.WhitespaceSplit(), {"pad_token": "[PAD]"}
    if "bert" in kind or kind == "mpnet":
        words.post_processor = processors.BertProcessing(("[SEP]", 3), ("[CLS]", 2))
        special["cls_token"] = "[CLS]"
    tokenizer = hf.PreTrainedTokenizerFast(tokenizer_object=words, model_max_length=40, **special)
    if kind == "qwen3.5":  # AutoTokenizer insists on its own class
        letters = {letter: code for code, letter in enumerate("_?[]Ġabcdefhiklmnopstu")}
        ends = dict.fromkeys(["pad_token", "eos_token", "unk_token"], "_")
        tokenizer = hf.Qwen3_5Tokenizer(vocab=letters, merges=[], model_max_length=48, **ends)
    return model, tokenizer


def saved(kind, folder, **changes):
    for part in tiny(kind, **changes):
        part.save_pretrained(folder)
    return folder


def saved_with_end_token(kind, folder, is_in_tokenizer_json):
    """Save an encoder whose configuration asks for an end token, as Gemma's and e5-mistral's do."""
    model = tiny(kind)[0].base_model
    letters = ["<pad>", "<unk>", "<s>", "</s>", *"▁abcdefhiklmnopstu"]
    marks = dict(zip(["pad_token", "unk_token", "bos_token", "eos_token"], letters, strict=False))
    tokenizer = hf.LlamaTokenizer(
        vocab={letter: code for code, letter in enumerate(letters)},
        merges=[],
        add_bos_token=True,
        add_eos_token=is_in_tokenizer_json,
        model_max_length=48,
        **marks,
    )
    for part in (model, tokenizer):
        part.save_pretrained(folder)
    path = Path(folder, "tokenizer_config.json")
    ends = {"add_bos_token": True, "add_eos_token": True}
    path.write_text(json.dumps(json.loads(path.read_text()) | ends))
    return model, tokenizer


def table(rows=60, seed=0):
    """The second word gives the gender."""
    rng = np.random.default_rng(seed)
    texts = [list(rng.choice(FILLERS, rng.integers(3, 8))) for _ in range(rows)]
    for row, words in enumerate(texts):
        words.insert(1, ("he", "she")[row % 2])
    return pd.DataFrame({"text": map(" ".join, texts), "gender": ["man", "woman"] * (rows // 2)})
