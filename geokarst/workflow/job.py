"""What every command that writes results needs around it: a draft folder, workers, a writer."""

import os
from collections.abc import Iterator
from concurrent.futures import Executor, Future
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from functools import partial

import rasterio
import xarray as xr

from geokarst._core import progress
from geokarst._core.compiling import announcing_compiling
from geokarst._core.numerics.threads import one_blas_thread
from geokarst._core.tiling import workspace
from geokarst._core.tiling.memory import reuse_freed_memory
from geokarst.geotiff import GDAL_CACHE, write_geotiff
from geokarst.workflow.folder import Draft, results_folder


@dataclass
class Job:
    """A command at work on its draft.

    Attributes
    ----------
    writing
        The GeoTIFFs that were started, by their paths in the draft. None stands for one that had
        no worker to wait for.
    """

    draft: Draft
    pool: Executor | None
    writing: dict[str, Future | None] = field(default_factory=dict)

    def write(self, name: str, layer: xr.DataArray) -> None:
        """Start writing a GeoTIFF, and return while it is compressed."""
        # A cluster runs a task again if its worker is lost, perhaps after it had finished.
        write = partial(write_geotiff, layer, self.draft.folder / name, overwrite=True)
        if self.pool is None:
            write()
            self.writing[name] = None
        else:
            self.writing[name] = self.pool.submit(workspace.alone(write))


@contextmanager
def job(
    out: str | os.PathLike[str],
    *,
    overwrite: bool = False,
    threads: int | None = None,
    scheduler: str | None = None,
) -> Iterator[Job]:
    """Yield a job whose results appear in ``out`` once all of them are complete.

    Parameters
    ----------
    overwrite
        Replace the results of an earlier run.
    threads
        How many tiles to work on at once.
    scheduler
        The address of a dask.distributed scheduler whose workers are to do the work.
    """
    reuse_freed_memory()
    with ExitStack() as stack:
        draft = stack.enter_context(results_folder(out, overwrite=overwrite))
        space = workspace.current()
        space = replace(space, scratch=draft.scratch, threads=threads or space.threads)
        if scheduler is not None:
            from geokarst._core.tiling.cluster import connect

            space = replace(space, cluster=stack.enter_context(connect(scheduler, draft.scratch)))
        stack.enter_context(workspace.using(space))
        stack.enter_context(announcing_compiling())
        stack.enter_context(rasterio.Env(GDAL_CACHEMAX=GDAL_CACHE))
        # The tiles already fill the cores.
        stack.enter_context(one_blas_thread())
        work = Job(draft, stack.enter_context(workspace.executor()))
        yield work
        progress.begin("Finishing the files")
        for future in filter(None, work.writing.values()):
            future.result()
