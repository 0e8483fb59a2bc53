"""Spreads batches of calls over an executor.

Workers keep the measure and the objects that they have been sent, so a task mostly holds only their keys. A
worker that lacks one says so, and the task goes out again with it. That works under any executor
and survives the loss of a worker. On Dask, tasks also go to the worker that has their objects.
"""

import hashlib
import math
import os
import queue
import time
import uuid
from collections import Counter, defaultdict, deque
from collections.abc import Iterable
from typing import Any, NamedTuple

from ._worker import Job, Pairs, Raised, Reply, Results, Task

# A task's calls are safe only once it has returned, so it should not run for long.
TASK_SECONDS = 2.0
FIRST_TASK_PAIRS = 4
# An adaptive cluster grows only if it sees some more seconds of work than its workers have in hand.
DASK_TASKS_PER_THREAD = 8
RECOUNT_SECONDS = 1.0


class Order(NamedTuple):
    job: Job
    worker: str | None
    missing: set[bytes]
    """What a worker has said that it lacks for this job."""


class Pool:
    """Any executor. Its tasks cannot be aimed, so each slot's worker is None."""

    tasks_per_slot = 1
    retries = 0

    def __init__(self, executor: Any) -> None:
        self.executor = executor
        self.seen: set[object] = set()

    def slots(self) -> list[str | None]:
        """One that does not tell its size gets twice the workers that have answered, which finds the others."""
        size = getattr(self.executor, "_max_workers", None)
        return [None] * (size or 2 * max(len(self.seen), os.cpu_count() or 1))

    def submit(self, tasks: list[tuple[Task, str | None]]) -> list[Any]:
        """A future for each task, which comes with its worker."""
        return [self.executor.submit(task) for task, _ in tasks]

    def replies(self, finished: list[Any]) -> Iterable[Reply]:
        return (future.result() for future in finished)


class Cluster(Pool):
    """A Dask client, with the options of its executor. Each message to its scheduler is slow, so one has many tasks."""

    tasks_per_slot = DASK_TASKS_PER_THREAD

    def __init__(self, client: Any, options: dict[str, Any]) -> None:
        super().__init__(client)
        self.options = {name: value for name, value in options.items() if name != "pure"}
        # Dask sees no exception of the measure's, which comes back among the task's results.
        self.retries = options.get("retries") or 0
        self.threads: list[str | None] = []
        self.counted_at = -math.inf

    def slots(self) -> list[str | None]:
        if time.monotonic() - self.counted_at > RECOUNT_SECONDS:
            workers = sorted(self.executor.nthreads().items())
            is_aimed = not (self.options.get("workers") or self.options.get("resources"))
            self.threads = [worker if is_aimed else None for worker, count in workers for _ in range(count)] or [None]
            self.counted_at = time.monotonic()
        return self.threads

    def submit(self, tasks: list[tuple[Task, str | None]]) -> list[Any]:
        from dask.base import annotate
        from dask.delayed import delayed

        def aimed(task: Task, worker: str | None) -> Any:
            key = f"vindex-{uuid.uuid4().hex}"
            aim = {} if worker is None else {"workers": [worker], "allow_other_workers": True}
            with annotate(**aim):
                return delayed(task, name=key, traverse=False)(dask_key_name=key)

        return list(self.executor.compute([aimed(*task) for task in tasks], optimize_graph=False, **self.options))

    def replies(self, finished: list[Any]) -> Iterable[Reply]:
        return list(self.executor.gather(finished))


class Spread:
    """Runs batches on a `concurrent.futures` executor, or on a Dask client or its executor."""

    def __init__(self, executor: Any, call: Any) -> None:
        if not hasattr(executor, "submit"):
            raise TypeError(f"an executor has a submit method, and a {type(executor).__name__} has none")
        client = getattr(executor, "_client", executor)
        self.pool = Cluster(client, getattr(executor, "_kwargs", {})) if hasattr(client, "nthreads") else Pool(executor)
        self.executor, self.call, self.call_key = executor, call, uuid.uuid4().bytes
        # What each worker is thought to have.
        self.held: defaultdict[str | None, set[bytes]] = defaultdict(set)
        # The next tasks without an aim that bring the measure along.
        self.bearers = getattr(executor, "_max_workers", 1)
        self.pairs_per_task = FIRST_TASK_PAIRS

    def __call__(self, encoded: list[bytes], pairs: Pairs) -> Results:
        keys = [hashlib.blake2b(data, digest_size=12).digest() for data in encoded]
        objects = dict(zip(keys, encoded, strict=True))
        waiting = deque((number, (keys[a], keys[b])) for number, (a, b) in enumerate(pairs))
        running: dict[Any, Order] = {}
        finished: queue.SimpleQueue[Any] = queue.SimpleQueue()
        failures: Counter[int] = Counter()

        def submit(orders: list[Order]) -> None:
            tasks = [(self.task(order, objects), order.worker) for order in orders]
            for future, order in zip(self.pool.submit(tasks) if tasks else [], orders, strict=True):
                running[future] = order
                future.add_done_callback(finished.put)

        try:
            while waiting or running:
                submit(self.orders(waiting, len(pairs), [order.worker for order in running.values()]))
                try:
                    futures = [finished.get(timeout=RECOUNT_SECONDS)]
                except queue.Empty:
                    continue
                futures += [finished.get() for _ in range(finished.qsize())]
                for future, reply in zip(futures, self.pool.replies(futures), strict=True):
                    job, worker, missing = running.pop(future)
                    failures.update(number for number, value in reply.results if isinstance(value, Raised))
                    done = {
                        number: value.error if isinstance(value, Raised) else value
                        for number, value in reply.results
                        if not isinstance(value, Raised) or failures[number] > self.pool.retries
                    }
                    yield from done.items()
                    self.learn(reply)
                    if rest := [item for item in job if item[0] not in done]:
                        submit([Order(rest, worker, missing | reply.missing)])
        finally:
            for future in running:
                future.cancel()

    def orders(self, waiting: deque[Any], pairs_in_batch: int, busy: list[str | None]) -> list[Order]:
        """Takes the waiting pairs that may go out now."""
        slots = self.pool.slots()
        # Each slot gets the same number of tasks, so that they end together.
        per_slot = pairs_in_batch / len(slots)
        size = math.ceil(per_slot / math.ceil(per_slot / self.pairs_per_task))
        workers = self.idle(slots, busy)[: math.ceil(len(waiting) / size)]
        return [Order([waiting.popleft() for _ in range(min(size, len(waiting)))], worker, set()) for worker in workers]

    def idle(self, slots: list[str | None], busy: list[str | None]) -> list[str | None]:
        """A worker for each task that may go out now, the least busy first."""
        tasks, idle = Counter(busy), []
        for worker in slots * self.pool.tasks_per_slot:
            tasks[worker] -= 1
            idle += [worker] if tasks[worker] < 0 else []
        return idle

    def task(self, order: Order, objects: dict[bytes, bytes]) -> Task:
        job, worker, missing = order
        needed, held = {key for _, pair in job for key in pair}, self.held[worker]
        sent = {key: objects[key] for key in needed if key in missing or key not in held}
        is_bearer = worker is None and self.bearers > 0
        brings_call = is_bearer or self.call_key in missing or self.call_key not in held
        self.bearers -= is_bearer
        held |= {*needed, self.call_key}
        return Task(self.call_key, self.call if brings_call else None, job, sent)

    def learn(self, reply: Reply) -> None:
        self.pool.seen.add(reply.worker)
        if self.call_key in reply.missing:
            # The task may come back to another worker, and this one would never learn.
            self.bearers = 2
        if reply.results:
            fitting = TASK_SECONDS * len(reply.results) / max(reply.seconds, 1e-6)
            self.pairs_per_task = max(1, min(int(fitting), 4 * self.pairs_per_task, 1 << 16))
