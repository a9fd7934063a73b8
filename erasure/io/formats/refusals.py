"""Recognise files in unsupported formats, and tell the user how to convert each of them."""

import re

from erasure.errors import InputError
from erasure.io.source import Source

_UNPACK = "is packed in a way that cannot be read. Unpack it, or pack it as .gz, .xz or .zip."
_ONE_IMAGE = (
    "is a single image, but erasure needs many. Give a folder, a zip archive, or several files "
    "at once."
)
_CONVERT = "Convert it in Python:"
_TO_PARQUET = ".to_parquet('data.parquet')"
_TRUST = "which can run code and is never loaded. If you trust it, convert it in Python:"
# These messages are keyed by a file's first bytes. {name} stands for the file's quoted name.
_BY_START = {
    b"\x80\x02\x8a\x0al\xfc\x9cF\xf9 j\xa8P\x19": (
        f"is in torch's old pickle format, {_TRUST} torch.save(torch.load({{name}}), 'new.pt')"
    ),
    b"\xba\x16\x4f\x2f": (
        f"is a complete fastText model. Open its .vec file instead. Or {_CONVERT.lower()} "
        "gensim.models.fasttext.load_facebook_vectors({name}).save_word2vec_format('words.vec')"
    ),
    b"FEA1": f"is old Feather. {_CONVERT} pandas.read_feather({{name}}){_TO_PARQUET}",
    b"MATLAB 7.3": (
        "is MATLAB's version 7.3, which is HDF5. Convert it in MATLAB: s = load({name}); "
        "save('plain.mat', '-struct', 's', '-v7')"
    ),
    b"X\n\0\0\0": "is an R object. Convert it in R: write.csv(readRDS({name}), 'data.csv')",
    **dict.fromkeys(
        (b"RDX2\n", b"RDX3\n"),
        "is an R workspace. Convert it in R: write.csv(get(load({name})[1]), 'data.csv')",
    ),
    b"SQLite format 3": (
        f"is an SQLite database. {_CONVERT} pandas.read_sql('select * from TABLE', "
        f"sqlite3.connect({{name}})){_TO_PARQUET}"
    ),
    b"<stata_dta>": f"is a Stata file. {_CONVERT} pandas.read_stata({{name}}){_TO_PARQUET}",
    b"$FL2": f"is an SPSS file. {_CONVERT} pandas.read_spss({{name}}){_TO_PARQUET}",
    bytes(12) + b"\xc2\xea\x81\x60": (
        f"is a SAS file. {_CONVERT} pandas.read_sas({{name}}, encoding='infer'){_TO_PARQUET}"
    ),
    b"Obj\x01": f"is Avro. {_CONVERT} polars.read_avro({{name}}).write_parquet('data.parquet')",
    b"%%MatrixMarket": (
        f"is a Matrix Market file. {_CONVERT} "
        "np.save('plain.npy', scipy.sparse.coo_array(scipy.io.mmread({name})).toarray())"
    ),
    **dict.fromkeys(
        (b"IxF2", b"IxFI", b"IHNf", b"IwFl"),
        f"is a FAISS index. {_CONVERT} index = faiss.read_index({{name}}); "
        "np.save('plain.npy', index.reconstruct_n(0, index.ntotal))",
    ),
    b"\xd0\xcf\x11\xe0": "is an old or password-protected Excel file. Save it as plain .xlsx.",
    b"\xff\xd8\xff": _ONE_IMAGE,
    b"\x89PNG": _ONE_IMAGE,
    b"%PDF-": "is a PDF document. Save its table as CSV.",
    b"version https://git-lfs": "is only a Git LFS pointer. Fetch the file with `git lfs pull`.",
    b"7z\xbc\xaf": _UNPACK,
    b"\x28\xb5\x2f\xfd": _UNPACK,
}
_PICKLE = (
    f"is a pickle, {_TRUST} np.savez('plain.npz', vectors=pandas.read_pickle({{name}})) for an "
    "array, or pandas.read_pickle({name}).to_parquet('data.parquet') for a table."
)
_KALDI = "is {kind}. Convert it with Kaldi: copy-vector {specifier}:{{name}} ark,t:vectors.txt"
_BY_SUFFIX = {
    "arff": (
        f"is ARFF. {_CONVERT} pandas.DataFrame(scipy.io.arff.loadarff({{name}})[0]){_TO_PARQUET}"
    ),
    "orc": f"is ORC. {_CONVERT} pandas.read_orc({{name}}){_TO_PARQUET}",
    "fvecs": (
        f"is an fvecs file. {_CONVERT} a = np.fromfile({{name}}, 'int32'); "
        "np.save('plain.npy', a.reshape(-1, a[0] + 1)[:, 1:].view('float32'))"
    ),
    "scp": _KALDI.format(kind="an index of Kaldi archives", specifier="scp"),
}
_PICKLE_STARTS = tuple(bytes([0x80, protocol]) for protocol in range(2, 6))
_BINARY_SUFFIXES = (
    "npy",
    "npz",
    "parquet",
    "xlsx",
    "safetensors",
    "pt",
    "pth",
    "mat",
    "h5",
    "hdf5",
    "h5ad",
    "arrow",
    "feather",
)


def _problem(source: Source) -> str | None:
    """Return the rest of a sentence that says why the file cannot be read, or None.

    The text follows the file's name, and has {name} wherever the quoted name belongs.
    """
    head = source.head
    if not head:
        return "is empty. Save or copy it again."
    if source.suffix in _BY_SUFFIX:
        return _BY_SUFFIX[source.suffix]
    if re.match(rb"\S{1,200} \0B[FDC][VM]", head):
        return _KALDI.format(kind="a binary Kaldi archive", specifier="ark")
    for start, problem in _BY_START.items():
        if head.startswith(start):
            return problem
    if head.startswith(_PICKLE_STARTS) or source.suffix in ("pkl", "pickle", "joblib"):
        return _PICKLE
    if re.match(
        rb"(?:#.*\n)*+[-+\d.,]++(?: qid:\d+)?(?: \d++:[-+.\deE]++){2,}+ *+(?:#.*)?\r?\n", head
    ):
        return (
            f"is in LIBSVM's sparse format. {_CONVERT} X, y = sklearn.datasets.load_svmlight_file("
            "{name}); np.savez('plain.npz', vectors=X.toarray(), label=y)"
        )
    if head.lstrip()[:14].lower().startswith((b"<!doctype html", b"<html")):
        return "is a web page, perhaps from a download that failed. Fetch the data file again."
    if "content.xml" in source.zip_names:
        return "is an OpenDocument file. Save it as .xlsx or CSV."
    return None


def refuse_known(source: Source) -> None:
    """Raise an error that says what to do, if the file is in a known but unsupported format."""
    if problem := _problem(source):
        raise InputError(f"{source.name} {problem.format(name=repr(source.name))}")


def refuse_misnamed(source: Source) -> None:
    """Raise if the file has a binary format's suffix and binary contents.

    Call this only after every binary format has failed to recognise the file.
    """
    if source.suffix in _BINARY_SUFFIXES and b"\0" in source.head[8:] and source.head[0] < 0xFE:
        raise InputError(
            f"{source.name} is damaged or not a .{source.suffix} file. Save or copy it again."
        )
