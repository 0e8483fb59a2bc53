"""What the user gives as a measure, and how objects are handed to it."""

import functools
import hashlib
import json
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from . import _codec, _native
from ._spread import Pairs, Results, Spread, measure_pairs

Function = Callable[[Any, Any], Any]
Converter = Callable[[Any], Any]
Payload = tuple[str, bytes, int]
Record = tuple[str, str | None, str | None, bytes | None, Payload]


@dataclass(frozen=True)
class FunctionCall:
    """A callable with the way to decode its objects. Workers get a copy."""

    distance: Function
    decoder: Converter | None
    batch: bool

    def decode(self, data: bytes) -> Any:
        value = _codec.decode(data)
        return self.decoder(value) if self.decoder else value


@dataclass(frozen=True)
class BuiltInCall:
    """The same for a built-in measure, which takes its objects as they are stored."""

    spec: bytes
    batch = False

    def decode(self, data: bytes) -> bytes:
        return data

    def distance(self, a: bytes, b: bytes) -> float:
        return _built_in(self.spec).between(a, b)


_built_in = functools.cache(_native.Measure.from_bytes)


class Measure:
    """The native measure, and the conversion of objects for it."""

    def __init__(
        self,
        measure: str | Function | _native.Measure,
        name: str | None = None,
        *,
        encoder: Converter | None = None,
        decoder: Converter | None = None,
        hint: Converter | None = None,
        metric: bool = False,
        symmetric: bool = False,
        similarity: bool = False,
        batch: bool = False,
    ) -> None:
        if hint is not None and not callable(hint):
            raise TypeError("hint= is a function of one object; an array of hints goes into hints=")
        self.encoder, self.hint = encoder, hint
        self.call: FunctionCall | BuiltInCall
        if isinstance(measure, str | _native.Measure):
            self._native = _native.Measure.built_in(measure) if isinstance(measure, str) else measure
            self.call = BuiltInCall(self._native.to_bytes())
            if metric and not self._native.metric:
                raise ValueError(f"{measure!r} is no metric: it can break the triangle inequality")
            if similarity or batch:
                raise ValueError("similarity= and batch= describe a function, not a built-in measure")
        elif callable(measure):
            claims = bool(metric), bool(symmetric), bool(similarity), bool(batch)
            self._native = _native.Measure.function(name or _name(measure), claims, _revision(measure))
            self.call = FunctionCall(measure, decoder, bool(batch))
        else:
            raise TypeError(f"a measure is a built-in's name or a function of two objects, not {measure!r}")

    def native(self, executor: Any = None) -> _native.Measure:
        if executor is not None:
            return self._native.run_by(Spread(executor, self.call))
        return self._native.run_by(self._run_here) if isinstance(self.call, FunctionCall) else self._native

    def _run_here(self, encoded: list[bytes], pairs: Pairs) -> Results:
        return measure_pairs(self.call, dict(enumerate(encoded)), list(enumerate(pairs)))

    def payload(self, value: Any) -> Payload:
        value = self.encoder(value) if self.encoder else value
        if isinstance(self.call, FunctionCall):
            return "opaque", _codec.encode(value), 0
        return _for_built_in(self._native.name, value)

    def hint_of(self, name: str, value: Any, given: Any) -> bytes | None:
        """The hint that is given, or is made by that function or by the measure's, as `f32`s."""
        maker = self.hint if given is None else given if callable(given) else None
        hint = maker(value) if maker else given
        if hint is None:
            return None
        try:
            with np.errstate(over="ignore"):
                return np.asarray(hint.toarray() if hasattr(hint, "toarray") else hint, np.float32).tobytes()
        except (TypeError, ValueError) as error:
            raise ValueError(f"{name}: its hint is no array of numbers ({error})") from None

    def records(
        self,
        objects: Iterable[Any],
        free_ids: Iterator[int],
        hint: Converter | None = None,
        **given: Iterable[Any] | None,
    ) -> Iterator[Record]:
        """`given` has the ids, labels, meta and hints. Without ids, an object takes its record's own,
        or else the next of `free_ids`. Hints are in order, or in a mapping by id."""
        ids, hints = given.get("ids"), given.get("hints")
        by_id = {str(id): hint for id, hint in hints.items()} if isinstance(hints, Mapping) else {}
        if isinstance(objects, str | bytes | Mapping | os.PathLike) or isinstance(ids, str):
            raise TypeError("objects and ids are sequences with an item per object; for one, write [item]")
        missing = object()
        given["hints"] = None if hints is None or isinstance(hints, Mapping) else _rows(hints)
        columns = {name: iter(items) for name, items in given.items() if items is not None}
        for value in _rows(objects):
            row: dict[str, Any] = {name: next(items, missing) for name, items in columns.items()}
            for name, item in row.items():
                if item is missing:
                    raise ValueError(f"there are fewer {name} than objects")
            if ids is None:
                number = next(free_ids)
                is_record = isinstance(value, Mapping) and isinstance(self.call, BuiltInCall)
                row["ids"] = value["id"] if is_record and value.get("id") is not None else number
            id, label, details = str(row["ids"]), row.get("labels"), row.get("meta")
            brought = by_id.get(id, row.get("hints"))
            yield (
                id,
                None if label is None else str(label),
                None if details is None else to_json(details),
                self.hint_of(id, value, hint if brought is None else brought),
                self.payload(value),
            )
        for name, items in columns.items():
            if next(items, missing) is not missing:
                raise ValueError(f"there are more {name} than objects")


def to_json(value: Any) -> str:
    """JSON, with NumPy's arrays and numbers as lists and numbers."""

    def plain(item: Any) -> Any:
        if isinstance(item, np.ndarray | np.generic):
            return item.tolist()
        if isinstance(item, os.PathLike):
            return os.fspath(item)
        raise TypeError(f"a {type(item).__name__} is no JSON value")

    return json.dumps(value, default=plain, allow_nan=False)


def usual_measure(value: Any) -> str:
    """The built-in for an object, where that is beyond doubt."""
    if isinstance(value, str) and os.path.splitext(value)[1] and os.path.isfile(value):
        raise TypeError(f"{value!r} is a file: pass measure='shape' or 'color' for images, or 'edit' for its name")
    if isinstance(value, str):
        return "edit"
    if isinstance(value, np.ndarray | list | tuple) and np.ndim(value) == 1:
        return "l2"
    raise TypeError(f"name a measure= for objects of type {type(value).__name__}")


def _rows(objects: Iterable[Any]) -> Iterable[Any]:
    # Iterating a data frame would give its column names.
    return np.asarray(objects) if hasattr(objects, "columns") else objects


def _for_built_in(name: str, value: Any) -> Payload:
    takes_images = name in ("shape", "color")
    if isinstance(value, Mapping):
        return "record", to_json(dict(value)).encode(), 0
    if takes_images and isinstance(value, str | os.PathLike):
        return "record", to_json({"path": value}).encode(), 0
    if isinstance(value, str):
        return "text", value.encode(), 0
    if takes_images and isinstance(value, bytes):
        return "image", value, 0
    # Pillow's arrays hold palette indices or inks unless the image is converted.
    array = np.asarray(value.convert("RGBA") if takes_images and hasattr(value, "getpalette") else value)
    if array.dtype.kind not in "biuf":
        raise TypeError(f"the measure {name!r} cannot compare a {type(value).__name__}")
    if name == "shape" and array.ndim == 2 and array.shape[1] == 2:
        return "record", to_json({"contour": array}).encode(), 0
    if takes_images:
        return "image", _portable_image(array), 0
    if name == "emd":
        return "record", to_json({"points": array}).encode(), 0
    if name in ("l2", "l1", "cosine") and array.ndim > 1:
        raise ValueError(f"an object under {name!r} is one vector, and this has the shape {array.shape}")
    is_series = name.startswith("dtw") and array.ndim == 2
    return "series" if is_series else "vector", array.astype(np.float64).tobytes(), array.shape[1] if is_series else 0


def _portable_image(pixels: Any) -> bytes:
    """Pixels as a PAM file. Masks and floats up to 1 are stretched to 255."""
    kinds = {1: "GRAYSCALE", 3: "RGB", 4: "RGB_ALPHA"}
    pixels = pixels[..., None] if pixels.ndim == 2 else pixels
    if (
        pixels.ndim != 3
        or pixels.shape[2] not in kinds
        or not (pixels.size and 0 <= pixels.min() <= pixels.max() <= 255)
    ):
        raise ValueError("an image is an array of height x width (x 3 or 4) values from 0 to 255, or from 0 to 1")
    pixels = np.rint(pixels * (255.0 if pixels.dtype != np.uint8 and pixels.max() <= 1 else 1.0)).astype(np.uint8)
    height, width, depth = pixels.shape
    header = f"P7\nWIDTH {width}\nHEIGHT {height}\nDEPTH {depth}\nMAXVAL 255\nTUPLTYPE {kinds[depth]}\nENDHDR\n"
    return header.encode() + bytes(pixels.tobytes())


def _name(function: Any) -> str:
    if isinstance(function, functools.partial):
        return _name(function.func)
    return str(getattr(function, "__qualname__", type(function).__qualname__))


def _revision(function: Any) -> int:
    """A hash of the code and its plain parameters, which keeps the journalled calls of two versions apart."""

    def describe(item: Any) -> Any:
        if isinstance(item, functools.partial):
            return describe(item.func), repr(item.args), repr(item.keywords)
        code = getattr(item, "__code__", None) or getattr(type(item).__call__, "__code__", None)
        if code is None:
            return getattr(item, "__module__", None)
        cells = [cell.cell_contents for cell in getattr(item, "__closure__", None) or ()]
        state = getattr(getattr(item, "__self__", item), "__dict__", {}).values()
        used = [getattr(item, "__globals__", {}).get(name) for name in code.co_names]
        values = [*code.co_consts, *cells, *state, *used, *(getattr(item, "__defaults__", None) or ())]
        return code.co_code, code.co_names, [value for value in values if isinstance(value, int | float | str)]

    return int.from_bytes(hashlib.blake2b(repr(describe(function)).encode(), digest_size=8).digest(), "little")
