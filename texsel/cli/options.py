"""The options that several commands share."""

import os
import re
from typing import Annotated

from typer import Argument, Option

from texsel.errors import InputError

_LAB_HELP = "A folder, or a mysql:// or postgresql:// URL. Default: TEXSEL_LAB, else your own lab."
Lab = Annotated[str | None, Option(help=_LAB_HELP)]
Store = Annotated[
    str | None,
    Option(help="A lab server's files: a folder, or s3://BUCKET/PREFIX. Default: TEXSEL_STORE."),
]
Name = Annotated[str | None, Argument(help="The experiment's name, if you have several.")]
Owner = Annotated[str | None, Option(help="Whose it is. Default: yours.")]
Revision = Annotated[int | None, Option(help="Default: the latest.")]


def choose_lab(lab: str | None, store: str | None) -> None:
    for variable, value in {"TEXSEL_LAB": lab, "TEXSEL_STORE": store}.items():
        if value:
            os.environ[variable] = value


def named_values(written: list[str] | None, option: str) -> dict[str, str]:
    pairs = [re.fullmatch(r"([\w-]+)=([^\r\n]+)", each) for each in written or ()]
    if not all(pairs):
        raise InputError(f"Write each as {option} NAME=VALUE.")
    return {pair[1]: pair[2] for pair in pairs if pair}
