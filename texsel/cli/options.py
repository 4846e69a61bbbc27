"""The options that several commands share."""

import os
from typing import Annotated

from typer import Argument, Option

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
