"""Set up the command's own process before any numerical library is imported, and end it."""

import atexit
import gc
import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.util import find_spec
from pathlib import Path

DATA_VARIABLES = ("PROJ_LIB", "PROJ_DATA", "GDAL_DATA", "GDAL_DRIVER_PATH")
THREAD_VARIABLES = (
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "OMP_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
)


def prepare_process() -> None:
    """Make the choices that suit a process which runs one command and ends."""
    forget_foreign_data()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # a pipe's encoding may lack × or µ
    # The tiles fill the cores, so BLAS need not start threads, which spin while it loads.
    os.environ.update(dict.fromkeys(THREAD_VARIABLES, "1"))
    # The libraries make about half a million lasting objects, which need no search for cycles.
    gc.set_threshold(1_000_000)


@contextmanager
def ending_quickly() -> Iterator[None]:
    """After an orderly exit from the block, spare Python the freeing of each object in turn.

    The exit handlers that were registered inside the block still run, since the last goes first.
    """
    status = None

    def end() -> None:
        if isinstance(status, int):
            with suppress(OSError):  # Python then reports the stream in its own way
                for stream in filter(None, (sys.stdout, sys.stderr)):
                    stream.flush()
                os._exit(status)

    atexit.register(end)
    try:
        yield
    except SystemExit as ending:
        status = ending.code
        raise


def forget_foreign_data() -> None:
    """Drop the variables that QGIS and PostGIS set for everyone, if we have data of our own."""
    rasterio = find_spec("rasterio")
    in_wheel = Path(str(rasterio and rasterio.origin)).with_name("proj_data")
    in_conda = [Path(sys.prefix, share, "proj") for share in ("share", "Library/share")]
    if any(folder.is_dir() for folder in (in_wheel, *in_conda)):
        for name in DATA_VARIABLES:
            if not Path(os.environ.get(name, sys.prefix)).is_relative_to(sys.prefix):
                del os.environ[name]
