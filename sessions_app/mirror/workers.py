"""Spread the reading of logs over worker processes, a few stretches ahead of the one writer."""

import gc
import os
import threading
from collections import deque
from collections.abc import Iterator

from sessions_app.lib.processes import follow_parent

from .rows import Batch, Job, read_jobs

# Less than this is read before a worker could start.
_POOL_THRESHOLD_BYTES = 4 * 2**20
# A group is one transaction and one segment of the index, and fewer segments take less space.
_LARGEST_GROUP_BYTES = 10 * 2**20
_SMALLEST_GROUP_BYTES = 2**19
# One writer cannot keep up with more.
_MOST_WORKERS = 3
# A server reads its homes side by side.
_ONE_POOL = threading.Lock()

Portion = tuple[list[Batch], list[Job]]  # rows, and the jobs that are still to do


def read_all(jobs: list[Job], unread_bytes: int) -> Iterator[list[Batch]]:
    """Yield rows in portions that each suit one short transaction. A log's stretches come in order."""
    groups = deque(_grouped(jobs))
    if unread_bytes >= _POOL_THRESHOLD_BYTES and _ONE_POOL.acquire(blocking=False):
        try:
            yield from _read_in_pool(groups)
        finally:
            _ONE_POOL.release()
    while groups:
        batches, rest = read_jobs(groups.popleft())
        if rest:
            groups.appendleft(rest)
        yield batches


def _grouped(jobs: list[Job]) -> Iterator[list[Job]]:
    """They get smaller towards the end, so that no process is left with much to do when the others have finished."""
    group: list[Job] = []
    size, left = 0, sum(job.log.size for job in jobs)
    for job in jobs:
        group.append(job)
        size += job.log.size
        left -= job.log.size
        if size >= min(_LARGEST_GROUP_BYTES, max(_SMALLEST_GROUP_BYTES, left // 5)):
            yield group
            group, size = [], 0
    if group:
        yield group


def _read_in_pool(groups: deque[list[Job]]) -> Iterator[list[Batch]]:
    import multiprocessing
    from concurrent.futures import Future, ProcessPoolExecutor

    # One core is the writer's.
    count = min(max(1, (os.cpu_count() or 1) - 1), _MOST_WORKERS, len(groups))
    # Forking a server that has threads is unsafe, and Windows cannot.
    with ProcessPoolExecutor(count, multiprocessing.get_context("spawn"), _start_worker) as pool:
        running: deque[Future[Portion]] = deque()

        def hand_out() -> None:
            # A log is read in order, so with one left the writer has nothing to read, and takes over the packing.
            while groups and len(running) <= count:
                is_last = len(groups) == 1 and not running
                running.append(pool.submit(read_jobs if is_last else _read_storable, groups.popleft()))

        hand_out()
        while running:
            # The writer reads too, instead of waiting.
            is_idle = groups and not running[0].done()
            batches, rest = read_jobs(groups.popleft()) if is_idle else running.popleft().result()
            if rest:
                groups.appendleft(rest)
            hand_out()
            yield batches


def _read_storable(jobs: list[Job]) -> Portion:
    batches, rest = read_jobs(jobs)
    for batch in batches:
        batch.make_storable()
    return batches, rest


def _start_worker() -> None:
    follow_parent()
    # Rows hold no reference cycles, so collecting only costs time.
    gc.disable()
