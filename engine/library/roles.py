"""The people of a shared library, who are PostgreSQL's own users. `sql/access.sql` says what each role may do."""

from collections.abc import Sequence
from dataclasses import dataclass

from engine.errors import InputError
from engine.library.database import NotAllowed
from engine.library.postgres import ROLES, PostgresDatabase
from engine.library.store import CallStore

_IS_OWNER = "SELECT pg_has_role(relowner, 'USAGE') FROM pg_class WHERE oid = to_regclass('calls')"
_UNBOUND = """
    SELECT NOT rolcanlogin OR rolbypassrls OR rolcreaterole OR has_table_privilege(oid, 'calls', 'DELETE')
    FROM pg_roles WHERE rolname = ?
"""
_MOST_NAME_BYTES = 63  # PostgreSQL would cut a longer one short


@dataclass(frozen=True)
class Member:
    """A user with a role in the library."""

    login: str
    role: str
    desks: list[str]
    sound_card: bool


class Roles:
    """For the library's owner, who must also be allowed to create roles."""

    def __init__(self, store: CallStore) -> None:
        assert isinstance(store.database, PostgresDatabase)
        self._store, self._database = store, store.database

    def set_up(self) -> None:
        with self._database.writing():
            if not self._database.value(_IS_OWNER):
                raise NotAllowed("only the library's owner, the user who first opened it, may set roles")
            for name in map(self._database.role_name, ROLES):
                if not self._exists(name):
                    self._database.command("CREATE ROLE {} NOLOGIN", name)
            self._database.grant()

    def assign(self, login: str, role: str | None, desks: Sequence[str] = (), sound_card: bool = False) -> bool:
        """In place of any role and desks that the user had. Returns whether the user is new, and so has no password."""
        database = self._database
        if not 0 < len(login.encode(errors="replace")) <= _MOST_NAME_BYTES or not login.isprintable():
            raise InputError(f"{login!r} is no name for a user: it must have 1 to {_MOST_NAME_BYTES} bytes of text")
        with database.writing():
            held = [member.role for member in self.members() if member.login == login]
            if not (role or held):
                raise InputError(f"{login} has no role in this library")
            if new := not self._exists(login):
                database.command("CREATE ROLE {} LOGIN", login)
            for each in held:
                database.command("REVOKE {} FROM {}", database.role_name(each), login)
            if role == "operator" and database.value(_UNBOUND, login):
                raise InputError(f"{login} cannot be held to a desk: it is a group, or has an administrator's rights")
            database.change("DELETE FROM desk_users WHERE login = ?", login)
            if role:
                database.command("GRANT {} TO {}", database.role_name(role), login)
            for desk in dict.fromkeys(desks):
                database.insert("desk_users", login=login, desk=desk, sound_card=sound_card)
            database.change("UPDATE library SET removals = removals + 1")  # what the user's lists hold has changed
            self._store.add_to_audit("role set", detail=f"{login}: {' '.join([role or 'none', *desks])}")
        return new

    def members(self) -> list[Member]:
        statement = """
            SELECT DISTINCT rolname, ARRAY(SELECT desk FROM desk_users WHERE login = rolname ORDER BY desk),
                EXISTS (SELECT FROM desk_users WHERE login = rolname AND sound_card)
            FROM pg_auth_members JOIN pg_roles ON member = pg_roles.oid
            WHERE pg_get_userbyid(roleid) = ? AND NOT admin_option ORDER BY rolname
        """
        return [
            Member(login, role, desks, sound_card)
            for role in ROLES
            for login, desks, sound_card in self._database.rows(statement, self._database.role_name(role))
        ]

    def _exists(self, name: str) -> bool:
        return bool(self._database.value("SELECT 1 FROM pg_roles WHERE rolname = ?", name))
