"""Write grids in each format from its specification, sharing no code with the readers."""

import struct
import zlib
from dataclasses import dataclass

import numpy as np
import rasterio
import xarray as xr


@dataclass
class Sample:
    """North-up values, and the centre of the south-west cell."""

    values: np.ndarray
    west: float = 500_005.0
    south: float = 5_100_010.0
    dx: float = 10.0
    dy: float = 20.0

    @property
    def x(self):
        return self.west + self.dx * np.arange(self.values.shape[1])

    @property
    def y(self):
        return self.south + self.dy * np.arange(self.values.shape[0])[::-1]

    def filled(self, blank):
        return np.where(np.isnan(self.values), blank, self.values)

    def check(self, layer):
        np.testing.assert_array_equal(layer, self.values)
        np.testing.assert_allclose(layer.x, self.x, rtol=0, atol=1e-6)
        np.testing.assert_allclose(layer.y, self.y, rtol=0, atol=1e-6)


def lopsided(rows=4, columns=6, seed=0, **place):
    """Return a grid with a gap, whose values are exact in single precision."""
    values = np.random.default_rng(seed).integers(-2000, 2000, (rows, columns)) / 4
    values[0, 1] = np.nan
    return Sample(values, **place)


def lines(values):
    return "".join(" ".join(map(repr, row)) + "\n" for row in values.tolist())


def surfer_ascii(path, grid):
    rows, columns = grid.values.shape
    header = f"DSAA\n{columns} {rows}\n{grid.west} {grid.x[-1]}\n{grid.south} {grid.y[0]}\n0 1\n"
    path.write_text(header + lines(grid.filled(1.70141e38)[::-1]))


def surfer6(path, grid):
    limits = grid.west, grid.x[-1], grid.south, grid.y[0], 0, 1
    header = struct.pack("<4s2h6d", b"DSBB", *grid.values.shape[::-1], *limits)
    path.write_bytes(header + grid.filled(1.70141e38)[::-1].astype("<f4").tobytes())


def surfer7(path, grid):
    data = grid.filled(1.70141e38)[::-1].astype("<f8").tobytes()
    place = grid.west, grid.south, grid.dx, grid.dy, 0, 1, 0, 1.70141e38
    header = struct.pack("<4s2i4s3i8d", b"DSRB", 4, 1, b"GRID", 72, *grid.values.shape, *place)
    path.write_bytes(header + struct.pack("<4si", b"DATA", len(data)) + data)


def esri(path, grid):
    rows, columns = grid.values.shape
    path.write_text(
        f"ncols {columns}\nnrows {rows}\nxllcorner {grid.west - grid.dx / 2}\n"
        f"yllcorner {grid.south - grid.dy / 2}\ndx {grid.dx}\ndy {grid.dy}\nNODATA_value -777\n"
        + lines(grid.filled(-777))
    )


def zmap(path, grid, field="{:15.4f}"):
    rows, columns = grid.values.shape
    text = (
        f"! by a@b\n@name, GRID, 4\n{len(field.format(0))}, -777.0, , 4, 1\n"
        f"{rows}, {columns}, {grid.west}, {grid.x[-1]}, {grid.south}, {grid.y[0]}\n0, 0, 0\n@\n"
    )
    for column in grid.filled(-777).T:
        for start in range(0, rows, 4):
            text += "".join(map(field.format, column[start : start + 4])) + "\n"
    path.write_text(text)


def gxf_header(grid, sense=1, extra=""):
    """Return the header and the values in the order of the file."""
    v = grid.values
    stored = {
        **{1: v[::-1], -1: v[::-1].T, 2: v.T, -2: v},
        **{3: v[:, ::-1], -3: v[:, ::-1].T, 4: v[::-1, ::-1].T, -4: v[::-1, ::-1]},
    }[sense]
    along, across = (grid.dx, grid.dy) if sense in (1, -2, 3, -4) else (grid.dy, grid.dx)
    return (
        f"A comment\n#POINTS\n{stored.shape[1]}\n#ROWS\n{stored.shape[0]}\n#PTSEPARATION\n{along}\n"
        f"#RWSEPARATION\n{across}\n#XORIGIN\n{grid.west}\n#YORIGIN\n{grid.south}\n"
        f"#SENSE\n{sense}\n{extra}",
        stored,
    )


def gxf(path, grid, sense=1, extra=""):
    header, stored = gxf_header(grid, sense, extra)
    path.write_text(f"{header}#DUMMY\n-777\n#GRID\n" + lines(np.nan_to_num(stored, nan=-777)))


def gxf_compressed(path, grid):
    def base90(number):
        return "!!!" if number < 0 else "".join(chr(37 + number // 90**p % 90) for p in (2, 1, 0))

    text, stored = gxf_header(grid, extra="#TRANSFORM\n0.25,-500\n#GTYPE\n3\n#GRID\n")
    for row in np.nan_to_num((stored + 500) * 4, nan=-1).astype(int):
        runs = np.split(row, np.flatnonzero(np.diff(row)) + 1)
        coded = "".join(
            ('"""' + base90(run.size) if run.size > 1 else "") + base90(run[0]) for run in runs
        )
        text += "".join(coded[start : start + 12] + "\n" for start in range(0, len(coded), 12))
    path.write_text(text)


def geosoft(path, grid, dtype="<f4", order=1, degrees=0, per_block=0):
    integer = np.dtype(dtype).kind == "i"
    base, factor, blank = (100, 4, -32767) if integer else (0, 1, -1e32)
    stored = np.nan_to_num((grid.values[::-1] - base) * factor, nan=blank).astype(dtype)
    stored, steps = (stored, (grid.dx, grid.dy)) if order == 1 else (stored.T, (grid.dy, grid.dx))
    data = stored.tobytes()
    if per_block:
        parts = [stored[start : start + per_block] for start in range(0, len(stored), per_block)]
        blocks = [bytes(16) + zlib.compress(part.tobytes()) for part in parts]
        count, sizes = len(blocks), [len(block) for block in blocks]
        starts = 528 + 12 * count + np.cumsum([0, *sizes[:-1]])
        table = struct.pack(
            f"<I3i{count}q{count}i", 0xF8E7D8C7, 2, count, per_block, *starts, *sizes
        )
        data = table + b"".join(blocks)
    layout = stored.itemsize + 1024 * bool(per_block), 2 - integer, *stored.shape[::-1], order
    header = struct.pack("<5i7d", *layout, *steps, grid.west, grid.south, degrees, base, factor)
    path.write_bytes(header.ljust(512, b"\0") + data)


def er_mapper(path, grid):
    rows, columns = grid.values.shape
    path.with_suffix("").write_bytes(grid.filled(-777).astype(">f4").tobytes())
    path.write_text(
        "DatasetHeader Begin\nDataSetType = ERStorage\nDataType = Raster\nByteOrder = MSBFirst\n"
        "RasterInfo Begin\nCellType = IEEE4ByteReal\nNullCellValue = -777\n"
        f"CellInfo Begin\nXdimension = {grid.dx}\nYdimension = {grid.dy}\nCellInfo End\n"
        f"NrOfLines = {rows}\nNrOfCellsPerLine = {columns}\nRegistrationCoord Begin\n"
        f"Eastings = {grid.west - grid.dx / 2}\nNorthings = {grid.y[0] + grid.dy / 2}\n"
        "RegistrationCoord End\nNrOfBands = 1\nRasterInfo End\nDatasetHeader End\n"
    )


def netcdf(path, grid, dims=("northing", "easting"), **options):
    coords = {"northing": grid.y, "easting": grid.x}
    field = xr.DataArray(grid.values, coords, ("northing", "easting"), name="z")
    field[::-1].transpose(*dims).to_netcdf(path, **options)


def geotiff(path, grid, *, dtype="float32", nodata=-777, bands=None, tags=None, **profile):
    """Write with GDAL. ``bands`` maps names to what is added to the values in each."""
    corner = grid.west - grid.dx / 2, grid.y[0] + grid.dy / 2
    transform = rasterio.Affine(grid.dx, 0, corner[0], 0, -grid.dy, corner[1])
    rows, columns = grid.values.shape
    bands = bands or {"": 0}
    profile = {"driver": "GTiff", "transform": transform, "nodata": nodata, **profile}
    size = {"width": columns, "height": rows, "count": len(bands)}
    with rasterio.open(path, "w", dtype=dtype, **size, **profile) as file:
        for index, (name, added) in enumerate(bands.items(), 1):
            values = grid.values + added
            file.write(values if nodata is None else np.nan_to_num(values, nan=nodata), index)
            file.set_band_description(index, name)
        for key, value in (tags or {}).items():
            setattr(file, key, value)


def variant(write, **options):
    return lambda path, grid: write(path, grid, **options)


TEXT = {"surfer.grd": surfer_ascii, "esri.asc": esri, "zmap.dat": zmap, "plain.gxf": gxf}
OURS = {
    **TEXT,
    "compressed.gxf": gxf_compressed,
    "float.grd": geosoft,
    "short.GRD": variant(geosoft, dtype="<i2"),
    "columns.grd": variant(geosoft, dtype="<f8", order=-1),
    "blocks.grd": variant(geosoft, per_block=3),
}
ALL = {
    **OURS,
    "surfer6.grd": surfer6,
    "surfer7.GRD": surfer7,
    "mapper.ers": er_mapper,
    "netcdf4.nc": netcdf,
    "classic.grd": variant(netcdf, format="NETCDF3_CLASSIC"),
    "xy.nc": variant(netcdf, dims=("easting", "northing")),
    "striped.tif": variant(geotiff, crs="EPSG:32633"),
    "tiled.tif": variant(geotiff, tiled=True, blockxsize=16, blockysize=16, compress="deflate"),
    "envi.dat": variant(geotiff, driver="ENVI"),
}
