"""What runs where the measure does: the calls, a worker's cache, and the way home for an exception."""

import asyncio
import contextlib
import functools
import inspect
import os
import pickle
import socket
import sys
import threading
import time
import traceback
from collections import OrderedDict, defaultdict
from collections.abc import Awaitable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

Key = TypeVar("Key")
Pairs = list[tuple[int, int]]
Result = float | None | tuple[float | None, float | None]
"""None is no match. A measure that answers both ways gives two."""
Results = Iterator[tuple[int, Result | BaseException]]
Job = list[tuple[int, tuple[bytes, bytes]]]

LONGEST_BATCH = 1024
CACHED_BYTES = 512 << 20
CACHED_CALLS = 8


def measure_pairs(call: Any, encoded: Mapping[Key, bytes], job: list[tuple[int, tuple[Key, Key]]]) -> Results:
    """Each pair's number with its result, or with the exception of its call."""
    decoded: dict[Key, Any] = {}
    for part in _batches(job) if call.batch else ([item] for item in job):
        results: list[Result] | list[Exception]
        try:
            first, others = part[0][1][0], [other for _, (_, other) in part]
            decoded.update({key: call.decode(encoded[key]) for key in [first, *others] if key not in decoded})
            if call.batch:
                returned = _awaited(call.distance(decoded[first], [decoded[key] for key in others]))
                results = _one_each(returned, len(others), call.both_ways)
            else:
                results = [_result(_awaited(call.distance(decoded[first], decoded[others[0]])), call.both_ways)]
        except Exception as error:
            results = [error] * len(part)
        yield from zip([number for number, _ in part], results, strict=True)


_loop_lock = threading.Lock()


@functools.cache
def _event_loop(process: int) -> asyncio.AbstractEventLoop:
    """The one loop of a process on which `async def` measures run, so that they can share their connections."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="vindex-async", daemon=True).start()
    return loop


def _awaited(returned: Any) -> Any:
    if isinstance(returned, float) or not inspect.isawaitable(returned):
        return returned

    async def wait(awaitable: Awaitable[Any]) -> Any:
        return await awaitable

    with _loop_lock:
        loop = _event_loop(os.getpid())
    future = asyncio.run_coroutine_threadsafe(wait(returned), loop)
    try:
        return future.result()
    finally:
        future.cancel()


def _result(returned: Any, both_ways: bool) -> Result:
    if returned is None:
        return (None, None) if both_ways else None
    if not both_ways:
        if isinstance(returned, tuple) and len(returned) == 2:
            raise TypeError(f"the measure returned {returned!r}; if those are both directions, pass both_ways=True")
        return _number(returned)
    if not hasattr(returned, "__len__") or len(returned) != 2:
        raise TypeError(f"with both_ways=True a measure returns the values for (a, b) and (b, a), not {returned!r}")
    return _number(returned[0]), _number(returned[1])


def _number(result: Any) -> float | None:
    """Numbers from a file are arrays of one value, and so is their difference."""
    return None if result is None else float(result.item() if getattr(result, "shape", None) == (1,) else result)


def _batches(job: list[tuple[int, tuple[Key, Key]]]) -> Iterator[list[tuple[int, tuple[Key, Key]]]]:
    """Parts of a job whose pairs have the same first object."""
    groups = defaultdict(list)
    for item in job:
        groups[item[1][0]].append(item)
    for group in groups.values():
        yield from (group[start : start + LONGEST_BATCH] for start in range(0, len(group), LONGEST_BATCH))


def _one_each(results: Any, objects: int, both_ways: bool) -> list[Result]:
    if not isinstance(results, Iterable) or getattr(results, "ndim", 1) == 0:
        raise TypeError(f"with batch=True a measure returns a number for each object of its list, not {results!r}")
    numbers = [_result(result, both_ways) for result in results]
    if len(numbers) != objects:
        raise ValueError(f"the measure returned {len(numbers)} numbers for {objects} objects")
    return numbers


class WorkerTraceback(Exception):
    """Where an exception was raised in a worker. It stands as that exception's cause."""


@dataclass
class Raised:
    """An exception that keeps its traceback when it is pickled, and cannot fail to be."""

    error: BaseException

    def __reduce__(self) -> tuple[Any, tuple[bytes, str]]:
        return _arrived, (_pickled(self.error), "\n" + "".join(traceback.format_exception(self.error)))


def _pickled(error: BaseException) -> bytes:
    """As its class has it; else past its `__init__`, with what can be pickled of it; else as text."""
    data = _dumped(error)
    if data and str(pickle.loads(data)) == str(error):
        return data
    arguments = tuple(argument if _dumped(argument) else repr(argument) for argument in error.args)
    state = {name: value for name, value in vars(error).items() if _dumped(value)}
    bare = _dumped(_Bare(type(error), arguments, state))
    return bare or pickle.dumps(RuntimeError(f"{type(error).__qualname__}: {error}"))


def _dumped(value: Any) -> bytes | None:
    """A pickle that loads again. An executor that has sent a class by value has imported cloudpickle."""
    for pickler in filter(None, (pickle, sys.modules.get("cloudpickle"))):
        with contextlib.suppress(Exception):
            pickle.loads(data := pickler.dumps(value))
            return bytes(data)
    return None


@dataclass
class _Bare:
    kind: type[BaseException]
    args: tuple[Any, ...]
    state: dict[str, Any]

    def __reduce__(self) -> tuple[Any, ...]:
        return _without_init, (self.kind, self.args), self.state


def _without_init(kind: type[BaseException], args: tuple[Any, ...]) -> BaseException:
    error = kind.__new__(kind)
    error.args = args
    return error


def _arrived(data: bytes, trace: str) -> Raised:
    try:
        error = pickle.loads(data)
    except Exception:
        # Its class is in a module that only the worker has.
        error = RuntimeError(trace.strip().splitlines()[-1])
    error.__cause__ = WorkerTraceback(trace)
    return Raised(error)


@dataclass
class Reply:
    results: list[tuple[int, Result | Raised]]
    missing: set[bytes]
    seconds: float
    worker: tuple[str, int, int]


class Cache:
    """What a worker process has been sent, the least recently used first."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.objects: OrderedDict[bytes, bytes] = OrderedDict()
        self.calls: OrderedDict[bytes, Any] = OrderedDict()
        self.size = 0

    def take(self, keys: set[bytes], sent: dict[bytes, bytes]) -> dict[bytes, bytes]:
        with self.lock:
            self.size += sum(len(data) for key, data in sent.items() if key not in self.objects)
            self.objects.update(sent)
            found = {key: self.objects[key] for key in keys if key in self.objects}
            for key in found:
                self.objects.move_to_end(key)
            while self.size > CACHED_BYTES:
                self.size -= len(self.objects.popitem(last=False)[1])
            return found

    def call(self, key: bytes, sent: Any) -> Any:
        with self.lock:
            if (call := self.calls.pop(key, sent)) is not None:
                self.calls[key] = call
            if len(self.calls) > CACHED_CALLS:
                self.calls.popitem(last=False)
            return call


_caches: defaultdict[int, Cache] = defaultdict(Cache)
"""By process, since a forked one may have been left a lock that is held."""


@dataclass(repr=False, eq=False)
class Task:
    """It is one opaque callable, since Dask would search plain arguments item by item."""

    call_key: bytes
    call: Any
    """None if the worker is thought to have it."""
    job: Job
    sent: dict[bytes, bytes]

    def __call__(self) -> Reply:
        keys, cache = {key for _, pair in self.job for key in pair}, _caches[os.getpid()]
        found, call, start = cache.take(keys, self.sent), cache.call(self.call_key, self.call), time.perf_counter()
        possible = [item for item in self.job if all(key in found for key in item[1])]
        results = []
        for number, value in measure_pairs(call, found, possible) if call else ():
            results.append((number, value))
            # Whether to go on after a failure is decided at home, where the rest is sent out again.
            if isinstance(value, BaseException) and not call.batch:
                break
        return Reply(
            [(number, Raised(value) if isinstance(value, BaseException) else value) for number, value in results],
            keys - found.keys() | ({self.call_key} if call is None else set()),
            time.perf_counter() - start,
            (socket.gethostname(), os.getpid(), threading.get_ident()),
        )
