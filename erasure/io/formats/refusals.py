"""Files that are recognised but not read, each with the way to convert it."""

from erasure.errors import InputError
from erasure.io.source import Source

_UNPACK = "is packed in a way that cannot be read. Unpack it, or pack it as .gz or .zip."
_ONE_IMAGE = "is a single image. Give many: a folder, a zip archive, or several files at once."
_CONVERT = "Convert it in Python:"
_TRUST = "which can run code and is never loaded. If you trust it, convert it in Python:"
# Patterns for a file's first bytes; {name} is its quoted name.
_BY_START = {
    b"\x80\x02\x8a\x0al\xfc\x9cF\xf9 j\xa8P\x19": (
        f"is in torch's old pickle format, {_TRUST} torch.save(torch.load({{name}}), 'new.pt')"
    ),
    b"\xba\x16\x4f\x2f": (
        f"is a whole fastText model. Open its .vec file instead. Or {_CONVERT.lower()} "
        "gensim.models.fasttext.load_facebook_vectors({name}).save_word2vec_format('words.vec')"
    ),
    b"\x89HDF": f"is HDF5. {_CONVERT} np.savez('plain.npz', **h5py.File({{name}}))",
    b"ARROW1": f"is Feather. {_CONVERT} pandas.read_feather({{name}}).to_parquet('data.parquet')",
    b"\xd0\xcf\x11\xe0": "is an old or password-protected Excel file. Save it as plain .xlsx.",
    b"\xff\xd8\xff": _ONE_IMAGE,
    b"\x89PNG": _ONE_IMAGE,
    b"%PDF-": "is a PDF document. Save its table as CSV.",
    b"version https://git-lfs": "is only a Git LFS pointer. Fetch the file with `git lfs pull`.",
    b"BZh91AY": _UNPACK,
    b"\xfd7zXZ": _UNPACK,
    b"7z\xbc\xaf": _UNPACK,
    b"\x28\xb5\x2f\xfd": _UNPACK,
}
_PICKLE = (
    f"is a pickle, {_TRUST} np.savez('plain.npz', vectors=pandas.read_pickle({{name}})) for an "
    "array, or pandas.read_pickle({name}).to_parquet('data.parquet') for a table."
)
_PICKLE_STARTS = tuple(bytes([0x80, protocol]) for protocol in range(2, 6))
_BINARY_SUFFIXES = ("npy", "npz", "parquet", "xlsx", "safetensors", "pt", "pth")


def _problem(source: Source) -> str | None:
    head = source.head
    if not head:
        return "is empty. Save or copy it again."
    for start, problem in _BY_START.items():
        if head.startswith(start):
            return problem
    if head.startswith(_PICKLE_STARTS) or source.suffix in ("pkl", "pickle", "joblib"):
        return _PICKLE
    if head[257:262] == b"ustar" and b"\0" in head[:100]:
        return _UNPACK
    if head.lstrip()[:14].lower().startswith((b"<!doctype html", b"<html")):
        return "is a web page, perhaps from a download that failed. Fetch the data file again."
    if "content.xml" in source.zip_names:
        return "is an OpenDocument file. Save it as .xlsx or CSV."
    return None


def refuse_known(source: Source) -> None:
    if problem := _problem(source):
        raise InputError(f"{source.name} {problem.format(name=repr(source.name))}")


def refuse_misnamed(source: Source) -> None:
    """For a file that no binary format recognised."""
    if source.suffix in _BINARY_SUFFIXES and b"\0" in source.head[8:] and source.head[0] < 0xFE:
        raise InputError(
            f"{source.name} is damaged or not a .{source.suffix} file. Save or copy it again."
        )
