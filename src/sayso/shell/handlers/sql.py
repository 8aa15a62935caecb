"""Statements given to a database client."""

import re

from msgspec.structs import replace

from sayso.base.terms import Effect, Risk
from sayso.shell.evaluate.arguments import Arguments
from sayso.shell.evaluate.call import Call
from sayso.shell.evaluate.values import UNKNOWN, FileText
from sayso.shell.handlers.databases import is_local

_TEXT_OR_COMMENT = r"""(?s)'(?:[^']|'')*+'|--[^\n]*|/\*(?!!).*?(?:\*/|\Z)"""
_DESTROYS = (
    r"(?is)\b(drop\s+(?!not\s+null|default\b)[\w\"`]|truncate\s+(?!\()|delete\s+(\w+\s+){0,8}from\b"
    r"|create\s+or\s+replace\s+(table|database|schema)|detach\s+delete|insert\s+overwrite)"
    r"|\bupdate\s+((only|ignore|low_priority|or\s+\w+)\s+){0,2}\S+(\s+(as\s+)?\w+)?\s+set\b"
    r"(?![^;]{0,4000}?\bwhere\b)|(^|;)\s*delete\b|(^|\n)[ \t]*\.restore\b"
    r"|\b(drop\w*|delete(Many|One)|remove|findOneAndDelete)['\"\]]*\s*\("
)
_DELETES_SOME = (
    r"""(?is)\bdelete\s+from\s+[\w."`]+(\s+(as\s+)?\w+)?\s+where\s+(?![^;]{0,1000}\bor\s+(true|\d))"""
    r"""(?=[("`]*(?!true\b)[a-z_][\w."`]*\s*([=<>;]|\Z|in\b|i?like\b|between\b|is\s+null))"""
    r"""|\b(deleteOne|findOneAndDelete)\s*\(|\bdeleteMany\s*\(\s*\{\s*(?=[\w"'])"""
)
_WRITES = (
    r"(?i)\b(insert|update|upsert|merge|replace|alter|create|grant|revoke|copy|call|do|load)"
    r"(one|many|index|collection)?\b"
)
_REDIS_READS = (
    r"(?i)([hm]?get(all)?|ping|info|keys|[hsz]?scan|exists|p?ttl|type|dbsize|[lxz]range|smembers"
    r"|[lhx]len|[sz]card)?$"
)
_RUNS_CODE = (
    r"(?im)\\!|^[ \t]*(\.(sh|sy)\w*|system)\s|\bprogram\s+'"
    r"|\\(o|g|w|out|copy|gexec|set\b.{0,200}`)(\s|$)"
    r"|^[ \t]*\.(load|out\w*|once|save|backup|import|read|ar\w*)\b|\binto\s+(out|dump)file\b"
    r"|\b(writefile|readfile|load_extension|edit|lo_export|require)\s*\(|\bvacuum\s+into\b"
)
_REDIS_DESTROYS = (
    r"(?i)(?<![\w:.-])(flushall|flushdb|(h|x|get)?del|unlink|[lsz]rem(range\w+)?|[lx]trim|shutdown"
    r"|swapdb)(?![\w:.-])"
)


def judge_sql(call: Call, text: str) -> None:
    code = re.sub(_TEXT_OR_COMMENT, " '' ", text)
    # Where dialects differ on what is quoted, or quoted text is run, all of it counts.
    if re.search(r"(?i)[\\\"`#]|\$\w*\$|--\S|\b(exec|execute|prepare|eval)\b|/\*", text):
        code = f"{code};\n{text};\n" + re.sub(r"(?s)/\*.*?(?:\*/|\Z)", " ", text)
    code = code.replace(" '' ", " ") + ";" + code
    if re.search(_DESTROYS, code):
        if is_local(call) and not re.search(_DESTROYS, re.sub(_DELETES_SOME, " ", code)):
            call.destroys("its statement deletes rows from a database on this machine")
        else:
            call.destroys("its statement drops or empties data")
            call.tag(Effect.DATABASE_DESTROY)
    if re.search(_WRITES, code) or UNKNOWN in text:
        _sends(call)
    if re.search(r"(?im)(^|;)[ \t]*(\\(ir?|include|\.)|source)\s", text):
        judge_sql_file(call)
    if re.search(_RUNS_CODE, text):
        call.doubt("its statement runs a command or reaches a file")
        for script in re.findall(r"(?im)(?:\\!|^[ \t]*\.(?:sh|sy)\w*\s|^[ \t]*system\s)(.*)", text):
            call.hook(script, "its statement runs a command")
    if UNKNOWN in text:
        call.doubt("part of its statement is not known until it runs")


def judge_sql_file(call: Call) -> None:
    far = call.context.remote == "host" or (call.destinations and not is_local(call))
    if far:
        _sends(call)
        call.concern("it runs a file of statements on a database that may be on another machine")


def _sends(call: Call) -> None:
    call.destinations = tuple(replace(each, sends=True) for each in call.destinations)


def client(call: Call, args: Arguments) -> None:
    stdin = call.stdin
    given = args.with_role("sql") or args.with_role("sql-file")
    given = given or (args.operands[1:] if "sql" in args.entry.operands else [])
    _propose_up_to(call, given)
    if stdin is not None:
        call.open_ended = True
        if isinstance(stdin, FileText):
            judge_sql_file(call)
        else:
            judge_sql(call, stdin)
    elif not given and call.risk is Risk.EXECUTE and not args.has("-l --list -V"):
        call.doubt("it is interactive, so it takes statements that cannot be seen")


def _propose_up_to(call: Call, statements: list[str]) -> None:
    """A rule keeps the words that name the database. Mongo's statements are any JavaScript."""
    words = call.words
    if not statements:
        kept = len(words) if call.stdin is not None else 0
    else:
        kept = words.index(statements[0]) if statements[0] in words else 0
    call.proposed = kept if kept > 1 and not call.name.startswith("mongo") else 0


def redis(call: Call, args: Arguments) -> None:
    operands = args.operands
    scripted = bool(operands) and operands[0].lower().startswith("eval")
    text = " ".join(operands if scripted else operands[: 1 + len(args.loose)])
    if not operands and call.stdin is not None:
        call.open_ended = True
        text = call.stdin
    if not re.match(_REDIS_READS, text) or UNKNOWN in "".join(operands):
        _sends(call)
    if re.search(_REDIS_DESTROYS, text):
        call.destroys("it deletes keys")
        named_keys = re.fullmatch(r"(?i)h?del|unlink|[lsz]rem", text) and UNKNOWN not in operands
        if not (named_keys and is_local(call)):
            call.tag(Effect.DATABASE_DESTROY)
    elif UNKNOWN in text or scripted or not (text or args.has("--scan --stat --bigkeys")):
        call.doubt("it takes commands that cannot be seen")


def query(call: Call, args: Arguments) -> None:
    """A cloud client's subcommand that takes a statement, such as `bq query`."""
    if not {"query", "shell", "sql", "execute"}.isdisjoint(args.operands[:2]):
        for statement in [*args.operands[1:], call.stdin or ""]:
            judge_sql(call, statement)
