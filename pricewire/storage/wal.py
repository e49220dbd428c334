"""SQLite's write-ahead log: syncing it and checkpointing it in threads, so that a commit waits for neither.

A crash keeps a prefix of the log's commits. So later work may build on a commit at once, as long as nothing is told
to another program before that commit has been synced.
"""

import asyncio
import os
import queue
import sqlite3
import threading
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from sqlalchemy import Connection

from pricewire.core.errors import Unavailable
from pricewire.runtime.tasks import resolve_future
from pricewire.storage.prepared import execute_on_sqlite

_FULL_SIZE = 32 * 2**20
_LOOK_AT_SIZE_EVERY = 0.25
LOG_PRAGMAS = ("wal_autocheckpoint=0", f"journal_size_limit={_FULL_SIZE}")
"""For the connections that write. The file is cut to this size when the log restarts, so a larger one is full."""
AfterSync = Callable[[Unavailable | None], object]
_sync_file = getattr(os, "fdatasync", os.fsync)


class WriteAheadLog:
    def __init__(self, connection: Connection) -> None:
        """`connection` must stay open, since the last one to close deletes the log."""
        execute_on_sqlite(connection, "SELECT count(*) FROM sqlite_master", ())  # makes the file
        _, ((path,),) = execute_on_sqlite(connection, "SELECT file FROM pragma_database_list LIMIT 1", ())
        self._file = os.open(f"{path}-wal", os.O_RDWR)
        self._checkpointer = sqlite3.connect(path, check_same_thread=False)
        self.failure: Unavailable | None = None
        """Set for good by a failed sync: the system may have dropped those pages, and with them all later commits."""
        self.should_restart = False
        """Whether it is full and nearly all checkpointed. Call `finish_checkpoint` before the next commit."""
        self._unsynced: deque[list[AfterSync]] = deque()
        """For each commit that is not on disk yet, what waits for it."""
        self._requests: queue.SimpleQueue[asyncio.AbstractEventLoop | None] = queue.SimpleQueue()
        self._closed = threading.Event()
        self._threads = [
            threading.Thread(target=work, name=name, daemon=True)
            for name, work in (("wal-sync", self._sync_when_asked), ("wal-checkpoint", self._checkpoint_when_full))
        ]
        for thread in self._threads:
            thread.start()

    def sync(self) -> None:
        """Begin to sync the commit that has just been made."""
        self._unsynced.append([])
        self._requests.put(asyncio.get_running_loop())

    def after_sync(self, callback: AfterSync) -> None:
        """Call back once every commit so far is on disk, or with the reason why it is not."""
        if self._unsynced:
            self._unsynced[-1].append(callback)
        else:
            callback(self.failure)

    async def on_disk(self) -> None:
        if self._unsynced or self.failure:
            synced = asyncio.get_running_loop().create_future()
            self.after_sync(partial(resolve_future, synced, None))
            await synced

    def finish_checkpoint(self) -> None:
        """Blocks. The next commit restarts the log, and syncs its new header, unless a reader still needs it."""
        self._checkpoint()
        self.should_restart = False

    async def close(self) -> None:
        with suppress(Unavailable):
            await self.on_disk()
        self._closed.set()
        self._requests.put(None)
        for thread in self._threads:
            await asyncio.to_thread(thread.join)
        os.close(self._file)
        self._checkpointer.close()

    def _sync_when_asked(self) -> None:
        while loop := self._requests.get():
            commits = 1
            while not self._requests.empty():
                self._requests.get()
                commits += 1
            try:
                _sync_file(self._file)
            except OSError as error:
                self.failure = Unavailable(f"the database cannot be synced ({error.strerror}); restart Pricewire")
            loop.call_soon_threadsafe(self._call_back, commits)

    def _call_back(self, commits: int) -> None:
        for _ in range(commits):
            for callback in self._unsynced.popleft():
                callback(self.failure)

    def _checkpoint_when_full(self) -> None:
        """Most of the copying is done here, while writes go on."""
        while not self._closed.wait(_LOOK_AT_SIZE_EVERY):
            if not self.should_restart and os.fstat(self._file).st_size > _FULL_SIZE:
                self._checkpoint()
                self.should_restart = True

    def _checkpoint(self) -> None:
        # One that fails loses nothing, and is tried again.
        with suppress(sqlite3.Error):
            self._checkpointer.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchall()
