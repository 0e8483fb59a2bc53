"""An open index: what it holds, and changes to it."""

import itertools
import json
import os
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Literal, overload

from . import _frames, _native
from ._answers import Entry, Path, Where, one_or_many
from ._beside import native_labels
from ._codec import to_json
from ._inputs import inputs
from ._measure import Converter, FunctionCall, Measure
from ._search import Searches


class Index(Searches):
    """An index on disk; get one from `build` or `open`.

    Each change is all or nothing, and on disk when it returns. Changes by other processes show
    after `refresh`. Ids are strings; any other id is turned into one. A pickle holds only its path
    and its measure, and opens the latest commit.
    """

    def __init__(self, path: Path, measure: Measure, first_check: str = "when needed", calls: int = 0) -> None:
        self.path = os.path.abspath(path)
        self.build_calls = calls
        """The calls that `build` made, if that is where this index comes from."""
        self._measure = measure
        if isinstance(measure.call, FunctionCall) and _native.answers_both_ways(path):
            measure.expect_both_ways()
        self._native = _native.Index(path, measure.native(), first_check)

    def __reduce__(self) -> tuple[type["Index"], tuple[str, Measure]]:
        return Index, (self.path, self._measure)

    def __len__(self) -> int:
        return len(self._native)

    def __contains__(self, id: object) -> bool:
        return self._native.contains(str(id))

    def __iter__(self) -> Iterator[str]:
        return iter(self.ids)

    def __repr__(self) -> str:
        return f"<vindex.Index of {len(self)} objects at {self.path!r}>"

    @property
    def ids(self) -> list[str]:
        """All ids, in the order of input. That is also the order of `graph`'s rows."""
        return self.ids_where()

    def ids_where(self, where: Where = None, *, label: object = None) -> list[str]:
        """The ids of the objects that pass; see `query`."""
        return self._native.ids(to_json({"labels": one_or_many(label), "conditions": one_or_many(where)}))

    def info(self) -> dict[str, Any]:
        """What `vindex info --json` prints."""
        return dict(json.loads(self._native.info()))

    def get(self, id: object) -> Entry:
        """The entry with this id; KeyError if there is none."""
        described, data = self._native.get(str(id))
        label, meta, hint, record = json.loads(described)
        return Entry(str(id), record if data is None else self._measure.call.decode(data), label, meta, hint)

    def export(self, output: Path) -> None:
        """Writes JSON Lines from which `build` makes an equal index."""
        self._native.export(output)

    def verify(self, *, root: Path | None = None) -> dict[str, Any]:
        """The same as `vindex.verify` of its folder."""
        return dict(json.loads(_native.verify(self.path, root)))

    def insert(
        self,
        objects: Iterable[Any] | Path,
        ids: Iterable[Any] | None = None,
        labels: Iterable[Any] | None = None,
        *,
        meta: Iterable[Any] | None = None,
        hints: Iterable[Any] | None = None,
        hint: Converter | None = None,
        replace: bool = False,
        executor: Any = None,
        **reading: Any,
    ) -> int:
        """Adds objects, all or none, and returns the calls made.

        Without `ids` they get the next free numbers. An id that is there already is a ValueError
        unless `replace` is set; its label and meta then stay unless new ones come. `objects`,
        `hints`, `hint` and `reading` are as for `build`.
        """
        if ids is None:
            self.refresh()
        free_ids = (number for number in itertools.count(len(self)) if number not in self)
        given = {"ids": ids, "labels": labels, "meta": meta, "hints": hints}
        native = self._on(executor, reading)
        calls = native.insert(inputs(objects, self._measure, free_ids, reading, hint, **given), replace)
        self.refresh()
        return calls

    def remove(self, ids: Any) -> None:
        """Removes the object with this id, or those with these ids: all, or with a KeyError none."""
        self._native.remove(one_or_many(ids))

    def update(
        self, ids: Any = None, *, label: object = None, meta: Any = ..., labels: Any = None, label_column: object = None
    ) -> None:
        """Gives the object with this id, or those with these, a new `label` or `meta`, at no calls.

        An empty label and `meta=None` take those away. `labels` maps ids to labels, or is a file of labels.
        """
        if labels is None and (ids is None or label is None and meta is ...):
            raise TypeError("give ids with label= or meta=, or give labels=")
        if isinstance(labels, Mapping) or _frames.index_of(labels) is not None and not _frames.is_frame(labels):
            labels = dict(labels.items())
        elif not isinstance(labels, str | os.PathLike | None):
            raise TypeError("labels= maps ids to labels, or is a file")
        request = {
            "ids": None if ids is None else one_or_many(ids),
            "label": None if label is None else str(label),
            "meta": None if meta is ... else to_json(meta),
            "labels": native_labels(labels, label_column),
        }
        self._native.update(to_json(request))

    def sync(
        self,
        objects: Iterable[Any] | Path | None = None,
        ids: Iterable[Any] | None = None,
        labels: Iterable[Any] | None = None,
        *,
        meta: Iterable[Any] | None = None,
        hints: Iterable[Any] | None = None,
        root: Path | None = None,
        prune: bool = False,
        force: bool = False,
        dry_run: bool = False,
        executor: Any = None,
        **reading: Any,
    ) -> dict[str, int]:
        """Brings the index in line with `objects` in one commit, and returns what `vindex sync --json` prints.

        By default they are the files of its build, which may have moved to `root`. Objects in memory take the place
        of those that `build` or the last `sync` was given; without `ids` their content says which is which, and they
        are numbered anew. Inserted objects stay unless `prune` is set. Removing more than half needs `force`.
        The other arguments are as for `build`.
        """
        native = self._on(executor, reading)
        given = {"ids": ids, "labels": labels, "meta": meta, "hints": hints}
        read = inputs(objects, self._measure, itertools.count(), reading, None, **given)
        options = to_json({"prune": bool(prune), "force": bool(force), "dry_run": bool(dry_run)})
        counts = json.loads(native.sync(read, root, options))
        self.refresh()
        return dict(counts)

    @overload
    def optimize(self, *, executor: Any = None, dry_run: Literal[False] = False, **calling: Any) -> int: ...

    @overload
    def optimize(self, *, executor: Any = None, dry_run: Literal[True]) -> dict[str, Any]: ...

    def optimize(self, *, executor: Any = None, dry_run: bool = False, **calling: Any) -> int | dict[str, Any]:
        """Chooses vantage objects again, improves links and calibrates. Returns the calls, or a dry run's plan."""
        if dry_run:
            return dict(json.loads(self._native.plan_optimize()))
        calls = self._only_on(executor, calling).optimize()
        self.refresh()
        return calls

    def compact(self) -> int:
        """Frees the space of removed objects. Returns the calls made to replace removed vantage objects."""
        return self._native.compact()

    def failed(self, *, retry: bool = False, executor: Any = None, **calling: Any) -> list[dict[str, str]]:
        """The pairs that have failed and were passed over, each with its `a`, `b` and `cause`.

        With `retry`, they are first measured again, and those that still fail are returned.
        """
        if retry:
            self._only_on(executor, calling).retry_failed()
            self.refresh()
        return list(json.loads(self._native.failed()))

    def refresh(self) -> bool:
        """Moves on to the latest commit, and says whether there was a newer one."""
        return self._native.refresh()
