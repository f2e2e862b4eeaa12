"""What every command that writes results needs around it: a draft folder, workers, a writer."""

import os
from collections.abc import Iterator, Mapping
from concurrent.futures import Executor, Future
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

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
    """A command at work on its draft."""

    draft: Draft
    pool: Executor | None
    started: set[str] = field(default_factory=set)
    pending: list[Future] = field(default_factory=list)

    def write(self, layers: Mapping[str, xr.DataArray]) -> None:
        """Start writing GeoTIFFs under these names, and return while they are compressed."""
        for name, layer in layers.items():
            self.started.add(name)
            path = Path(self.draft.folder, name)
            if self.pool is None:
                write_geotiff(layer, path)
            else:
                # A cluster runs a task again if its worker is lost, perhaps after it had finished.
                write = workspace.alone(partial(write_geotiff, overwrite=True))
                self.pending.append(self.pool.submit(write, layer, path))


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
        started = Job(draft, stack.enter_context(workspace.executor()))
        yield started
        progress.begin("Finishing the files")
        for future in started.pending:
            future.result()
