"""Have glibc reuse the tiles' memory. Fresh pages for every block take longer than the work."""

import ctypes
import os
import platform

_TRIM_THRESHOLD, _MMAP_THRESHOLD = -1, -3
"""The numbers of two settings of ``mallopt``."""
LARGEST_REUSED = 32 * 2**20
USUALLY_REUSED = 128 * 2**10


def reuse_freed_memory() -> None:
    """Keep freed blocks for this process, up to the limits that glibc would reach by itself."""
    _set_limits(block=LARGEST_REUSED, total=2 * LARGEST_REUSED)


def restore_trimming() -> None:
    """Go back to the limits that this process was started with, as dask starts its workers."""
    if total := os.environ.get("MALLOC_TRIM_THRESHOLD_"):
        _set_limits(block=USUALLY_REUSED, total=int(total))


def _set_limits(block: int, total: int) -> None:
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_MMAP_THRESHOLD, block)
        mallopt(_TRIM_THRESHOLD, total)
