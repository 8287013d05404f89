"""Grammar for messages."""

from collections.abc import Sequence


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def abridged(names: Sequence[str], most: int = 3) -> str:
    """`a, b and 3 more`."""
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest


def capitalized(text: str) -> str:
    """Unlike `str.capitalize`, it leaves the names of ops in capitals."""
    return text[:1].upper() + text[1:]
