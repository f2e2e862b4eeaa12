"""Which layers of a site the scan takes, and for what."""

from dataclasses import dataclass, replace

from geokarst._core.methods import METHODS, words_of
from geokarst.survey.settings import derivations_of, method_of
from geokarst.survey.site import Site

_FILTERED = {"fraser", "karous", "hjelt", "kh", "filtered"}


@dataclass(frozen=True)
class Role:
    """What the scan takes a layer for.

    Attributes
    ----------
    source
        The layer whose readings are taken: for filtered VLF, the raw one.
    """

    method: str
    cave_is: str
    source: str
    bearing: float | None = None

    @property
    def leads(self) -> bool:
        return self.cave_is != "either" and not METHODS[self.method].supports

    def __str__(self) -> str:
        sign = "a crossover" if self.bearing is not None else self.cave_is
        if self.cave_is == "either":
            sign = "a witness of the soil"
        return f"{self.method.replace('_', '-')}, {sign}"


def scanned_layers(site: Site) -> dict[str, str]:
    """Return what the scan takes each of a site's layers for, without searching.

    Parameters
    ----------
    site
        As :func:`geokarst.open_site` returns it.

    Returns
    -------
    Words such as "gravity, low" for each layer that the scan would use. It is empty if no layer
    can show a void by itself, as with terrain alone.
    """
    return {name: str(role) for name, role in roles_of(site)[0].items()}


def roles_of(site: Site) -> tuple[dict[str, Role], list[str]]:
    """Return the role of each layer that is scanned, and why any with a method is not."""
    roles: dict[str, Role] = {}
    notes = []
    filtered = {rule.sources[0] for rule in derivations_of(site.settings).values()}
    for name, settings in site.settings.items():
        method = method_of(name, site.settings)
        rule = settings.derivation
        if not settings.use or method is None or settings.is_classes:
            continue
        role = Role(method, settings.cave_is or METHODS[method].cave_is, name)
        if method == "vlf" and rule and rule.bearing is not None:
            role = replace(role, source=rule.sources[0], bearing=rule.bearing)
        elif method == "vlf" and settings.bearing is not None:
            role = replace(role, bearing=settings.bearing)
        elif method == "vlf" and not (settings.cave_is or _FILTERED & set(words_of(name))):
            if name not in filtered:
                notes.append(
                    f"Layer {name!r} is not scanned. If it is raw in-phase, set its bearing; "
                    'if it has been Fraser-filtered, set cave_is = "high".'
                )
            continue
        roles[name] = role
    return (roles if any(role.leads for role in roles.values()) else {}), notes
