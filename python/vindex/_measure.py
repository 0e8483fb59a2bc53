"""What the user gives as a measure, and how objects are handed to it."""

import dataclasses
import functools
import hashlib
import io
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from . import _codec, _frames, _native
from ._beside import Beside, Details
from ._codec import to_json
from ._spread import Spread
from ._worker import Pairs, Results, measure_pairs

Function = Callable[[Any, Any], Any]
Converter = Callable[[Any], Any]
Payload = tuple[str, bytes, tuple[int, ...], list[_frames.Column]]
Record = tuple[Details, Payload]


@dataclass(frozen=True)
class FunctionCall:
    """A callable with the way to decode its objects. Workers get a copy."""

    distance: Function
    decoder: Converter | None
    batch: bool
    both_ways: bool = False

    def decode(self, data: bytes) -> Any:
        value = _codec.decode(data)
        return self.decoder(value) if self.decoder else value


@dataclass(frozen=True)
class BuiltInCall:
    """The same for a built-in measure, which takes its objects as they are stored."""

    spec: bytes
    batch = False
    both_ways = False

    def decode(self, data: bytes) -> bytes:
        return data

    def distance(self, a: bytes, b: bytes) -> float:
        return _built_in(self.spec).between(a, b)


_built_in = functools.cache(_native.Measure.from_bytes)


@dataclass(frozen=True)
class Program:
    """A program as the measure: `--measure-cmd`, or with `server` `--measure-server`.

    `timeout` is the seconds that one pair may take. `pick` is a regular expression whose first group is the
    number in a command's text.
    """

    command: str
    server: bool = False
    timeout: float = 600.0
    pick: str | None = None


AnyMeasure = str | Function | Program
CALLING = ("retries", "skip_failed", "parallel_calls")


def calling_among(options: dict[str, Any]) -> dict[str, Any]:
    """Takes out the options that say how a measure is called."""
    given = {name: value for name in CALLING if (value := options.pop(name, None)) is not None}
    return {name: bool(value) if name == "skip_failed" else value for name, value in given.items()}


class Measure:
    """The native measure, and the conversion of objects for it."""

    def __init__(
        self,
        measure: AnyMeasure | _native.Measure | BuiltInCall,
        name: str | None = None,
        *,
        encoder: Converter | None = None,
        decoder: Converter | None = None,
        hint: Converter | None = None,
        metric: bool = False,
        symmetric: bool = False,
        similarity: bool = False,
        batch: bool = False,
        both_ways: bool = False,
        calling: dict[str, Any] | None = None,
        root: str | os.PathLike[str] | None = None,
    ) -> None:
        if hint is not None and not callable(hint):
            raise TypeError("hint= is a function of one object; an array of hints goes into hints=")
        if not isinstance(metric, int | np.bool_ | None):
            raise TypeError(f"metric= is True or False, and says whether the measure is one; pass measure={metric!r}")
        self.encoder, self.hint = encoder, hint
        self._spread: Spread | None = None
        self.call: FunctionCall | BuiltInCall
        self.calling = calling or {}
        claims = bool(metric), bool(symmetric), bool(similarity), bool(both_ways)
        root = root and os.path.abspath(root)
        if isinstance(measure, str | _native.Measure | BuiltInCall):
            measure = _native.Measure.built_in(measure) if isinstance(measure, str) else measure
            self._native = _built_in(measure.spec) if isinstance(measure, BuiltInCall) else measure
            self._native.check_claims(claims)
            if batch:
                raise ValueError("batch= describes a function, not a built-in measure")
            measure = BuiltInCall(self._native.to_bytes())
            self.call = measure if self._native.is_built_in else FunctionCall(_no_function, decoder, False)
        elif isinstance(measure, Program):
            program = measure.command, bool(measure.server), bool(batch), measure.timeout, measure.pick
            self._native = _native.Measure.program(program, name or "program", claims, to_json(self.calling), root)
            self.call = FunctionCall(_no_function, decoder, bool(batch))
        elif callable(measure):
            self._native = _native.Measure.function(
                name or _name(measure), claims, to_json(self.calling), _revision(measure), root
            )
            self.call = FunctionCall(measure, decoder, bool(batch), bool(both_ways))
        else:
            raise TypeError(f"a measure is a built-in's name, a function of two objects or a Program, not {measure!r}")
        # The claims are left out: an index has its own.
        options: dict[str, Any] = {"encoder": encoder, "decoder": decoder, "hint": hint, "batch": batch, "root": root}
        self._again: Callable[[], Measure] = functools.partial(Measure, measure, self.name, calling=calling, **options)

    def __reduce__(self) -> tuple[Callable[[], "Measure"], tuple[()]]:
        return self._again, ()

    def native(self, executor: Any = None) -> _native.Measure:
        has_no_function = self.call.distance is _no_function
        if executor is not None and has_no_function:
            raise TypeError("an executor runs functions and built-in measures; a Program runs on vindex's own threads")
        if executor is not None and self.calling.get("parallel_calls", 1) > 1:
            raise TypeError("an executor has as many calls under way as it has workers; leave out parallel_calls=")
        if executor is not None:
            # It knows what the workers have been sent.
            spread = self._spread
            self._spread = spread = spread if spread and spread.executor is executor else Spread(executor, self.call)
            return self._native.run_by(spread, self.call.batch)
        if isinstance(self.call, BuiltInCall) or has_no_function:
            return self._native
        return self._native.run_by(self._run_here, self.call.batch)

    def _run_here(self, encoded: list[bytes], pairs: Pairs) -> Results:
        return measure_pairs(self.call, dict(enumerate(encoded)), list(enumerate(pairs)))

    def expect_both_ways(self) -> None:
        """For an index that remembers that its function answers so."""
        if isinstance(self.call, FunctionCall):
            self.call = dataclasses.replace(self.call, both_ways=True)

    @property
    def name(self) -> str:
        return self._native.name

    def payload(self, value: Any, names: list[str] | None = None) -> Payload:
        """`names` are those of the columns of the frame that this is a row of."""
        if self.encoder:
            value, names = self.encoder(value), None
        if isinstance(self.call, BuiltInCall):
            return _for_built_in(self.name, value)
        if isinstance(value, os.PathLike):
            return "record", to_json({"path": value}).encode(), (), []
        if _frames.is_named_row(value):
            value, names = value.to_numpy(), [str(name) for name in value.index]
        return "opaque", _codec.encode(value), (), _without_cells(names or [])

    def reads_file(self, value: Any, has_hint: bool) -> bool:
        """Whether this is a file to take an object from. Else a path is an object itself, which can have a hint."""
        is_object = _takes_images(self.name) if isinstance(self.call, BuiltInCall) else has_hint or self.hint
        return isinstance(value, os.PathLike) and not (is_object or self.encoder)

    def records(self, objects: Iterable[Any], beside: Beside) -> Iterator[Record]:
        if isinstance(objects, str) and not os.path.exists(objects):
            raise TypeError(f"there is no file or folder {objects[:200]!r}; if that is one object, write [item]")
        if isinstance(objects, str | bytes | Mapping | os.PathLike):
            raise TypeError("objects and ids are sequences with an item per object; for one, write [item]")
        names = [str(name) for name in getattr(objects, "columns", [])] if _frames.has_named_columns(objects) else []
        for value in _frames.rows(objects):
            is_record = isinstance(value, Mapping) and isinstance(self.call, BuiltInCall)
            yield beside.of_object(value.get("id") if is_record else None, value), self.payload(value, names)
        beside.finish()


def _no_function(a: Any, b: Any) -> float:
    raise TypeError("a program, or the stand-in for an absent measure, is left to the native half")


def usual_measure(value: Any) -> str:
    """The built-in for an object, where that is beyond doubt."""
    if isinstance(value, str) and os.path.splitext(value)[1] and os.path.isfile(value):
        raise TypeError(
            f"{value!r} is a file: pass measure='shape', 'color' or 'photo' for images, 'mesh', or 'edit' for its name"
        )
    if isinstance(value, str) and os.sep in value and os.path.isdir(value):
        raise TypeError(f"{value!r} is a folder: give it as a pathlib.Path, or pass measure='edit' for its name")
    if hasattr(value, "vertices") and hasattr(value, "faces"):
        return "mesh"
    if isinstance(value, str):
        return "edit"
    if _frames.is_named_row(value) or isinstance(value, np.ndarray | list | tuple) and np.ndim(value) == 1:
        return "l2"
    raise TypeError(f"name a measure= for objects of type {type(value).__name__}")


def _takes_images(name: str) -> bool:
    return name.split(":")[0] in ("shape", "color", "photo")


def takes_files(name: str) -> bool:
    """Whether a file is one object under this built-in."""
    return _takes_images(name) or name == "mesh"


def _for_built_in(name: str, value: Any) -> Payload:
    takes_images = _takes_images(name)
    if isinstance(value, Mapping):
        return "record", to_json(dict(value)).encode(), (), []
    if name == "mesh" and not isinstance(value, str | os.PathLike):
        vertices, faces = (value.vertices, value.faces) if hasattr(value, "faces") else value
        return "record", to_json({"mesh": {"vertices": vertices, "faces": faces}}).encode(), (), []
    if takes_files(name) and isinstance(value, str | os.PathLike):
        return "record", to_json({"path": value}).encode(), (), []
    if isinstance(value, str):
        return "text", value.encode(), (), []
    if takes_images and isinstance(value, bytes):
        return "image", value, (), []
    if takes_images and hasattr(value, "getpalette"):
        return _of_pillow(value)
    if _frames.is_named_row(value):
        return "row", b"", (), _frames.columns_of_row(value)
    names = [str(column) for column in value.columns] if _frames.has_named_columns(value) else []
    if names and name.startswith("dtw") and len(value) > 1:
        return "recording", b"", (), _frames.columns(value, are_steps=True)
    if names and len(value) == 1:
        return "row", b"", (), _frames.columns(value, are_steps=False)
    array = np.asarray(value)
    if array.dtype.kind not in "biuf":
        raise TypeError(f"the measure {name!r} cannot compare a {type(value).__name__}")
    if name in ("l2", "l1", "cosine") and array.ndim > 1:
        raise ValueError(f"an object under {name!r} is one vector, and this has the shape {array.shape}")
    array = array.astype(np.float64) if array.itemsize > 8 else array
    return array.dtype.str, array.tobytes(), array.shape, _without_cells(names)


def _without_cells(names: list[str]) -> list[_frames.Column]:
    """The columns of an object that is taken as it is. An id or a label among them would count as a value."""
    for name in names:
        if name.lower() in ("id", "label"):
            raise ValueError(f"the column {name!r} would be compared too; drop it, and pass it as {name.lower()}s=")
    return [(name, []) for name in names]


def _of_pillow(image: Any) -> Payload:
    """As a file, upright, which keeps its depth, its palette and its colour profile."""
    from PIL import ImageOps

    file, profile, image = io.BytesIO(), image.info.get("icc_profile"), ImageOps.exif_transpose(image)
    is_plain = image.mode in ("1", "L", "LA", "RGB", "RGBA", "CMYK", "F") or image.mode.startswith("I")
    plain = image if is_plain and "transparency" not in image.info else image.convert("RGBA")
    # A copy has none of the tags of the file that it came from.
    plain.copy().save(file, "TIFF", compression="raw", icc_profile=profile)
    return "image", file.getvalue(), (), []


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
