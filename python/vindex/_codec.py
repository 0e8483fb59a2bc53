"""Values as JSON, and a callable's objects as bytes and back. Nothing here can run code from an index."""

import ast
import json
import os
from pathlib import Path
from typing import Any

import numpy as np


def encode(value: Any) -> bytes:
    """A tag and the content, from which `decode` gives an equal value of the same types."""
    if (
        isinstance(value, np.ndarray | np.generic)
        and value.dtype.kind in "biufcSUmM"
        and not np.ma.isMaskedArray(value)
    ):
        array = np.asarray(value)
        header = json.dumps([array.dtype.str, array.shape]).encode()
        return (b"A" if isinstance(value, np.ndarray) else b"N") + header + b"\n" + array.tobytes()
    if isinstance(value, bytes):
        return b"B" + value
    if isinstance(value, str):
        return b"S" + value.encode("utf-8", "surrogatepass")
    if _consists_of(value, list, keys=str):
        return b"J" + json.dumps(value).encode()
    if _consists_of(value, list, tuple, set, keys=object):
        literal = b"L" + ascii(value).encode()
        try:
            decode(literal)
        except ValueError:
            pass  # NaN and NumPy's numbers have no literal.
        else:
            return literal
    raise TypeError(
        f"vindex stores NumPy arrays, str, bytes, paths and JSON values, and not this {type(value).__name__}; "
        "pass encoder= and decoder= to turn it into one of those and back"
    )


def decode(data: bytes) -> Any:
    """The value that `encode` was given. Arrays are fresh and writable."""
    tag, content = data[:1], data[1:]
    if tag == b"S":
        return content.decode("utf-8", "surrogatepass")
    if tag in (b"A", b"N"):
        header, _, cells = content.partition(b"\n")
        dtype, shape = json.loads(header)
        array = np.frombuffer(bytearray(cells), dtype).reshape(shape)
        return array if tag == b"A" else array[()]
    if tag == b"J":
        return json.loads(content)
    if tag == b"L":
        return ast.literal_eval(content.decode())
    if tag == b"B":
        return content
    if tag == b"R":
        return of_record(json.loads(content))
    raise ValueError("this index's objects were not stored by the Python package")


def of_record(fields: dict[str, Any]) -> Any:
    """What was read from a file: a path, a text or an array, or where there is more to it, all fields."""
    fields.pop("id", None)
    if isinstance(fields.get("path"), str):
        fields["path"] = Path(fields["path"])
    match list(fields.items()):
        case [("path" | "text", value)]:
            return value
        case [("vector" | "series" | "contour", values)]:
            return np.array(values, float)
    return fields


def to_json(value: Any) -> str:
    """JSON, with NumPy's arrays and numbers as lists and numbers."""

    def plain(item: Any) -> Any:
        if isinstance(item, np.ndarray | np.generic):
            return item.tolist()
        if isinstance(item, os.PathLike):
            return os.fspath(item)
        raise TypeError(f"a {type(item).__name__} is no JSON value")

    return json.dumps(value, default=plain, allow_nan=False)


def _consists_of(value: Any, *containers: type, keys: type) -> bool:
    if type(value) is dict:
        parts = [*value, *value.values()]
        return all(isinstance(key, keys) for key in value) and all(
            _consists_of(p, *containers, keys=keys) for p in parts
        )
    if type(value) in containers:
        return all(_consists_of(item, *containers, keys=keys) for item in value)
    return value is None or type(value) in (bool, int, str) or isinstance(value, float)
