"""Which machine a database client or a migration tool connects to."""

import re

from sayso.base.addresses import UNTOLD, database_host, split
from sayso.base.terms import Effect
from sayso.shell.evaluate.arguments import Arguments
from sayso.shell.evaluate.call import Call
from sayso.shell.evaluate.values import UNKNOWN, is_known, looks_secret
from sayso.shell.parts import Destination

_MYSQL_CLIENTS = ("my", "mariadb")
_OTHER_CLIENTS = ("mongo", "redis", "valkey", "clickhouse", "sqlcmd")
"""By the start of their names. The rest are PostgreSQL's."""
_USUAL_VARIABLES = ("DATABASE_URL", "DIRECT_URL", "DB_HOST", "POSTGRES_URL", "DB_URL")
_FURTHER_ENV_FILES = (".env.local", ".env.development.local", ".env.development", "prisma/.env")
_NAMES_A_DATABASE = re.compile(
    r"\w*(DATABASE|DB|DIRECT|POSTGRES|PG|MYSQL|MONGO(DB)?|DATASOURCE|FLYWAY)_?(URL|URI|DSN|HOST)"
    r"|GOOSE_DBSTRING"
)
_STAGE = re.compile(r"(?i)prod(uction)?|staging|live")
_FROM_A_PROFILE = "--login-path --defaults-file --defaults-extra-file --defaults-group-suffix"
_ADDRESS_OPTIONS = "--url -url --uri --database-url -database-url -database -u -d --dbname"


def server(call: Call, args: Arguments) -> None:
    """A client that connects to this machine unless it is told otherwise."""
    hosts = (
        args.given("-h --host --hostname -S") if call.name != "psql" else args.given("-h --host")
    )
    words = [*hosts, *filter(_is_address, args.operands[:2] + args.given(_ADDRESS_OPTIONS))]
    if args.has(_FROM_A_PROFILE) or call.variable("PGSERVICE"):
        words.append(UNKNOWN)
    for word in words:
        _reach(call, word)
    if words:
        return
    for name in _host_variables(call.name.lower()):
        if (given := call.variable(name)) is not None:
            _reach(call, given)
            return
        if found := call.setting("variable", name):
            call.reaches(Destination(found[0]))
            return
    _reach(call, "localhost")


def _host_variables(client: str) -> tuple[str, ...]:
    if client.startswith(_MYSQL_CLIENTS):
        return ("MYSQL_HOST",)
    return () if client.startswith(_OTHER_CLIENTS) else ("PGHOST", "PGHOSTADDR")


def _is_address(word: str) -> bool:
    return bool(re.search(r"://|\b(host(addr)?|service)\s*=|^[\w-]+\.[\w.-]+(:\d+)?/|^\0", word))


def _is_url(word: str) -> bool:
    return "://" in word or re.search(r"(?i)\b(host|server)=", word) is not None


def _reach(call: Call, word: str) -> None:
    if word == f"url://{UNKNOWN}":  # as in `psql "$DATABASE_URL"`
        names = [name for name in call.inherited if _NAMES_A_DATABASE.fullmatch(name)]
        found = call.setting("variable", names[0]) if len(names) == 1 else []
        call.reaches(Destination(found[0] if found else UNTOLD, usual=not found))
        return
    name = database_host(word)
    # In a container, a bare name such as `db` is its neighbour.
    neighbour = call.context.remote == "container" and _is_bare(name)
    call.reaches(Destination(name, word=word, local=neighbour))


def _is_bare(name: str) -> bool:
    return re.fullmatch(r"[a-z][\w-]*|host\.docker\.internal", split(name)[0]) is not None


def application(call: Call, args: Arguments) -> None:
    """The database that the project's own code is given."""
    words = [word for word in args.given(_ADDRESS_OPTIONS) + args.operands if _is_url(word)]
    given = [*call.context.variables, *call.state.variables.items()]
    words += [value for name, value in dict(given).items() if _NAMES_A_DATABASE.fullmatch(name)]
    for word in words:
        _reach(call, word)
    if words:
        return
    stages = [value for name, value in given if name.endswith("_ENV")]
    if any(map(_STAGE.fullmatch, stages + args.given("-e --env -env --environment"))):
        call.reaches(Destination(UNTOLD))
        return
    files = [file.path for file in call.files if file.unshown and looks_secret(file.path)]
    further = (call.path(name) for name in _FURTHER_ENV_FILES if is_known(call.folder))
    files += [call.path(".env"), *filter(call.file_view.exists, further)]
    for name in _USUAL_VARIABLES:
        found = call.setting("variable", name)
        for file in files:
            found = found or call.setting("dotenv", file, name)[-1:]
        if found:
            call.reaches(Destination(found[0], local=_is_bare(found[0])))
            return


def migrates(call: Call, args: Arguments) -> None:
    """It changes a schema or loads data, which on another machine cannot be taken back."""
    if not call.destinations:
        application(call, args)
    far = [each.name for each in call.destinations if not each.on_this_machine]
    if call.context.remote == "host" or any(name != UNTOLD for name in far):
        call.changes_elsewhere()
        call.does("it changes a database on another machine")
    elif far:
        call.concern("it changes a database that may be on another machine")
    elif call.destinations and is_known(call.folder):
        call.tags[:] = [tag for tag in call.tags if tag.effect is not Effect.EXTERNAL_CHANGE]


def is_local(call: Call) -> bool:
    """Whether the database is surely on this machine."""
    if call.context.remote == "host":
        return False
    if not call.destinations:
        return call.name.startswith(("sqlite", "duckdb", "litecli"))
    return all(each.on_this_machine for each in call.destinations)
