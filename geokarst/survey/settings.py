"""How each layer is to be treated: the small value that travels beside a survey's Dataset."""

import math
import re
from collections.abc import Iterable, Mapping
from typing import Annotated, Any, Literal, Self

import xarray as xr
from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    PlainSerializer,
    PlainValidator,
    PositiveFloat,
    model_validator,
)

from geokarst._core.errors import InputError, suggest
from geokarst._core.grid import CLASS_KINDS
from geokarst._core.methods import METHODS, Sign, method_named, names_heights
from geokarst._core.numerics.kernel import Kernel
from geokarst._core.schema import Schema, parse
from geokarst.derive.rules import Derivation
from geokarst.fuzzify import Tolerance
from geokarst.reduce.bouguer import DENSITY, check_density


def _degree(value: Any) -> int | None:
    if value is False or value is None:
        return None
    if value not in (0, 1, 2, 3):
        raise InputError(f"write a polynomial degree from 0 to 3, or false, not {value!r}.")
    return int(value)


def _wavelength(value: Any) -> Any:
    if value is False or value is None or value == "auto":
        return value or None
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 < value < math.inf:
        raise InputError(f"write a wavelength in metres above 0, or false, not {value!r}.")
    return float(value)


def _method(name: str) -> str:
    key = re.sub(r"[ -]", "_", name)
    if key not in (*METHODS, "none"):
        raise InputError(f"there is no method {name!r}. {suggest(name, [*METHODS, 'none'])}")
    return key


def lower_case(value: Any) -> Any:
    """Let a keyword be typed in any letter case."""
    return value.strip().lower() if isinstance(value, str) else value


Kind = Annotated[
    Literal["field", "elevation", "ordinal", "nominal", "distance"], BeforeValidator(lower_case)
]
MethodName = Annotated[str, BeforeValidator(lower_case), AfterValidator(_method)]
CaveIs = Annotated[Sign, BeforeValidator(lower_case)]
Regional = Annotated[float | None, BeforeValidator(_wavelength)]
Degree = Annotated[int | None, BeforeValidator(_degree)]
Cutoff = Annotated[float | Literal["auto"] | None, BeforeValidator(_wavelength)]
Weights = tuple[tuple[float, ...], ...]
Rule = Annotated[
    Tolerance,
    PlainValidator(lambda rule: rule if isinstance(rule, Tolerance) else Tolerance.parse(rule)),
    PlainSerializer(str),
]


class LayerSettings(Schema):
    """How to turn one layer into an input of the model.

    Attributes
    ----------
    kind
        "field", "elevation", "ordinal", "nominal" or "distance".
    tolerance
        "5%", "5% of anomaly", or a number in the layer's units. By default it suits the kind;
        a linear reduction carries its sources' tolerances.
    trend
        The degree of the polynomial to remove, or False.
    robust
        Fit the trend so that one large anomaly does not tilt it.
    cutoff
        The low-pass filter's cutoff wavelength in metres, "auto", or False.
    kernel
        Symmetric weights to filter with instead, as on a north-up map of the common grid.
    derivation
        How the layer is computed from others.
    use
        Whether the model sees the layer.
    regional
        Also remove wavelengths longer than this many metres, as part of the trend.
    method, cave_is
        What was measured, and whether a void reads "low", "high" or "either". By default the
        layer's name tells the method, and the method tells the sign.
    bearing
        The direction in which VLF lines were walked, in degrees clockwise from north.
    cell_size, classes, class_names
        Filled in from the data: the cells that others were derived on, the class codes, and
        the name of each code from 0 up, where the file has text.
    level
        Filled in too: the median reading. A percentage of another survey's readings is taken as
        if they had this level.
    """

    kind: Kind = "field"
    units: str = ""
    tolerance: Rule | None = None
    trend: Degree = 1
    robust: bool = False
    cutoff: Cutoff = "auto"
    kernel: Weights | None = None
    derivation: Derivation | None = None
    use: bool = True
    cell_size: tuple[PositiveFloat, PositiveFloat] | None = None
    classes: tuple[float, ...] | None = None
    class_names: tuple[str, ...] | None = None
    regional: Regional = None
    method: MethodName | None = None
    cave_is: CaveIs | None = None
    bearing: float | None = None
    level: float | None = None

    @property
    def is_classes(self) -> bool:
        return self.kind in CLASS_KINDS

    def but(self, **changes: Any) -> "LayerSettings":
        """Return a copy with some settings changed."""
        return self.model_copy(update=changes)

    def completed(self, name: str, layer: xr.DataArray | None = None) -> "LayerSettings":
        """Return these settings, with those not stated chosen from the layer's name and attrs."""
        attrs = {} if layer is None else layer.attrs
        by_name = "elevation" if names_heights(name) and not self.derivation else "field"
        defaults = {"kind": attrs.get("kind", by_name), "units": str(attrs.get("units") or "")}
        if self.method:
            defaults["kind"] = {"topography": "elevation", "none": defaults["kind"]}.get(
                self.method, "field"
            )
        defaults |= {key: attrs[key] for key in ("method", "class_names") if key in attrs}
        kind = self.kind if "kind" in self.model_fields_set else defaults["kind"]
        if kind == "elevation" and not defaults["units"]:
            defaults["units"] = attrs.get("height_units", "")
        if kind == "distance" or (self.derivation and self.derivation.is_terrain):
            defaults |= {"trend": None, "cutoff": None}
        stated = {key: getattr(self, key) for key in self.model_fields_set}
        settings = parse(LayerSettings, defaults | stated)
        if settings.is_classes:
            settings = settings.but(cutoff=None, kernel=None, tolerance=None)
        if settings.is_classes or settings.kind == "distance":
            settings = settings.but(trend=None, regional=None)
        return settings

    def filter_for(self, spacing: tuple[float, float]) -> Kernel | None:
        """Return the low-pass kernel on cells of this size, once the cutoff is known."""
        if self.kernel is not None:
            return Kernel.from_weights(self.kernel, spacing)
        return Kernel.gaussian(self.cutoff, spacing) if isinstance(self.cutoff, float) else None


Settings = Mapping[str, LayerSettings]


class Ground(Schema):
    """``[ground]``.

    Attributes
    ----------
    density
        Of the ground, in kg/m³: for Bouguer and terrain corrections, and for volumes.
    depths
        The range to search, in metres. By default it suits the station spacing and the site.
    """

    density: Annotated[float, Field(strict=True)] = DENSITY
    depths: tuple[PositiveFloat, PositiveFloat] | None = None

    @model_validator(mode="after")
    def _plausible(self) -> Self:
        check_density(self.density)
        if self.depths and self.depths[0] >= self.depths[1]:
            raise InputError("write depths as [shallowest, deepest], in metres.")
        return self


def method_of(name: str, settings: Settings) -> str | None:
    """Return a layer's method: as stated, else as its kind, its source or its name says."""
    layer = settings[name]
    if layer.method:
        return None if layer.method == "none" else layer.method
    if rule := layer.derivation:
        keeps_method = rule.derive in ("fraser", "karous_hjelt", "topographic_correction", "log")
        return method_of(rule.sources[0], settings) if keeps_method else None
    if layer.kind == "elevation":
        return "topography"
    return method_named(name) if layer.kind == "field" else None


def ancestry(settings: Settings, names: Iterable[str]) -> set[str]:
    """Return ``names`` and all the layers that they are derived from."""
    found = set()
    waiting = list(names)
    while waiting:
        name = waiting.pop()
        if name in settings and name not in found:
            found.add(name)
            derivation = settings[name].derivation
            waiting += derivation.sources if derivation else ()
    return found


def derivations_of(settings: Settings) -> dict[str, Derivation]:
    """Return the rule of each derived layer."""
    return {name: layer.derivation for name, layer in settings.items() if layer.derivation}


def inputs_of(settings: Settings) -> list[str]:
    """Return the layers that the model sees."""
    return sorted(name for name, layer in settings.items() if layer.use)


def sources_of(settings: Settings) -> list[str]:
    """Return the measured layers that reach the model, directly or through a derived one."""
    return sorted(
        name for name in ancestry(settings, inputs_of(settings)) if not settings[name].derivation
    )


def deciding(settings: Settings, names: Iterable[str]) -> list[str]:
    """Return the measured layers that say which ground was surveyed: the fields, if any."""
    names = sorted(names)
    return [name for name in names if settings[name].kind == "field"] or names
