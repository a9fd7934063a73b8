"""Replies and exports of embedding services and vector stores."""

import base64
import json

import numpy as np
import pytest

from erasure import InputError, load

N = 12
X = np.random.default_rng(0).normal(size=(N, 16)).astype(np.float32)
ROWS = list(enumerate(X.tolist()))
MIXED = [ROWS[i] for i in np.random.default_rng(1).permutation(N)]
USAGE = {"prompt_tokens": 8, "total_tokens": 9}


def packed(vector, kind="<f4"):
    return base64.b64encode(np.array(vector, kind).tobytes()).decode()


def reply(rows, form=list):
    items = [{"object": "embedding", "index": i, "embedding": form(v)} for i, v in rows]
    return {"object": "list", "data": items, "model": "m", "usage": USAGE}


def batch_line(i, vector, form=list):
    response = {"status_code": 200, "body": reply([(0, vector)], form)}
    return {"id": f"batch_{i * 7}", "custom_id": f"r{i}", "response": response, "error": None}


def lines(rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


def tag(i):
    return {"side": "ab"[i % 2]}


LAYOUTS = {
    "a reply out of order": reply(MIXED),
    "base64": reply(MIXED, packed),
    "base64 of float64": reply(ROWS, lambda vector: packed(vector, "<f8")),
    "several replies": [reply(ROWS[:5]), reply([(i - 5, v) for i, v in ROWS[:4:-1]])],
    "Cohere": {"id": "x", "embeddings": {"float": X.tolist()}, "meta": {"billed": USAGE}},
    "Gemini": {"embeddings": [{"values": v} for _, v in ROWS]},
    "Vertex": {"predictions": [{"embeddings": {"stats": USAGE, "values": v}} for _, v in ROWS]},
    "Ollama": {"model": "m", "embeddings": X.tolist(), "total_duration": 1, "load_duration": 2},
}
WITH_METADATA = {
    "Chroma": {
        "ids": [f"r{i}" for i in range(N)],
        "embeddings": X.tolist(),
        "metadatas": [tag(i) for i in range(N)],
        "uris": None,
        "included": ["embeddings", "metadatas"],
    },
    "Pinecone": {
        "vectors": {f"r{i}": {"id": f"r{i}", "values": v, "metadata": tag(i)} for i, v in ROWS},
        "namespace": "",
        "usage": {"readUnits": 1},
    },
    "Qdrant": {
        "result": {"points": [{"id": i, "payload": tag(i), "vector": v} for i, v in ROWS]},
        "status": "ok",
        "time": 0.01,
    },
    "Elasticsearch": {
        "took": 3,
        "hits": {"hits": [{"_id": f"r{i}", "_source": {"v": v, **tag(i)}} for i, v in ROWS]},
    },
    "Weaviate": {
        "data": {"Get": {"Doc": [{"_additional": {"vector": v}, **tag(i)} for i, v in ROWS]}}
    },
    "LlamaIndex": {
        "embedding_dict": {f"r{i}": v for i, v in ROWS},
        "metadata_dict": {f"r{i}": tag(i) for i, _ in MIXED},
    },
}


@pytest.mark.parametrize("name", LAYOUTS | WITH_METADATA)
def test_the_vectors_are_found_in_their_order_with_their_labels(file, name):
    data = load(file(json.dumps((LAYOUTS | WITH_METADATA)[name]), "d.json"))
    np.testing.assert_array_equal(data.vectors, X)
    if name in WITH_METADATA:
        (side,) = (column for column in data.columns if column.endswith("side"))
        assert data.columns[side].tolist() == ["a", "b"] * (N // 2)


@pytest.mark.parametrize("form", [list, packed, lambda vector: list(map(str, vector))])
def test_a_batch_joins_on_its_request_ids_and_skips_failures(file, form):
    failed = {"id": "batch_x", "custom_id": "r99", "response": None, "error": {"code": "busy"}}
    path = file(lines([failed, *(batch_line(i, v, form) for i, v in MIXED)]), "d.jsonl")
    labels = file("custom_id,number\n" + "".join(f"r{i},{i}\n" for i in [*range(N), 99]), "l.csv")
    data = load(path, labels)
    np.testing.assert_array_equal(data.vectors, X[data.columns["number"]])
    assert len(data.vectors) == N
    assert any("Skipped 1" in note for note in data.notes)


def test_a_batch_in_any_order_is_not_joined_by_order(file):
    path = file(lines(batch_line(i, v) for i, v in MIXED), "d.jsonl")
    with pytest.raises(InputError, match="unclear which rows"):
        load(path, file("label\n" + "a\nb\n" * (N // 2), "l.csv"))


def test_packed_numbers_of_another_kind_are_not_taken_for_text(file):
    whole = [(i, np.round(40 * np.array(v * 4))) for i, v in ROWS]
    with pytest.raises(InputError, match=r"packed vectors.*frombuffer"):
        load(file(json.dumps(reply(whole, lambda vector: packed(vector, "i1"))), "d.json"))
