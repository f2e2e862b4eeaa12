"""The lines of a commented TOML file."""

import json
import re
import textwrap
from collections.abc import Mapping
from typing import Any


class Page:
    """Lines of TOML, and the guesses that they mark."""

    def __init__(self) -> None:
        self.lines: list[str] = []
        self.guesses: list[str] = []

    def comment(self, text: str) -> None:
        wrapped = textwrap.wrap(printable(text), 96, break_long_words=False, break_on_hyphens=False)
        self.lines += [f"# {line}" for line in wrapped]

    def guess(self, text: str) -> None:
        self.guesses.append(printable(text))
        self.comment(f"GUESS: {text}")

    def gap(self) -> None:
        self.lines.append("")

    def keys(self, keys: Mapping[str, Any], *, off: bool = False) -> None:
        self.lines += [f"{'# ' * off}{key} = {_toml(value)}" for key, value in keys.items()]

    def layer(self, name: str, keys: Mapping[str, Any], *, off: bool) -> None:
        bare = re.fullmatch(r"[A-Za-z0-9_]+", name)
        self.lines.append(f"{'# ' * off}[layers.{name if bare else _toml(name)}]")
        self.keys(keys, off=off)


def printable(text: str) -> str:
    """Return a text with spaces in place of line breaks and control characters."""
    return "".join(letter if letter.isprintable() else " " for letter in text)


def _toml(value: Any) -> str:
    # JSON's strings, numbers and lists are TOML's too, but for its unescaped control characters.
    text = json.dumps(value, ensure_ascii=False)
    return "".join(letter if letter.isprintable() else f"\\U{ord(letter):08X}" for letter in text)
