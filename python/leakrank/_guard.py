"""A lock for what the library lets only one thread use at a time."""

import os
import threading
from contextlib import AbstractContextManager
from weakref import WeakSet


class Guard:
    def __init__(self, guarded: str) -> None:
        self._guarded = guarded
        self._lock = threading.Lock()
        self._orphaned = False
        _guards.add(self)

    def __call__(self) -> AbstractContextManager[bool]:
        """The lock itself, since Ctrl-C could skip a release that was written in Python."""
        if self._orphaned:
            raise RuntimeError(f"another thread was using {self._guarded} when the process forked")
        return self._lock


def _find_orphans() -> None:
    """The thread that held a lock does not exist in the child, and left its work half done."""
    for guard in _guards:
        guard._orphaned = guard._lock.locked()


_guards: WeakSet[Guard] = WeakSet()
os.register_at_fork(after_in_child=_find_orphans)
