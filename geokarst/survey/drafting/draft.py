"""Put the choices together as a commented ``survey.toml``."""

import glob
import math
import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from rasterio.crs import CRS

from geokarst._core.errors import InputError, about, listed
from geokarst._core.files import replacing
from geokarst._core.grid import Grid
from geokarst._core.methods import METHODS
from geokarst.survey.drafting import layering, locating, maps, proposals, reducing
from geokarst.survey.drafting.inventory import take_inventory
from geokarst.survey.drafting.labelling import Choice, choose_outlines
from geokarst.survey.drafting.page import Page, printable
from geokarst.survey.drafting.records import Candidate, Inventory
from geokarst.survey.readers.paths import matching_files

LONGEST_LIST = 6
"""More files than this are written as a pattern, if one fits them."""
HEADING = (
    'Drafted by `geokarst init`. Check each "GUESS", then run `geokarst check`. Paths start from '
    "this folder, and lengths are in metres. Readings are taken to be good to 5%; where you know "
    'better, give the layer a tolerance, such as "2%" or a number in its units.'
)


def write_recipe(folder: Path, *, overwrite: bool = False) -> tuple[Path, list[str]]:
    """Draft ``folder/survey.toml`` from the files in and below ``folder``.

    Returns
    -------
    path, guesses
        The recipe, and one sentence for each thing that was assumed or left out.
    """
    path = folder / "survey.toml"
    with about(str(folder)):
        if not folder.is_dir():
            raise InputError("there is no such folder. Name the one with the survey's files.")
        if path.exists() and not overwrite:
            raise InputError("it already has a survey.toml. Add --overwrite to replace it.")
        page = _draft(take_inventory(folder))
    with replacing(path, overwrite=overwrite) as draft:
        draft.write_text("\n".join(page.lines) + "\n", encoding="utf-8")
    return path, page.guesses


def _draft(found: Inventory) -> Page:
    page = Page()
    page.comment(HEADING)
    layering.choose_layers(found)
    shared = locating.shared_crs(found)
    crs = shared[0] if shared else None
    grid = locating.place_layers(found, crs)
    if grid is None:
        reasons = {layer.file: layer.left_out for layer in reversed(found.candidates)}
        reasons |= found.unused
        raise InputError(
            "no grid or station table in it can be a layer. Add the survey's readings.",
            *(printable(f"{file}: {reason}") for file, reason in sorted(reasons.items())[:20]),
        )
    _write_crs(page, grid, shared)
    has_fields = any(map(layering.is_field, found.layers))
    dems = {
        layer: math.prod(layer.grid.spacing)
        for layer in found.layers
        if layer.grid and "dem" in layer.topics
    }
    dem = min(dems, key=dems.__getitem__, default=None)
    for layer in found.layers:
        reducing.advise(layer)
    maps.add_maps(found, grid, crs)
    choices = choose_outlines(found, grid, crs, has_fields=has_fields)
    _write_choices(page, "grid", {"mask": choices.pop("mask")})
    # The first elevation layer is the one that gravity and depths go by.
    for layer in sorted(found.candidates, key=lambda layer: layer is not dem):
        _write_layer(page, found, layer, keep_heights=layer in dems and not has_fields)
    _write_derived(page, found, dem, grid)
    _write_labels(page, choices, can_scan=any(map(reducing.can_be_scanned, found.layers)))
    if found.unused:
        page.gap()
    for file, reason in sorted(found.unused.items()):
        page.guess(f"{file} is left out: {reason}")
    return page


def _write_crs(page: Page, grid: Grid, shared: tuple[CRS, str] | None) -> None:
    if shared:
        code = shared[0].to_string()
        page.gap()
        page.guess(f"files with no CRS are in {code[:40]}, which puts them on {shared[1]}.")
        page.keys({"crs": code})
    elif not grid.crs:
        page.gap()
        page.guess("the layers have no CRS, so the site is a local grid in metres. Set crs if not.")
        page.keys({"crs": "EPSG:32617"}, off=True)


def _write_layer(page: Page, found: Inventory, layer: Candidate, *, keep_heights: bool) -> None:
    page.gap()
    path = _path_of(found, layer.files)
    subject = path if isinstance(path, str) else listed(path, 1, quoted=False)
    subject += f" ({layer.part})" if layer.part else ""
    if layer.left_out:
        page.guess(f"{subject} is left out: {layer.left_out}")
    else:
        for guess in layer.guesses:
            page.guess(f"{subject}: {guess}")
    if keep_heights:
        page.comment("With no geophysics, the height itself is evidence, so it is left as it is.")
        layer.keys |= {"trend": False, "cutoff": False}
    if layer.method in METHODS and not layer.left_out:
        page.comment(f"Method: {layer.method}.")
    page.layer(layer.name, {"path": path} | layer.keys, off=bool(layer.left_out))
    page.keys(layer.offers, off=True)


def _path_of(found: Inventory, files: list[str]) -> str | list[str]:
    if len(files) == 1:
        return files[0]
    if len(files) > LONGEST_LIST:
        start = os.path.commonprefix(files).rstrip("0123456789")  # noqa: RUF071
        pattern = f"{glob.escape(start)}*{Path(files[0]).suffix}"
        with suppress(InputError):
            if set(matching_files(pattern, found.folder)) == set(found.paths(files)):
                return pattern
    return files


def _write_derived(page: Page, found: Inventory, dem: Candidate | None, grid: Grid) -> None:
    taken = {candidate.name for candidate in found.candidates}
    suited = proposals.terrain(dem, grid) if dem else ()
    terrain = [proposal for proposal in suited if proposal.name not in taken]
    if terrain:
        page.gap()
        page.comment("The terrain shows karst through its hollows and breaks of slope.")
    for name, keys, note, offered in (*terrain, *proposals.reductions(found.layers, dem)):
        page.gap()
        if keys["derive"] == "fraser":
            page.guesses.append(
                f"{keys['from']} is used raw, since the direction walked is unknown. If it is VLF "
                "in-phase, set its bearing, or switch on its Fraser filter in the recipe."
            )
            note = f"GUESS: {note}"
        page.comment(note)
        page.layer(layering.free_name(name, taken), keys, off=offered)


def _write_labels(page: Page, choices: dict[str, Choice], *, can_scan: bool) -> None:
    if not (choices["cave"].file or choices["boreholes"].file):
        if can_scan:
            choices["cave"].guess += " None is needed: the readings are searched for voids."
        else:
            choices["cave"].guess += (
                " `run` needs one, or gravity, self-potential or VLF. For another method, set "
                'cave_is to "low" or "high".'
            )
        # Sound ground alone teaches nothing.
        sound = choices["no_cave"]
        if sound.file:
            choices["no_cave"] = Choice(None, [sound.file, *sound.others], "it needs a cave.")
    elif not choices["cave"].file and not choices["cave"].others:
        del choices["cave"]
    _write_choices(page, "labels", choices)


def _write_choices(page: Page, section: str, choices: Mapping[str, Choice]) -> None:
    if not any(choice.guess for choice in choices.values()):
        return
    page.gap()
    is_used = any(choice.file for choice in choices.values())
    page.lines.append(f"[{section}]" if is_used else f"# [{section}]")
    for key, choice in choices.items():
        if choice.guess:
            page.guess(f"{key} is {'' if choice.file else 'not set: '}{choice.guess}")
        if choice.file:
            page.keys({key: choice.file})
        for file in choice.others or (["FILE"] if choice.guess and not choice.file else []):
            page.keys({key: file}, off=True)
