"""One runner for many independent jobs: on this machine's cores, or on a Dask cluster."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Executor, ProcessPoolExecutor, as_completed
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TypeVar

from carat_sim.errors import UsageError

Job = TypeVar("Job")
Result = TypeVar("Result")
_CONNECT_SECONDS = 10
_MOST_WORKERS = 61 if sys.platform == "win32" else sys.maxsize  # Windows can wait for no more


@dataclass(frozen=True)
class Failure:
    reason: str


@contextmanager
def _executor(scheduler: str | None, jobs: int) -> Iterator[Executor]:
    if scheduler is None:
        pool = ProcessPoolExecutor(max(1, min(jobs, os.cpu_count() or 1, _MOST_WORKERS)))
        try:
            yield pool
        finally:
            pool.shutdown(cancel_futures=True)
        return
    try:
        from distributed import Client
    except ImportError:
        raise UsageError("--scheduler needs Dask: install carat-sim[cluster]") from None
    try:
        client = Client(scheduler, timeout=_CONNECT_SECONDS)
    except (OSError, ValueError) as error:
        raise UsageError(f"cannot reach a Dask scheduler at {scheduler}: {error}") from None
    with client:
        yield client.get_executor(pure=False)


def _attempt(function: Callable[[Job], Result], job: Job) -> Result | Failure:
    try:
        return function(job)
    except Exception as error:
        return Failure(f"{type(error).__name__}: {error}")


def run_jobs(
    function: Callable[[Job], Result],
    jobs: Sequence[Job],
    scheduler: str | None = None,
    finished: Callable[[Job, Result | Failure], object] = lambda job, result: None,
) -> list[Result | Failure]:
    """The results, in the order of the jobs. One job's failure costs no other."""
    results: dict[int, Result | Failure] = {}

    def run(batch: list[int]) -> None:
        with _executor(scheduler, len(batch)) as pool:
            futures = {pool.submit(_attempt, function, jobs[index]): index for index in batch}
            for future in as_completed(futures):
                if isinstance(error := future.exception(), BrokenExecutor) and len(batch) > 1:
                    continue
                index = futures[future]
                results[index] = Failure(f"its process died: {error}") if error else future.result()
                finished(jobs[index], results[index])

    run(list(range(len(jobs))))
    # A process that dies takes its whole pool along, so the jobs that were left each go alone.
    for index in sorted(set(range(len(jobs))) - set(results)):
        run([index])
    return [results[index] for index in range(len(jobs))]
