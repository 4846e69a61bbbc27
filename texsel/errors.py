"""The errors that a user can act on. The command line prints them without a traceback."""

from collections.abc import Iterable
from difflib import get_close_matches


class TexselError(Exception):
    """A failure whose message names the cause and the next thing to do."""


class InputError(TexselError, ValueError):
    """An array, file or parameter that texsel cannot use."""


def suggest(word: str, choices: Iterable[str], most: int = 12) -> str:
    """A sentence that offers the nearest of `choices`, or lists them."""
    known = list(dict.fromkeys(choices))
    lowered = {choice.lower(): choice for choice in known}
    if "," in word and word.split(",")[0].strip().lower() in lowered:
        return f"For several, write a list: [{word}]."
    if near := get_close_matches(word.lower(), lowered, n=1):
        return f"Did you mean '{lowered[near[0]]}'?"
    if not known:
        return "None is defined."
    return f"Choose from: {', '.join(known[:most])}{', ...' if len(known) > most else '.'}"
