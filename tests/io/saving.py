"""Files in memory, as other programs write them."""

import io
import zipfile

import pyarrow as pa


def saved(save, *arrays, **named):
    buffer = io.BytesIO()
    save(buffer, *arrays, **named)
    return buffer.getvalue()


def torch_saved(value, **options):
    import torch

    return saved(lambda file: torch.save(value, file, **options))


def zipped(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, contents in members.items():
            archive.writestr(name, contents)
    return buffer.getvalue()


def cells(column):
    """A column as a list, with None where it is missing."""
    return column.astype(object).where(column.notna(), None).tolist()


def arrow_stream(table, **options):
    def write(file):
        with pa.ipc.new_stream(file, table.schema, options=pa.ipc.IpcWriteOptions(**options)) as to:
            to.write_table(table)

    return saved(write)
