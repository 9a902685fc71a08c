"""`callerscope roles`: sets up a shared library, and says who may use it."""

import argparse

from app.commands import options
from app.commands.terminal import printable
from engine.errors import InputError
from engine.library import Library
from engine.schema.location import DatabaseUrl


def operator(text: str) -> tuple[str, list[str]]:
    login, _, listed = text.partition("=")
    if not all(desks := [desk.strip() for desk in listed.split(",")]):
        raise argparse.ArgumentTypeError(f"{text!r} is not a user with their desks, such as anna=4101,4102")
    return login, desks


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_library_option(parser)
    users = parser.add_argument_group("users (each option may be repeated; a user who does not exist is made)")
    what = "sees and corrects the calls of these desks"
    users.add_argument("--operator", type=operator, action="append", default=[], metavar="USER=DESK,...", help=what)
    for option, what in (
        ("--supervisor", "sees, answers, exports and deletes any call, and sets the retention limits"),
        ("--server", "runs `listen`, imports, and applies the retention limits"),
        ("--remove", "loses their role, but stays a user of PostgreSQL"),
    ):
        users.add_argument(option, action="append", default=[], metavar="USER", help=what)
    what = "the operators named here take calls from a sound card, so their own windows may save them"
    parser.add_argument("--sound-card", action="store_true", help=what)


def run(arguments: argparse.Namespace) -> int:
    if not isinstance(url := options.chosen_library(arguments), DatabaseUrl):
        raise InputError("only a shared library has roles: give --library postgresql://OWNER@HOST/DATABASE")
    from engine.library.roles import Roles

    wanted: list[tuple[str, str | None, list[str]]] = [
        (login, "operator", desks) for login, desks in arguments.operator
    ]
    for role, logins in (("supervisor", arguments.supervisor), ("server", arguments.server), (None, arguments.remove)):
        wanted += [(login, role, []) for login in logins]
    if len({login for login, *_ in wanted}) < len(wanted):
        raise InputError("name each user once: a user has one role, and an operator's desks are listed with commas")
    with Library(url) as library, library.database.writing():
        roles = Roles(library)
        roles.set_up()
        new = [login for login, role, desks in wanted if roles.assign(login, role, desks, arguments.sound_card)]
        members = roles.members()
    for member in members:
        desks = f" at {', '.join(member.desks)}" * bool(member.desks) + ", from a sound card" * member.sound_card
        print(printable(f"{member.login}: {member.role}{desks}"))
    if not members:
        print("The roles are made, and nobody has one yet. Add --operator, --supervisor or --server.")
    if new:
        print(printable(f"New, with no password yet: {', '.join(new)}. In psql, set one with \\password USER."))
    return 0
