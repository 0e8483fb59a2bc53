"""Objects in memory or in files, with the options that say how to read them."""

import contextlib
import os
import tempfile
from collections.abc import Iterator, Sized
from typing import Any

import numpy as np

from . import _native
from ._measure import AnyMeasure, BuiltInCall, Converter, Measure, Record, takes_files, to_json, usual_measure

Inputs = tuple[list[str] | Iterator[Record], str]

_FOR_FILES = {
    "include",
    "exclude",
    "skip_bad",
    "id_column",
    "label_column",
    "time_column",
    "header",
    "array",
    "id_from",
    "records",
    "hint_cmd",
}
_FOR_ALL = {"series_in", "channels_first", "by_position", "background"}
_OPPOSITES = {"no_header": "header", "no_records": "records", "channels_last": "channels_first"}


def is_path(value: Any) -> bool:
    return isinstance(value, os.PathLike) or isinstance(value, str) and os.path.exists(value)


def are_inputs(objects: Any, measure: Measure | None) -> bool:
    """Whether these are files and folders to read objects from. A list of paths may else be a list of objects."""
    if not isinstance(objects, list | tuple) or not objects:
        return is_path(objects)
    is_built_in = measure is None or isinstance(measure.call, BuiltInCall)
    names_files = measure is not None and is_built_in and takes_files(measure.name)
    if not all(isinstance(item, os.PathLike) or names_files and isinstance(item, str) for item in objects):
        return False
    return is_built_in and not names_files or any(map(os.path.isdir, objects))


def with_measure(objects: Any, measure: AnyMeasure | None, reading: dict[str, Any], **given: Any) -> tuple[Any, Any]:
    """The objects, still unread, with the measure that is named or that they call for."""
    if measure is not None:
        return objects, measure
    if are_inputs(objects, None):
        return objects, _native.measure_for(files(objects, reading, **given))
    if reading.get("series_in") or reading.get("channels_last") or reading.get("channels_first") is not None:
        return objects, "dtw"
    objects = objects if isinstance(objects, Sized) else list(objects)
    return objects, usual_measure(next(iter(np.asarray(objects) if hasattr(objects, "columns") else objects), None))


def files(paths: Any, reading: dict[str, Any], **beside: Any) -> Inputs:
    """Files and folders, or with None those that an index knows. `beside` may name files of labels and of hints."""
    for name, value in beside.items():
        if value is not None and (name not in ("labels", "hints") or not isinstance(value, str | os.PathLike)):
            raise TypeError(f"{name}= does not go with a file of objects, unless it is a file of labels or hints")
    paths = [] if paths is None else paths if isinstance(paths, list | tuple) else [paths]
    return list(map(os.fspath, paths)), _options(reading, _FOR_FILES | _FOR_ALL, **beside)


def in_memory(records: Iterator[Record], reading: dict[str, Any]) -> Inputs:
    return records, _options(reading, _FOR_ALL)


@contextlib.contextmanager
def inputs(
    objects: Any,
    measure: Measure,
    free_ids: Iterator[int],
    reading: dict[str, Any],
    hint: Converter | None,
    **given: Any,
) -> Iterator[Inputs]:
    """`given` has the ids, labels, meta and hints."""
    is_built_in, is_frame = isinstance(measure.call, BuiltInCall), hasattr(objects, "to_csv")
    has_own_items = any(value is not None for value in (hint, measure.hint, *given.values()))
    if objects is None or not measure.encoder and are_inputs(objects, measure) or is_built_in and is_path(objects):
        yield files(objects, reading, hint=hint or measure.hint, **given)
    elif reading.get("series_in") != "columns":
        if (
            is_frame
            and objects.index.dtype.kind in "Mm"
            and measure.name.startswith("dtw")
            and not reading.get("series_in")
        ):
            raise ValueError("the frame's index is time; pass series_in='columns', or series_in='rows'")
        yield in_memory(measure.records(objects, free_ids, hint, **given), reading)
    elif is_frame and is_built_in and objects.shape[1] > 1 and not has_own_items:
        # As a table, it may have a column for the time, and be long.
        with tempfile.TemporaryDirectory() as folder:
            path = os.path.join(folder, "frame.csv")
            objects.to_csv(path, index=type(objects.index).__name__ != "RangeIndex")
            yield files(path, {"header": True, **reading})
    else:
        given["ids"] = objects.columns if is_frame and given.get("ids") is None else given.get("ids")
        yield in_memory(measure.records(np.asarray(objects).T, free_ids, hint, **given), reading)


def _options(reading: dict[str, Any], allowed: set[str], **more: Any) -> str:
    opposites = {_OPPOSITES[name]: False for name, value in reading.items() if name in _OPPOSITES and value}
    reading = {name: value for name, value in reading.items() if name not in _OPPOSITES} | opposites
    for name in reading.keys() - allowed:
        raise TypeError(f"{name}= is for objects in files" if name in _FOR_FILES else f"there is no argument {name}=")
    options = {name: value for name, value in {**reading, **more}.items() if value is not None}
    options["no_records"] = "records" in options and not options["records"]
    for name, native in (("include", "include"), ("exclude", "exclude_patterns")):
        patterns = options.pop(name, [])
        options[native] = [patterns] if isinstance(patterns, str) else list(patterns)
    return to_json({name: str(value) if name.endswith("_column") else value for name, value in options.items()})
