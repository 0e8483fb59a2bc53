"""Spreads batches of calls over an executor.

Workers keep the objects that they have been sent, so a task mostly holds only their hashes. A
worker that lacks one says so, and the task goes out again with it. That works under any executor
and survives the loss of a worker. On Dask, tasks also go to the worker that has their objects.
"""

import hashlib
import math
import os
import queue
import threading
import time
from collections import OrderedDict, defaultdict, deque
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

Key = TypeVar("Key")
Pairs = list[tuple[int, int]]
Results = Iterator[tuple[int, float | BaseException]]
Job = list[tuple[int, tuple[bytes, bytes]]]

# A task's calls are safe only once it has returned, so it should not run for long.
TASK_SECONDS = 2.0
FIRST_TASK_PAIRS = 4
LONGEST_BATCH = 1024
WORKER_CACHE_BYTES = 512 << 20


def measure_pairs(call: Any, encoded: Mapping[Key, bytes], job: list[tuple[int, tuple[Key, Key]]]) -> Results:
    """Each pair's number with its distance. An exception takes the distance's place, and is the last."""
    decoded: dict[Key, Any] = {}
    for part in _batches(job) if call.batch else ([item] for item in job):
        try:
            first, others = part[0][1][0], [other for _, (_, other) in part]
            decoded.update({key: call.decode(encoded[key]) for key in [first, *others] if key not in decoded})
            if call.batch:
                results = _one_each(call.distance(decoded[first], [decoded[key] for key in others]), len(others))
            else:
                results = [float(call.distance(decoded[first], decoded[others[0]]))]
        except Exception as error:
            yield part[0][0], error
            return
        yield from zip([number for number, _ in part], results, strict=True)


def _batches(job: list[tuple[int, tuple[Key, Key]]]) -> Iterator[list[tuple[int, tuple[Key, Key]]]]:
    """Parts of a job whose pairs have the same first object."""
    groups = defaultdict(list)
    for item in job:
        groups[item[1][0]].append(item)
    for group in groups.values():
        yield from (group[start : start + LONGEST_BATCH] for start in range(0, len(group), LONGEST_BATCH))


def _one_each(results: Any, objects: int) -> list[float]:
    if not isinstance(results, Iterable) or getattr(results, "ndim", 1) == 0:
        raise TypeError(f"with batch=True a measure returns a number for each object of its list, not {results!r}")
    numbers = list(map(float, results))
    if len(numbers) != objects:
        raise ValueError(f"the measure returned {len(numbers)} numbers for {objects} objects")
    return numbers


@dataclass
class Reply:
    results: list[tuple[int, float | BaseException]]
    missing: set[bytes]
    seconds: float


class Cache:
    """The objects that a worker process has been sent, the least recently used first."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.objects: OrderedDict[bytes, bytes] = OrderedDict()
        self.size = 0

    def take(self, keys: set[bytes], sent: dict[bytes, bytes]) -> dict[bytes, bytes]:
        with self.lock:
            self.size += sum(len(data) for key, data in sent.items() if key not in self.objects)
            self.objects.update(sent)
            found = {key: self.objects[key] for key in keys if key in self.objects}
            for key in found:
                self.objects.move_to_end(key)
            while self.size > WORKER_CACHE_BYTES:
                self.size -= len(self.objects.popitem(last=False)[1])
            return found


_cache = Cache()


@dataclass(repr=False, eq=False)
class Task:
    """What runs on a worker. It is one opaque callable, since Dask would search plain arguments item by item."""

    call: Any
    job: Job
    sent: dict[bytes, bytes]

    def __call__(self) -> Reply:
        keys = {key for _, pair in self.job for key in pair}
        found, start = _cache.take(keys, self.sent), time.perf_counter()
        possible = [item for item in self.job if all(key in found for key in item[1])]
        return Reply(list(measure_pairs(self.call, found, possible)), keys - found.keys(), time.perf_counter() - start)


class Spread:
    """Runs batches on a `concurrent.futures` executor, or on a Dask client or its executor."""

    def __init__(self, executor: Any, call: Any) -> None:
        if not hasattr(executor, "submit"):
            raise TypeError(f"an executor has a submit method, and a {type(executor).__name__} has none")
        client = getattr(executor, "_client", executor)
        self.executor, self.call = executor, call
        self.dask = client if hasattr(client, "nthreads") else None
        # What each worker is thought to have. Where tasks cannot be aimed, there is one entry.
        self.held: defaultdict[str | None, set[bytes]] = defaultdict(set)
        self.pairs_per_task = FIRST_TASK_PAIRS
        self.slots: list[str | None] = []
        self.counted_at = -math.inf

    def __call__(self, encoded: list[bytes], pairs: Pairs) -> Results:
        keys = [hashlib.blake2b(data, digest_size=12).digest() for data in encoded]
        objects = dict(zip(keys, encoded, strict=True))
        waiting = deque((number, (keys[a], keys[b])) for number, (a, b) in enumerate(pairs))
        idle = self.current_slots()
        share = math.ceil(len(pairs) / len(idle))
        running: dict[Any, tuple[Job, str | None, set[bytes]]] = {}
        finished: queue.SimpleQueue[Any] = queue.SimpleQueue()

        def submit(job: Job, worker: str | None, missing: set[bytes]) -> None:
            needed = {key for _, pair in job for key in pair}
            sent = {key: objects[key] for key in needed if key in missing or key not in self.held[worker]}
            self.held[worker] |= needed
            future = self.submit(worker, job, sent)
            running[future] = job, worker, missing
            future.add_done_callback(finished.put)

        try:
            while waiting or running:
                while waiting and idle:
                    submit(
                        [waiting.popleft() for _ in range(min(share, self.pairs_per_task, len(waiting)))],
                        idle.pop(),
                        set(),
                    )
                future = finished.get()
                job, worker, missing = running.pop(future)
                reply: Reply = future.result()
                yield from reply.results
                if reply.results:
                    fitting = TASK_SECONDS * len(reply.results) / max(reply.seconds, 1e-6)
                    self.pairs_per_task = max(1, min(int(fitting), 4 * self.pairs_per_task, 1 << 16))
                if reply.missing:
                    submit(
                        [item for item in job if not reply.missing.isdisjoint(item[1])], worker, missing | reply.missing
                    )
                else:
                    idle.append(worker)
        finally:
            for future in running:
                future.cancel()

    def submit(self, worker: str | None, job: Job, sent: dict[bytes, bytes]) -> Any:
        task = Task(self.call, job, sent)
        if self.dask is None:
            return self.executor.submit(task)
        return self.dask.submit(task, pure=False, workers=worker, allow_other_workers=worker is not None)

    def current_slots(self) -> list[str | None]:
        """A worker for each task that can run at once. A cluster may grow or shrink."""
        if time.monotonic() - self.counted_at > TASK_SECONDS:
            self.counted_at = time.monotonic()
            if self.dask is None:
                self.slots = [None] * getattr(self.executor, "_max_workers", os.cpu_count() or 1)
            else:
                threads = sorted(self.dask.nthreads().items())
                self.slots = [worker for worker, count in threads for _ in range(count)] or [None]
        return list(self.slots)
