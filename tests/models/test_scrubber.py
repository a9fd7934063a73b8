import copy
import pickle
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pytest
import torch
import transformers as hf
from concept_erasure import LeaceEraser

from erasure import INLP, LEACE, Eraser, InputError, MeanProjection, Scrubber, Transport
from erasure.models import fitting as relay
from erasure.models.file import encode as encode_scrubber
from erasure.utils import limits
from tests.models.tiny import table, tiny

TEXTS, Y = table().to_numpy().T
EDITED = {"gpt2": slice(1, None), "bert": slice(None)}
EDITED |= dict.fromkeys(["llama", "opt", "gemma"], EDITED["gpt2"]) | {"mpnet": EDITED["bert"]}
EDITED |= dict.fromkeys(["gemma3", "gemma4", "mistral3", "qwen3.5"], EDITED["gpt2"])
EDITED |= {"gemma3-both-ways": EDITED["bert"]}
EDITED |= {"bert-head": slice(1), "gpt2-head": slice(-1, None)}


@cache
def fitted(kind):
    model, tokenizer = tiny(kind)
    return model, tokenizer, Scrubber.fit(model, tokenizer, TEXTS, Y)


def first(output):
    return output[0] if isinstance(output, tuple) else output


def slowly(model, tokenizer, names, edited, hooks):
    """The whole model for each module and each text, with the authors' own LEACE."""
    for name in names:
        module, seen = model.get_submodule(name), []
        with module.register_forward_hook(
            lambda m, a, out, s=seen: s.append(first(out)[0, edited])
        ):
            for text in TEXTS:
                model(**tokenizer(text, return_tensors="pt"))
        labels = torch.tensor(np.repeat(Y == "man", list(map(len, seen)))).float()
        options = {"shrinkage": False, "constrain_cov_trace": False, "svd_tol": 1e-7}
        eraser = LeaceEraser.fit(torch.cat(seen), labels, **options)

        def edit(module, args, output, eraser=eraser):
            first(output)[:, edited] = eraser(first(output)[:, edited])

        hooks.enter_context(module.register_forward_hook(edit))


def outputs(model, tokenizer, texts=TEXTS[:6]):
    with torch.no_grad():
        return [model(**tokenizer(text, return_tensors="pt"))[0][0] for text in texts]


def hook_count(model):
    return sum(len(m._forward_hooks) + len(m._forward_pre_hooks) for m in model.modules())


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kind", "layers"),
    [
        *((kind, None) for kind in EDITED),
        ("gpt2", [3, "transformer.h.1.mlp", 0, "h.1.attn"]),
        ("bert", [-1, 0, "encoder.layer.0.attention"]),
        ("llama", [0, 2, "model.norm"]),
    ],
)
def test_it_matches_running_the_whole_model_for_each_module(kind, layers):
    model, tokenizer = tiny(kind)
    scrubber = Scrubber.fit(model, tokenizer, TEXTS, Y, layers, LEACE(shrinkage=0))
    assert len(scrubber.erasers) == len(layers or "123")
    new = table(6, seed=1)["text"]
    with scrubber.applied(model):
        ours = outputs(model, tokenizer, new)
    with ExitStack() as hooks, torch.no_grad():
        slowly(model.double(), tokenizer, scrubber.erasers, EDITED[kind], hooks)
        expected = outputs(model, tokenizer, new)
    torch.testing.assert_close(ours, expected, atol=1e-4, rtol=0, check_dtype=False)
    assert (torch.cat(ours) - torch.cat(outputs(model, tokenizer, new))).abs().max() > 0.02


@pytest.mark.parametrize("kind", ["gpt2", "bert", "llama"])
@pytest.mark.parametrize("layer", [0, 1, 2, 3])
def test_a_layers_number_is_its_place_in_the_hidden_states(kind, layer):
    model, tokenizer = tiny(kind)
    inputs = tokenizer(TEXTS[0], return_tensors="pt")
    before = model(**inputs, output_hidden_states=True).hidden_states
    scrubber = Scrubber.fit(model, tokenizer, TEXTS, Y, [layer])
    with scrubber.applied(model):
        after = model(**inputs, output_hidden_states=True).hidden_states
    assert [torch.equal(*pair) for pair in zip(before, after, strict=True)].index(False) == layer
    (eraser,) = scrubber.erasers.values()
    torch.testing.assert_close(after[layer][:, 1:], eraser(before[layer][:, 1:]))


@pytest.mark.parametrize("side", ["left", "right"])
@pytest.mark.parametrize(
    "kind", ["gpt2", "llama", "gemma3", "gemma4", "bert", "bert-head", "gpt2-head"]
)
def test_padding_changes_nothing(kind, side):
    model, tokenizer, scrubber = fitted(kind)
    batch = tokenizer(list(TEXTS[:6]), padding=True, padding_side=side, return_tensors="pt")
    mask = batch["attention_mask"]
    batch["position_ids"] = (mask.cumsum(1) - 1).clamp(min=0)
    with scrubber.applied(model), torch.no_grad():
        alone = [
            model.base_model(ids[own.bool()][None])[0][0]
            for ids, own in zip(batch["input_ids"], mask, strict=True)
        ]
        together = model.base_model(**batch)[0]
    torch.testing.assert_close(together[mask.bool()], torch.cat(alone), atol=1e-4, rtol=0)


@pytest.mark.parametrize("cache_kind", [None, "static"])
@pytest.mark.parametrize("kind", ["gpt2", "llama", "opt"])
def test_generating_with_a_cache_and_left_padding_matches_whole_runs(kind, cache_kind):
    model, tokenizer, scrubber = fitted(kind)
    prompts = ["best", "bill she bock bump", "dand he"]
    batch = tokenizer(prompts, padding=True, padding_side="left", return_tensors="pt")
    options = {"output_logits": True, "return_dict_in_generate": True, "eos_token_id": None}
    with scrubber.applied(model), torch.no_grad():
        made = model.generate(**batch, max_new_tokens=4, cache_implementation=cache_kind, **options)
        for row, mask in enumerate(batch["attention_mask"]):
            whole = model(made.sequences[row, (mask == 0).sum() : -1][None]).logits[0, -4:]
            torch.testing.assert_close(torch.stack(made.logits)[:, row], whole, atol=1e-4, rtol=0)


@pytest.mark.parametrize("side", ["left", "right"])
def test_a_decoders_head_reads_the_edited_token_when_padding_ends_the_texts(side):
    model, tokenizer, plain = fitted("gpt2-head")
    ended = [f"{text} [PAD]" for text in TEXTS]
    batch = tokenizer(ended[:6], padding=True, padding_side=side, return_tensors="pt")
    batch["position_ids"] = (batch["attention_mask"].cumsum(1) - 1).clamp(min=0)
    with plain.applied(model):
        right = torch.stack(outputs(model, tokenizer))
    with Scrubber.fit(model, tokenizer, ended, Y).applied(model), torch.no_grad():
        torch.testing.assert_close(model(**batch).logits, right, atol=1e-4, rtol=0)
    assert (right - torch.stack(outputs(model, tokenizer))).abs().max() > 0.02


def test_other_weights_under_the_same_name_are_refused():
    model, tokenizer = tiny("llama")
    model.name_or_path = "mine"
    scrubber = Scrubber.fit(model, tokenizer, TEXTS, Y, [1])
    older = replace(scrubber, _model=replace(scrubber._model, weights="", precision=""))
    halved, widened, nudged, trained = (copy.deepcopy(model) for _ in range(4))
    widened.resize_token_embeddings(64, mean_resizing=False)
    nudged.model.layers[2].mlp.up_proj.weight.data[0, 9] += 1e-4
    trained.model.layers[0].self_attn.q_proj.weight.data += 1e-4
    for own in (scrubber, older):
        for same in (halved.bfloat16(), widened):
            with own.applied(same):
                assert hook_count(same) == 2
    for own, other in ((scrubber, nudged), (scrubber, trained), (older, trained)):
        with pytest.raises(InputError, match="other weights"), own.applied(other):
            pass


def test_a_cache_without_a_mask_still_tells_the_first_token():
    model, tokenizer, scrubber = fitted("gpt2")
    ids, cache, steps = tokenizer(TEXTS[0], return_tensors="pt")["input_ids"], None, []
    with scrubber.applied(model), torch.no_grad():
        for column in ids.T:
            output = model(column[None], cache=cache, use_cache=True)
            cache = output.cache
            steps.append(output.logits)
        torch.testing.assert_close(torch.cat(steps, 1), model(ids).logits, atol=1e-4, rtol=0)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
@pytest.mark.parametrize("kind", ["gpt2", "llama", "bert"])
def test_half_precision_fits_and_applies(kind, dtype):
    model, tokenizer, scrubber = fitted(kind)
    half = copy.deepcopy(model).to(dtype)
    with scrubber.applied(model):
        expected = torch.cat(outputs(model, tokenizer))
    edit = (expected - torch.cat(outputs(model, tokenizer))).norm()
    for own in (scrubber, Scrubber.fit(half, tokenizer, TEXTS, Y)):
        with own.applied(half):
            found = torch.cat(outputs(half, tokenizer))
        assert (found.dtype, (found - expected).norm() < 0.15 * edit) == (dtype, True)


def test_hooks_leave_after_an_error_and_fitting_leaves_the_model_as_it_was():
    model, tokenizer = tiny("gpt2")
    scrubber = Scrubber.fit(model.train(), tokenizer, TEXTS, Y)
    assert (model.training, hook_count(model), model.config.use_cache) == (True, 0, True)
    for ours, theirs in zip(
        *(s.erasers.values() for s in (scrubber, fitted("gpt2")[2])), strict=True
    ):
        np.testing.assert_allclose(ours.matrix, theirs.matrix)  # so dropout was off
    with pytest.raises(IndexError), scrubber.applied(model):
        model(torch.tensor([[10**6]]))
    assert hook_count(model) == 0


def test_it_holds_in_other_threads_and_passes_gradients():
    model, tokenizer, scrubber = fitted("gpt2")
    with scrubber.applied(model), ThreadPoolExecutor(3) as pool:
        elsewhere = list(pool.map(lambda text: outputs(model, tokenizer, [text])[0], TEXTS[:6]))
        torch.testing.assert_close(elsewhere, outputs(model, tokenizer))
        loss = model(torch.tensor([[8, 4, 9]])).logits.square().sum()
    assert torch.autograd.grad(loss, model.transformer.h[0].mlp.c_fc.weight)[0].any()


def test_each_block_runs_once_for_each_batch(monkeypatch):
    model, tokenizer = tiny("llama")
    tokens, forward = [], type(model.model.layers[0].mlp).forward
    monkeypatch.setattr(
        type(model.model.layers[0].mlp),
        "forward",
        lambda self, x: tokens.append(x[..., 0].numel()) or forward(self, x),
    )
    Scrubber.fit(model, tokenizer, TEXTS, Y)
    traced = 3
    assert sum(tokens) == 3 * (sum(len(text.split()) for text in TEXTS) + traced)


def test_several_concepts_missing_labels_and_other_methods():
    model, tokenizer = tiny("bert")
    labels = table().assign(length=lambda t: t["text"].str.len() / 7).drop(columns="text")
    labels.loc[:9, "gender"] = None
    some, same = (
        Scrubber.fit(model, tokenizer, TEXTS[at:], labels[at:], [2], MeanProjection())
        for at in (0, 10)
    )
    (one,), (other,) = some.erasers.values(), same.erasers.values()
    assert one.rank == 2
    np.testing.assert_allclose(one.matrix, other.matrix, atol=1e-4)
    (eraser,) = Scrubber.fit(model, tokenizer, TEXTS, Y, 1, INLP(3)).erasers.values()
    assert (eraser.rank, eraser.metadata["method"]) == (3, "inlp")


def test_the_control_has_the_same_places_and_ranks_and_follows_its_seed():
    scrubber = fitted("gpt2")[2]
    control, again, other = (scrubber.control(seed).erasers for seed in (0, 0, 1))
    for name, eraser in scrubber.erasers.items():
        assert np.linalg.matrix_rank(control[name].matrix) == 16 - eraser.rank
        assert np.array_equal(control[name].left, again[name].left)
        assert not np.allclose(control[name].left, other[name].left)


def test_a_saved_or_pickled_scrubber_gives_the_same(tmp_path):
    model, tokenizer, scrubber = fitted("bert-head")
    scrubber.save(tmp_path / "s")
    with scrubber.applied(model):
        expected = outputs(model, tokenizer)
    for again in (Scrubber.load(tmp_path / "s"), pickle.loads(pickle.dumps(scrubber))):
        assert list(again.erasers) == [f"bert.encoder.layer.{n}" for n in range(3)]
        with again.applied(model):
            torch.testing.assert_close(outputs(model, tokenizer), expected, atol=0, rtol=0)


def test_a_file_of_format_1_still_opens():
    old = Scrubber.load(Path(__file__).parents[1] / "files" / "scrubber-1.safetensors")
    assert (list(old.erasers), old.positions) == (["h.1", "h.0.mlp"], "after-first")
    assert [eraser([3.0, 7.0]).tolist() for eraser in old.erasers.values()] == [[1, 7], [3, 2]]
    assert repr(old).startswith("Scrubber(model='some/model'")


def test_the_wrong_file_is_refused(tmp_path, file):
    scrubber = fitted("gpt2")[2]
    scrubber.save(tmp_path / "s")
    next(iter(scrubber.erasers.values())).save(tmp_path / "e")
    whole = (tmp_path / "s").read_bytes()
    with pytest.raises(InputError, match=r"is a scrubber.*Scrubber\.load"):
        Eraser.load(tmp_path / "s")
    for contents, message in (
        ((tmp_path / "e").read_bytes(), "is a single eraser"),
        (whole[:-9], "damaged"),
        (whole[:-1] + bytes([whole[-1] ^ 1]), "checksum"),
        (whole.replace(b"after-first", b"after-fir5t"), "checksum"),
        (whole.replace(b'"format_version":"1"', b'"format_version":"7"'), "Upgrade"),
        (b"", "damaged"),
    ):
        with pytest.raises(InputError, match=message):
            Scrubber.load(file(contents))


def test_another_model_is_refused_by_name_and_width_but_a_copy_is_not(tmp_path):
    tokenizer = tiny("gpt2")[1]
    for name, changes in {"a": {}, "copy": {}, "b": {"seed": 1}, "c": {"hidden_size": 32}}.items():
        tiny("gpt2", **changes)[0].save_pretrained(tmp_path / name)
    a, b, c = (hf.AutoModelForCausalLM.from_pretrained(tmp_path / name) for name in "abc")
    scrubber = Scrubber.fit(a, tokenizer, TEXTS, Y)
    for other, message in ((b, "/a, of width 16, and not for .*/b,"), (c, "/c, of width 32")):
        with pytest.raises(InputError, match=message), scrubber.applied(other):
            pass
    with pytest.raises(InputError, match="another model"), fitted("gpt2")[2].applied(b):
        pass
    headless = hf.AutoModel.from_pretrained(tmp_path / "copy")
    with scrubber.applied(a), scrubber.applied(headless):
        torch.testing.assert_close(outputs(headless, tokenizer), outputs(a.transformer, tokenizer))


def test_without_blocks_it_asks_for_module_names_and_takes_them():
    model, tokenizer = tiny("albert")
    with pytest.raises(InputError, match=r"Cannot find the blocks.*'encoder.embedding_hidden"):
        Scrubber.fit(model, tokenizer, TEXTS, Y)
    with pytest.raises(InputError, match="once in each run"):
        Scrubber.fit(model, tokenizer, TEXTS, Y, ["encoder.albert_layer_groups.0"])
    scrubber = Scrubber.fit(model, tokenizer, TEXTS, Y, ["encoder.embedding_hidden_mapping_in"])
    before = outputs(model, tokenizer)
    with scrubber.applied(model):
        assert not torch.allclose(outputs(model, tokenizer)[0], before[0], atol=1e-3)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"layers": [4]}, "no layer 4. Choose from 0 to 3"),
        ({"layers": []}, "No layer is chosen"),
        ({"layers": ["nowhere"]}, "no module 'nowhere'"),
        ({"layers": ["transformer"]}, "one state for each token"),
        ({"y": Y[1:]}, "60 .* but 59 labels"),
        ({"texts": "one text"}, "a list of texts"),
        ({"texts": [None, *TEXTS[1:]]}, "Text 0 is 'None'"),
        ({"texts": ["", *TEXTS[1:]]}, "nothing that the model can read"),
        ({"texts": ["he", "she"] * 30}, "first token is never edited"),
        ({"method": "leace"}, "is not a method"),
        ({"method": LEACE}, "is not a method"),
        ({"method": Transport()}, "does not give a projection"),
        ({"model": torch.nn.Linear(2, 2)}, "not a transformers model"),
        ({"model": hf.T5Model(hf.T5Config(vocab_size=9, d_model=8, num_layers=1))}, "one stack"),
    ],
)
def test_bad_input_names_its_cause(changes, message):
    model, tokenizer = tiny("gpt2")
    with pytest.raises(InputError, match=message):
        Scrubber.fit(**{"model": model, "tokenizer": tokenizer, "texts": TEXTS, "y": Y} | changes)


def test_too_many_tokens_are_refused_before_the_model_runs(monkeypatch):
    monkeypatch.setattr(limits, "MAX_TOKENS", 100)
    monkeypatch.setattr(relay, "twin", None)
    with pytest.raises(InputError, match=r"tokens; the limit is 100\. Take a random sample"):
        Scrubber.fit(*tiny("gpt2"), TEXTS, Y)


@pytest.mark.parametrize("kind", ["mamba", "rwkv", "recurrent-gemma"])
def test_a_recurrent_model_is_refused(kind):
    with pytest.raises(InputError, match="is a recurrent model"):
        Scrubber.fit(*tiny(kind), TEXTS, Y)


def test_a_model_whose_tensors_have_swapped_places_is_refused():
    model, tokenizer = tiny("gpt2")
    first, second = (block.ln_1 for block in model.transformer.h[:2])
    first.bias.data += 1
    scrubber = Scrubber.fit(model, tokenizer, TEXTS, Y)
    first.bias, second.bias = second.bias, first.bias
    with pytest.raises(InputError, match="other weights"), scrubber.applied(model):
        pass


@pytest.mark.parametrize("half", [torch.bfloat16, torch.float16])
def test_an_eraser_is_not_rounded_with_its_model(half):
    X = np.random.default_rng(0).normal(size=(200, 16))
    eraser = LEACE().fit(X, X[:, 0] > 0).eraser_
    module = torch.nn.Sequential(eraser.as_module()).to(half)
    np.testing.assert_allclose(module(torch.tensor(X)), eraser(X), atol=1e-5)
    assert module(torch.tensor(X).to(half)).dtype == half


def test_a_file_that_does_not_name_its_model_is_called_damaged(tmp_path):
    path = tmp_path / "scrubber.safetensors"
    path.write_bytes(encode_scrubber({}, None, {"positions": "all"}))
    with pytest.raises(InputError, match="it lacks 'model'"):
        Scrubber.load(path)
