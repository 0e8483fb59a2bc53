"""What is given beside objects in memory: their ids, labels, meta and hints."""

import json
import logging
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from . import _codec, _frames

Details = tuple[str, bool, str | None, bytes | None]
"""An object's id, whether that is only its number, its meta as JSON, and its hint."""

_END = object()


def arranged(name: str, items: Any, index: Any = None, ids: list[str] | None = None) -> dict[str, Any] | Iterable[Any]:
    """Items by id, or in the order of the objects. `index` is that of the objects or of their `ids`, if they have one.

    A mapping goes by id, and so does a frame with a column `id`. What has an index of pandas is aligned by it
    wherever the objects have names too.
    """
    if isinstance(items, Mapping):
        return {str(id): item for id, item in items.items()}
    if isinstance(items, str | bytes | set | frozenset):
        raise TypeError(f"{name}= is a sequence with an item per object, or a mapping by id")
    if _frames.is_frame(items):
        for column in items.columns:
            if str(column).lower() == "id":
                rest = items[[other for other in items.columns if other != column]]
                return dict(zip(map(str, items[column]), _frames.rows(rest), strict=True))
    own = _frames.index_of(items)
    if own is None or (index is None and ids is None) or (index is not None and own.equals(index)):
        return _frames.rows(items)
    if index is not None and own.is_unique and len(own) == len(index) and index.isin(own).all():
        return _frames.rows(items.loc[index])
    if own.dtype.kind in "iu" and np.array_equal(own, np.arange(len(own))):
        return _frames.rows(items)
    by_id = dict(zip(map(str, own), _frames.rows(items), strict=True))
    if own.is_unique and (own.dtype.kind not in "iu" or ids is not None and all(id in by_id for id in ids)):
        return by_id
    raise ValueError(
        f"the index of {name}= is neither the objects' nor their ids; pass .to_numpy() for the order, or a dict by id"
    )


def native_labels(labels: Any, column: object = None, index: Any = None, ids: list[str] | None = None) -> Any:
    """Labels for the native half, which reads them as it does a file. None, NaN and "" are no label."""
    if labels is None:
        return None
    if isinstance(labels, str | os.PathLike):
        return {"file": [labels, None if column is None else str(column)]}

    def text(label: Any) -> str | None:
        # A row of a frame with one column.
        label = label.item() if isinstance(label, np.ndarray) and label.size == 1 else label
        return None if _frames.is_missing(label) else str(label)

    items = arranged("labels", labels, index, ids)
    if isinstance(items, dict):
        return {"by_id": [[id, text(label)] for id, label in items.items()]}
    return {"in_order": [text(label) for label in items]}


class _Items:
    """Hands out meta or hints, and sees that they come out even with the objects."""

    def __init__(self, name: str, items: dict[str, Any] | Iterable[Any]) -> None:
        self.name = name
        self.items = items if isinstance(items, dict) else iter(items)
        self.given = 0
        self.without: list[str] = []

    def next(self, id: str) -> Any:
        item = self.items.get(id, _END) if isinstance(self.items, dict) else next(self.items, _END)
        if item is _END and not isinstance(self.items, dict):
            raise ValueError(f"there are fewer {self.name} than objects")
        if item is _END:
            self.without.append(id)
            return None
        self.given += 1
        return None if _frames.is_missing(item) else item

    def finish(self) -> None:
        if not isinstance(self.items, dict):
            if next(self.items, _END) is not _END:
                raise ValueError(f"there are more {self.name} than objects")
        elif self.without and self.items and not self.given:
            raise ValueError(f"the {self.name}: none of its ids is that of an object, such as {self.without[0]!r}")
        elif self.without and self.name == "hints":
            counts = self.given, self.given + len(self.without), self.without[0]
            logging.getLogger("vindex").warning("there are hints for %d of %d objects, and not for %r", *counts)


class Beside:
    """The details of one object after another. One with no id, given or its own, takes the next of `free_ids`."""

    def __init__(
        self,
        objects: Any,
        free_ids: Iterator[int],
        hint: Callable[[Any], Any] | None,
        *,
        ids: Any = None,
        labels: Any = None,
        meta: Any = None,
        hints: Any = None,
        label_column: object = None,
    ) -> None:
        if isinstance(ids, str | Mapping | set | frozenset):
            raise TypeError("objects and ids are sequences with an item per object; for one, write [item]")
        index = _frames.index_of(objects)
        if index is not None and _frames.index_of(ids) is not None:
            ids = arranged("ids", ids, index)
            if isinstance(ids, dict):
                raise ValueError("the index of ids= is not the objects'; pass .to_numpy() for the order")
        elif index is None:
            index = _frames.index_of(ids)
        names = None if ids is None else [str(id) for id in ids]
        self.labels = native_labels(labels, label_column, index, names)
        self.makes_hints = hint is not None
        self._hint, self._free_ids = hint, free_ids
        self._items = {"ids": _Items("ids", names)} if names is not None else {}
        for name, items in (("meta", meta), ("hints", hints)):
            if items is not None:
                self._items[name] = _Items(name, arranged(name, items, index, names))

    def of_object(self, own_id: object, value: Any) -> Details:
        id = self._next("ids", "")
        is_numbered = id is None and own_id is None
        if id is None:
            number = next(self._free_ids)
            id = str(number if own_id is None else own_id)
        meta, hint = self._next("meta", id), self._next("hints", id)
        hint = as_hint(id, value, self._hint if hint is None else hint)
        return id, is_numbered, None if meta is None else _codec.to_json(meta), hint

    def of_record(self, own_id: str | None, record: str | None) -> Details:
        """For an object that the native half has read from a frame."""
        return self.of_object(own_id, record and _codec.of_record(json.loads(record)))

    def finish(self) -> None:
        for items in self._items.values():
            items.finish()

    def _next(self, name: str, id: str) -> Any:
        return self._items[name].next(id) if name in self._items else None


def as_hint(name: str, value: Any, given: Any) -> bytes | None:
    """The hint that is given, or that a given function makes of `value`, as `f32`s."""
    hint = given(value) if callable(given) else given
    if hint is None:
        return None
    try:
        with np.errstate(over="ignore"):
            return np.asarray(hint.toarray() if hasattr(hint, "toarray") else hint, np.float32).tobytes()
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name}: its hint is no array of numbers ({error})") from None
