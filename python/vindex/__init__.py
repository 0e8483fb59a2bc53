"""An on-disk nearest-neighbour index for dissimilarities that are expensive and often no metric.

    import vindex

    index = vindex.build("words.vindex", ["heron", "herring", "melon"], measure="edit")
    answer = index.query("lemon", k=2)
    print(answer.ids, answer.distances, answer.calls, answer.exact)

The measure is a built-in's name or any function of two objects. Advice goes to the logger "vindex".
"""

from ._answers import Answer, Entry, Vote
from ._index import Index, build, open
from ._matrix import matrix, select
from ._native import VindexError, __version__

__all__ = ["Answer", "Entry", "Index", "VindexError", "Vote", "__version__", "build", "matrix", "open", "select"]
