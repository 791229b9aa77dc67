"""A job's text, made fit for a message."""

import json
from collections.abc import Sequence


def clipped(text: str, length: int) -> str:
    """At most `length` characters, all of which UTF-8 can encode."""
    if len(text) > length:
        text = text[: length - 1] + "…"
    return text.encode(errors="replace").decode()


def one_line(text: str, length: int = 300) -> str:
    return clipped(" ".join(text[: 4 * length].split()), length)


def quoted(text: str) -> str:
    return f'"{one_line(text, 200)}"'


def shown(value: object) -> str:
    return clipped(json.dumps(value, ensure_ascii=False, default=str), 100)


def listed(names: Sequence[str], most: int = 4) -> str:
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def duration(seconds: float) -> str:
    return f"{seconds / 60:.0f} min" if seconds >= 120 else f"{seconds:.0f} s"
