"""Objects in memory or in files, with the options that say how to read them."""

import itertools
import os
from collections.abc import Iterator, Sized
from typing import Any

import numpy as np

from . import _frames, _native
from ._beside import Beside
from ._codec import to_json
from ._measure import AnyMeasure, BuiltInCall, Converter, Measure, Record, takes_files, usual_measure

Inputs = tuple[list[str] | tuple[list[_frames.Column], Beside] | Iterator[Record], str, str]
"""Paths, a frame or records; and as JSON the options for reading them, and any labels."""

_FOR_FILES = {"include", "exclude", "skip_bad", "header", "array", "records", "hint_cmd"}
_FOR_TABLES = {"id_column", "label_column", "time_column", "id_from"}
_FOR_ALL = {"series_in", "channels_first", "by_position", "background"}
_FIRST_ROWS = 64
"""More of a frame's rows than have a say in its measure."""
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
    if _frames.has_named_columns(objects):
        first = objects.head(_FIRST_ROWS)
        return objects, _native.measure_for(_of_frame(first, Beside(first, itertools.count(), None), reading))
    objects = objects if isinstance(objects, Sized) else list(objects)
    return objects, usual_measure(next(iter(_frames.rows(objects)), None))


def files(paths: Any, reading: dict[str, Any], **beside: Any) -> Inputs:
    """Files and folders, or with None those that an index knows. `beside` may name files of labels and of hints."""
    for name, value in beside.items():
        if value is not None and (name not in ("labels", "hints") or not isinstance(value, str | os.PathLike)):
            raise TypeError(f"{name}= does not go with a file of objects, unless it is a file of labels or hints")
    paths = [] if paths is None else paths if isinstance(paths, list | tuple) else [paths]
    return list(map(os.fspath, paths)), _options(reading, _FOR_FILES | _FOR_TABLES | _FOR_ALL, **beside), "null"


def in_memory(records: Iterator[Record], reading: dict[str, Any], first: Any, labels: Any = None) -> Inputs:
    """The `first` object shows whether the options for tables have a use."""
    is_table = _frames.is_frame(first) or _frames.is_named_row(first)
    return records, _options(reading, _FOR_ALL | _FOR_TABLES if is_table else _FOR_ALL), to_json(labels)


def _of_frame(frame: Any, beside: Beside, reading: dict[str, Any]) -> Inputs:
    columns = _frames.columns(frame, are_steps=reading.get("series_in") in ("columns", "files"))
    return (columns, beside), _options(reading, _FOR_ALL | _FOR_TABLES), to_json(beside.labels)


def inputs(
    objects: Any,
    measure: Measure,
    free_ids: Iterator[int],
    reading: dict[str, Any],
    hint: Converter | None,
    **given: Any,
) -> Inputs:
    """`given` has the ids, labels, meta and hints."""
    is_built_in, hint = isinstance(measure.call, BuiltInCall), hint or measure.hint
    if objects is None or not measure.encoder and are_inputs(objects, measure) or is_built_in and is_path(objects):
        return files(objects, reading, hint=hint, **given)
    if isinstance(given.get("labels"), str | os.PathLike):
        reading = dict(reading)
        given["label_column"] = reading.pop("label_column", None)
    has_series_in_columns = reading.get("series_in") == "columns"
    is_table = _frames.has_named_columns(objects) or has_series_in_columns and _frames.is_frame(objects)
    if is_table and is_built_in and not measure.encoder:
        return _of_frame(objects, Beside(None if has_series_in_columns else objects, free_ids, hint, **given), reading)
    if has_series_in_columns:
        if is_table and given.get("ids") is None:
            given["ids"] = list(objects.columns)
        objects = np.asarray(objects).T
    beside = Beside(objects, free_ids, hint, **given)
    first = objects[0] if isinstance(objects, list | tuple) and objects else None
    return in_memory(measure.records(objects, beside), reading, first, beside.labels)


def _options(reading: dict[str, Any], allowed: set[str], **more: Any) -> str:
    opposites = {_OPPOSITES[name]: False for name, value in reading.items() if name in _OPPOSITES and value}
    reading = {name: value for name, value in reading.items() if name not in _OPPOSITES} | opposites
    for name in reading.keys() - allowed:
        if name in _FOR_FILES | _FOR_TABLES:
            raise TypeError(f"{name}= is for objects in files" + (", and for frames" if name in _FOR_TABLES else ""))
        raise TypeError(f"there is no argument {name}=")
    options = {name: value for name, value in {**reading, **more}.items() if value is not None}
    options["no_records"] = "records" in options and not options["records"]
    for name, native in (("include", "include"), ("exclude", "exclude_patterns")):
        patterns = options.pop(name, [])
        options[native] = [patterns] if isinstance(patterns, str) else list(patterns)
    return to_json({name: str(value) if name.endswith("_column") else value for name, value in options.items()})
