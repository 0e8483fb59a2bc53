"""A measure that looks its values up in a matrix and counts its calls, for vindex and for its Python peers.

An object is its row number plus 1, in an array, since PyNNDescent takes a vector of zeros for no data.
"""

from typing import Any

import numba
import numba.extending
import numpy as np

CALLS = np.zeros(1, np.int64)


def objects_of(matrix: Any) -> Any:
    return np.arange(1, len(matrix) + 1, dtype=np.float32)[:, None]


def counted(matrix: Any) -> Any:
    def distance(a: Any, b: Any) -> float:
        CALLS[0] += 1
        return float(matrix[int(a[0]) - 1, int(b[0]) - 1])

    return distance


@numba.extending.intrinsic
def count_call(_: Any) -> Any:
    """Compiled code sees global arrays as constants, so it reaches the counter by its address."""

    def generate(context: Any, builder: Any, *_: Any) -> None:
        address, one = (context.get_constant(numba.int64, value) for value in (CALLS.ctypes.data, 1))
        builder.atomic_rmw("add", builder.inttoptr(address, one.type.as_pointer()), one, "monotonic")

    return numba.void(), generate


def compiled(matrix: Any) -> Any:
    """The same function for PyNNDescent, which takes only compiled ones."""

    @numba.njit
    def distance(a: Any, b: Any) -> float:
        count_call()
        return float(matrix[int(a[0]) - 1, int(b[0]) - 1])

    return distance


def one_by_one(function: Any, objects: Any, *rest: Any) -> Any:
    """ANNchor's hook for measuring many pairs, here in this process so that they are counted."""
    others, pairs = rest if len(rest) == 2 else (objects, *rest)
    return np.array([function(objects[i], others[j]) for i, j in pairs])


def take_calls() -> int:
    calls, CALLS[0] = int(CALLS[0]), 0
    return calls
