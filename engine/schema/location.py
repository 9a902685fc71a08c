"""Where a library is: a file, or a PostgreSQL database."""

import re
from pathlib import Path
from urllib.parse import unquote

from engine.errors import InputError

PASSWORD_ADVICE = "put the password in PostgreSQL's password file (~/.pgpass), or in PGPASSWORD"

# As libpq splits it, which is not as a browser does.
_URL = re.compile(r"(postgres(?:ql)?://)(?:([^:@/?]*)(?::[^@/?]*)?@)?([^@?]*)(?:\?([^@]*))?")
_MEANT_AS_URL = re.compile(
    r"""[\s'"]*([\w+:]{2,}://|postgres(ql)?:|(host|hostaddr|port|dbname|user|password|service|sslmode) *=)""",
    re.IGNORECASE,
)
_SECRET = re.compile(r"[^=]*(password|secret|scram_)", re.IGNORECASE)


class DatabaseUrl:
    """A PostgreSQL connection URL. Only `text` ever holds a password: it is printed and stored without one."""

    def __init__(self, text: str) -> None:
        if not (parts := _URL.fullmatch(text)):  # not repeated, as there is no telling where a password is in it
            raise InputError(
                "a library's URL looks like postgresql://USER@HOST/DATABASE. In a name or password, write @ as %40, "
                "/ as %2F and ? as %3F"
            )
        scheme, user, place, query = parts.groups("")
        options = query.split("&")
        # Whatever follows a password may be the rest of it.
        shown = "&".join(options[: next((n for n, each in enumerate(options) if _SECRET.match(unquote(each))), None)])
        self.text, self._shown = text, f"{scheme}{user and user + '@'}{place}{shown and '?' + shown}"
        self.has_password = shown != query or ":" in text.removeprefix(scheme).rpartition("@")[0]

    def __repr__(self) -> str:
        return self._shown

    def __eq__(self, other: object) -> bool:
        return isinstance(other, DatabaseUrl) and self.text == other.text

    def __hash__(self) -> int:
        return hash(self.text)


Location = Path | DatabaseUrl


def parse_location(text: str) -> Location:
    """A misspelt URL, or libpq's `host=…`, is refused: taken for a path, it would start a library of its own."""
    return DatabaseUrl(text) if _MEANT_AS_URL.match(text) else Path(text)
