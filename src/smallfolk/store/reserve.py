"""Room on the disk that is set aside for deleting.

SQLite logs a deletion before it makes it, so deleting needs room, just when people have none.
"""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar

from smallfolk.settings import folder, home

LEAST_BYTES, MOST_BYTES = 512_000, 16_000_000
_IN_USE: ContextVar[bool] = ContextVar("reserve_in_use", default=False)


def keep_reserve() -> None:
    """Grow the reserve until the largest store could be rewritten in it, as far as the disk allows."""
    from filelock import FileLock

    file = home() / "reserve"
    with suppress(OSError):  # The home is read-only, or a deletion holds the lock.
        largest = max((store.stat().st_size for store in home().glob("*.db")), default=0)
        disk = shutil.disk_usage(home())
        wanted = min(LEAST_BYTES + largest, MOST_BYTES, disk.total // 4)
        if not _IN_USE.get() and (not file.exists() or file.stat().st_size < wanted):
            with FileLock(f"{file}.lock", timeout=0), file.open("ab") as reserve:
                reserve.write(bytes(max(0, min(wanted - reserve.tell(), disk.free))))


@contextmanager
def room_to_delete() -> Iterator[None]:
    """If the disk is nearly full, give up the reserve for this block. Open the stores inside it."""
    from filelock import FileLock

    file = folder() / "reserve"
    if _IN_USE.get() or not file.exists() or shutil.disk_usage(file).free > 2 * MOST_BYTES:
        yield
        return
    lock, token = FileLock(f"{file}.lock"), _IN_USE.set(True)
    try:
        with suppress(OSError):  # The deletion itself tells of a read-only home.
            lock.acquire()
            file.write_bytes(b"")
        yield
    finally:
        lock.release()
        _IN_USE.reset(token)
        keep_reserve()
