"""The machine's cores, shared among this run's steps and among all the runs on one store."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import ExitStack, asynccontextmanager

from onnx_matrix.engine.resources import cores
from onnx_matrix.environments.claims import Claim
from onnx_matrix.environments.store import Store


class Slots:
    def __init__(self, store: Store, parallel: int) -> None:
        self._store = store
        self._own = asyncio.Semaphore(parallel)
        self._cores = [f"core-{number}" for number in range(max(parallel, cores()))]

    @asynccontextmanager
    async def one(self) -> AsyncIterator[None]:
        async with self._own:
            # Whoever waits holds the queue, so that a run which has just given up a core can't take it straight back.
            queue = await self._any_of(["cores-queue"])
            try:
                core = await self._any_of(self._cores)
            finally:
                queue.release()
            try:
                yield
            finally:
                core.release()

    @asynccontextmanager
    async def all(self) -> AsyncIterator[None]:
        """Once the steps under way have ended. No other starts meanwhile, in any run on the store."""
        with ExitStack() as held:
            for name in ("cores-queue", *self._cores):
                held.callback((await self._any_of([name])).release)
            yield

    async def _any_of(self, names: list[str]) -> Claim:
        """Only another run can be in the way, and a file lock is all that tells of it."""
        while not (taken := next((each for each in map(self._store.claim, names) if each.acquire(wait=False)), None)):
            await asyncio.sleep(0.01)
        return taken
