"""`texsel db`: a MySQL lab's roles and users, and the embedded server."""

import os
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Annotated, Literal
from urllib.parse import quote

import typer
from typer import Argument, Option

import texsel
from texsel.cli.options import Lab, Store, choose_lab
from texsel.db.address import Server, parse_address
from texsel.errors import InputError, TexselError

if TYPE_CHECKING:
    from texsel.db.accounts import Accounts
    from texsel.db.embedded import EmbeddedServer

app = typer.Typer(
    help="Set up a MySQL lab and its users, or keep an embedded lab's server running.",
    no_args_is_help=True,
)
User = Annotated[str, Argument(help="Their account on the server.")]


def _accounts(lab: str | None) -> AbstractContextManager["Accounts"]:
    from texsel.db.accounts import accounts_of, require_mysql

    return accounts_of(require_mysql(parse_address(lab).place))


@app.command()
def create(lab: Lab = None, store: Store = None) -> None:
    """Create or upgrade a MySQL lab, with its three roles. It can be repeated."""
    choose_lab(lab, store)
    opening = _accounts(lab)
    texsel.connect()
    with opening as accounts:
        accounts.create_roles()
    print("The lab is ready. Add its people with 'texsel db add-user NAME --role member'.")


@app.command()
def add_user(
    user: User,
    role: Annotated[
        Literal["reader", "member", "admin"] | None,
        Option(
            help="Readers query, members also submit and compute, admins also retract. "
            "Default: the one that they have, else member."
        ),
    ] = None,
    require_tls: Annotated[bool | None, Option(help="Default: yes, for a new account.")] = None,
    reset_password: Annotated[bool, Option("--reset-password", help="Ask for a new one.")] = False,
    lab: Lab = None,
) -> None:
    """Add a user, or change their role. Their password is asked for, or is TEXSEL_NEW_PASSWORD."""
    with _accounts(lab) as accounts:
        password = None
        if not accounts.exists(user) or reset_password:
            password = os.environ.get("TEXSEL_NEW_PASSWORD") or typer.prompt(
                f"Password for {user}", hide_input=True, confirmation_prompt=True
            )
        held = {each["user"]: each["role"] for each in accounts.users()}
        given = role or held.get(user, "member")
        accounts.set_user(user, given, password, tls=require_tls)
    kept = "" if password else " The account existed, and keeps its password."
    print(f"{user} is now {'an' if given == 'admin' else 'a'} {given}.{kept}")


@app.command()
def remove_user(user: User, lab: Lab = None) -> None:
    """Take away a user's role in this lab. Their experiments stay."""
    with _accounts(lab) as accounts:
        accounts.remove_user(user)
    print(f"{user} has no role in this lab now.")


@app.command()
def users(lab: Lab = None) -> None:
    """List the users with their roles."""
    from texsel.report.tabular import print_records

    with _accounts(lab) as accounts:
        if found := accounts.users():
            print_records(found)
        else:
            print("Nobody has a role yet. See 'texsel db add-user --help'.")


def _embedded(lab: str | None) -> "EmbeddedServer":
    from texsel.db.embedded import EmbeddedServer

    if isinstance(place := parse_address(lab).place, Server):
        raise InputError("texsel starts and stops only an embedded lab. Name its folder.")
    return EmbeddedServer(place)


@app.command()
def start(lab: Lab = None) -> None:
    """Keep an embedded lab's server running, and print a read-only URL for psql or pandas."""
    from texsel.db.embedded import READER

    embedded = _embedded(lab)
    texsel.connect(lab)
    server = embedded.keep_running()
    options = f"host={quote(server.host)}&options=-csearch_path%3D{server.schema}"
    print(f"postgresql://{READER}@/{server.database}?{options}")


@app.command()
def stop(lab: Lab = None) -> None:
    """Stop an embedded lab's server."""
    if not _embedded(lab).stop_if_idle(even_if_kept=True):
        raise TexselError("Other processes use this lab. Its server stops with the last of them.")
    print("Stopped.")
