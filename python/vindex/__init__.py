"""An on-disk nearest-neighbour index for dissimilarities that are expensive and often no metric.

    import vindex

    index = vindex.build("words.vindex", ["heron", "herring", "melon"], measure="edit")
    answer = index.query("lemon", k=2)
    print(answer.ids, answer.distances, answer.calls, answer.exact)

The measure is a built-in's name or any function of two objects. Advice goes to the logger "vindex".
"""

from typing import TYPE_CHECKING, Any

from ._answers import Answer, Entry, Vote
from ._build import build, open, repair, verify
from ._index import Index
from ._matrix import matrix, select
from ._measure import Program
from ._native import VindexError, __version__

if TYPE_CHECKING:
    from .sklearn import NeighborsTransformer as NeighborsTransformer

__all__ = [
    "Answer",
    "Entry",
    "Index",
    "Program",
    "VindexError",
    "Vote",
    "__version__",
    "build",
    "matrix",
    "open",
    "repair",
    "select",
    "verify",
]


def __getattr__(name: str) -> Any:
    # scikit-learn is needed only by those who ask for it.
    if name == "NeighborsTransformer":
        from .sklearn import NeighborsTransformer

        return NeighborsTransformer
    raise AttributeError(f"module 'vindex' has no attribute {name!r}")
