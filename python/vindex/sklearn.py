"""vindex in a scikit-learn pipeline. It needs scikit-learn 1.6 or later."""

import os
import shutil
import tempfile
import weakref
from pathlib import Path
from typing import Any

import numpy as np
from scipy.sparse import issparse
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from ._build import build
from ._graph import sparse, warn_of_approximate
from ._index import Index
from ._measure import AnyMeasure

_OF_VECTORS = ("l2", "l1", "cosine")
# A query in a lazy index takes a call per object, and a default build about this many.
_QUERIES_THAT_REPAY_A_BUILD = 200


class NeighborsTransformer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Turns objects into a sparse graph of their nearest among those that it was fitted to.

    It stands where `KNeighborsTransformer` or, with a `radius`, `RadiusNeighborsTransformer` would: before
    an estimator with `metric="precomputed"`. X is an array with a row per object, or a list of any objects.

    Args:
        n_neighbors: The neighbours in each row. As in scikit-learn, a graph of distances has one more, since
            each fitted object is its own nearest.
        measure: As for `vindex.build`.
        radius: Take all within this distance instead.
        mode: "distance", or "connectivity" for ones.
        recall, exact: As for `Index.query`. With neither, a graph is exact under a metric, and has a recall
            of 0.99 otherwise.
        metric, symmetric: True declares that the measure is so, as for `vindex.build`.
        build_options: Any other arguments of `vindex.build`, such as `hint`, `batch` or `encoder`.

    Attributes:
        index_: The `Index`. It lies in a temporary folder, whose content a pickle takes along.
        n_samples_fit_: The number of its objects, and of a graph's columns.
    """

    def __init__(
        self,
        n_neighbors: int = 5,
        *,
        measure: AnyMeasure = "l2",
        radius: float | None = None,
        mode: str = "distance",
        recall: float | None = None,
        exact: bool = False,
        metric: bool = False,
        symmetric: bool = False,
        build_options: dict[str, Any] | None = None,
    ) -> None:
        self.n_neighbors, self.measure, self.radius, self.mode = n_neighbors, measure, radius, mode
        self.recall, self.exact, self.metric, self.symmetric = recall, exact, metric, symmetric
        self.build_options = build_options

    def fit(self, X: Any, y: Any = None) -> "NeighborsTransformer":
        """Builds an index of X."""
        return self._fit(X, self.build_options or {})

    def _fit(self, X: Any, options: dict[str, Any]) -> "NeighborsTransformer":
        if self.mode not in ("distance", "connectivity"):
            raise ValueError(f"mode is 'distance' or 'connectivity', not {self.mode!r}")
        if not isinstance(self.n_neighbors, int | np.integer) or self.n_neighbors < 1:
            raise ValueError(f"n_neighbors has to be at least 1, not {self.n_neighbors!r}")
        if options.get("similarity") and (self.mode == "distance" or self.radius is not None):
            raise ValueError("scores are no distances; pass mode='connectivity', and no radius")
        objects, claims = self._objects(X, reset=True), {"metric": self.metric, "symmetric": self.symmetric}
        self._folder = _Folder()
        index = build(self._folder.path, objects, self.measure, ids=range(len(objects)), **claims, **options)
        self.index_ = self._folder.kept_by(index)
        self.n_samples_fit_ = self._n_features_out = len(objects)
        return self

    def transform(self, X: Any) -> Any:
        """A CSR matrix with a row for each of X, and a column for each fitted object."""
        check_is_fitted(self)
        objects = self._objects(X, reset=False)
        self._folder.queries += len(objects)
        if self._folder.would_repay_a_build() and self.index_.info()["lazy"]:
            self.index_.optimize(executor=self._search()["executor"])
        answers = self.index_.query_many(objects, self._k(), **self._search())
        if not all(answer.exact for answer in answers):
            warn_of_approximate("graph")
        values = [answer.similarities or answer.distances for answer in answers]
        rows: list[Any] = [dict(zip(map(int, a.ids), own, strict=True)) for a, own in zip(answers, values, strict=True)]
        return self._in_mode(sparse(rows, self.n_samples_fit_, self.radius))

    def fit_transform(self, X: Any, y: Any = None) -> Any:
        """The same as `fit` and `transform`, for far fewer calls: it pays for a graph, and not for a build."""
        options = self.build_options or {}
        is_only_itself = self.radius is None and self.n_neighbors == 1 and self.mode != "distance"
        if is_only_itself or options.get("similarity"):
            return self.fit(X).transform(X)
        is_build_chosen = any(options.get(name) is not None for name in ("build_budget", "matrix"))
        k = self._fit(X, options if is_build_chosen else {"lazy": True, **options})._k()
        return self._in_mode(self.index_.graph(k and k - 1, symmetric=False, **self._search()))

    def _k(self) -> int | None:
        return int(self.n_neighbors) + (self.mode == "distance") if self.radius is None else None

    def _search(self) -> dict[str, Any]:
        executor = (self.build_options or {}).get("executor")
        return {"radius": self.radius, "recall": self.recall, "exact": self.exact, "executor": executor}

    def _in_mode(self, graph: Any) -> Any:
        if self.mode == "connectivity":
            graph.data[:] = 1
        return graph

    def _objects(self, X: Any, reset: bool) -> Any:
        """Vectors are checked as scikit-learn does. Other objects stay as they are, but a table keeps its columns."""
        if self.measure in _OF_VECTORS or issparse(X):
            return validate_data(self, X, reset=reset, dtype=np.float64)
        if isinstance(X, str | os.PathLike):
            raise TypeError("X has an item per object; for files, give a list of their paths")
        if not hasattr(X, "__array__"):
            return list(X)
        array = np.asarray(X)
        if array.ndim == 2 and not str(self.measure).startswith("dtw"):
            validate_data(self, X, reset=reset, skip_check_array=True)
        array = array[:, 0] if self.measure == "edit" and array.shape[1:] == (1,) else array
        return array.tolist() if array.dtype.kind in "OU" else list(array)

    def __sklearn_clone__(self) -> "NeighborsTransformer":
        """Clones share their executor, which cannot be copied."""
        return type(self)(**self.get_params(deep=False))

    def __getstate__(self) -> dict[str, Any]:
        state = dict(super().__getstate__())
        if "index_" in state:
            state["index_"] = self.index_._measure
        if "executor" in (self.build_options or {}):
            state["build_options"] = {**state["build_options"], "executor": None}
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "index_" in state:
            state = {**state, "index_": state["_folder"].kept_by(Index(state["_folder"].path, state["index_"]))}
        super().__setstate__(state)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.no_validation = self.measure not in _OF_VECTORS
        return tags


class _Folder:
    """A temporary folder that lasts as long as this. A pickle has its files, and makes another."""

    def __init__(self, files: dict[str, bytes] | None = None) -> None:
        self.path = Path(tempfile.mkdtemp(prefix="vindex-"))
        self.owner = os.getpid()
        self.queries = 0
        weakref.finalize(self, _remove, self.path, self.owner)
        for name, content in (files or {}).items():
            (self.path / name).parent.mkdir(parents=True, exist_ok=True)
            (self.path / name).write_bytes(content)

    def would_repay_a_build(self) -> bool:
        """Whether its index has had that many queries. A forked child cannot change its parent's index."""
        return self.queries > _QUERIES_THAT_REPAY_A_BUILD and os.getpid() == self.owner

    def kept_by(self, index: Index) -> Index:
        """The index may outlive its transformer."""
        weakref.finalize(index, id, self)
        return index

    def __reduce__(self) -> tuple[Any, ...]:
        files = [file for file in sorted(self.path.rglob("*")) if file.is_file() and file.suffix != ".journal"]
        return _Folder, ({str(file.relative_to(self.path)): file.read_bytes() for file in files},)


def _remove(folder: Path, owner: int) -> None:
    if os.getpid() == owner:
        shutil.rmtree(folder, ignore_errors=True)
