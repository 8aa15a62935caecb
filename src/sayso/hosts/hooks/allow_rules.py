"""Reads what a host already lets run unasked, as drafts of remembered rules."""

import ast
import os
import re
import shlex
import tomllib
from collections.abc import Callable, Iterator
from glob import escape, glob
from itertools import product
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from sayso.base.errors import InputError
from sayso.base.reading import read_text
from sayso.gate.admin.rule_offers import narrower_rules
from sayso.gate.admin.rule_review import rule_objection
from sayso.gate.project import Project
from sayso.hosts.hooks.confining.script import gemini_rule_file
from sayso.hosts.hooks.host import Host, settings_folder
from sayso.hosts.hooks.settings import MAX_SETTINGS_BYTES, read_settings, within

_TOOL_AND_DETAIL = re.compile(r"([^()]+)(?:\((.*)\))?", re.DOTALL)
_FILE_TOOLS = {"Read": "filesystem.read", "Edit": "filesystem.write", "Write": "filesystem.write"}
_WHOLE_TOOL = "it covers a whole tool; `sayso mode` does that"
_NARROWER = "it has conditions that a rule cannot keep"


class HostRule(Struct, frozen=True):
    """With an operation and a match, or else the problem that leaves it out."""

    written: str
    operation: str = ""
    match: str = ""
    problem: str = ""
    file: str = ""


def host_rules(host: Host, project: Project) -> list[HostRule]:
    """Each has been held to the same predicate as a rule that comes from a question."""
    found = list[HostRule]()
    for file, reader in _sources(host, project.folder):
        try:
            rules = list(reader(file))
        except (InputError, ValueError, SyntaxError, RecursionError) as error:
            cause = error.cause if isinstance(error, InputError) else f"cannot be read: {error}"
            rules = [HostRule("the whole file", problem=cause)]
        for rule in rules:
            problem = rule.problem or rule_objection(project, rule.operation, rule.match) or ""
            too_wide = problem and not rule.problem and rule.operation == "shell.execute"
            if offers := narrower_rules(project, rule.match) if too_wide else []:
                found += (replace(rule, match=each, file=file) for each in offers)
                problem = (
                    f"it is too wide for one rule; {len(offers)} of its subcommands are usable"
                )
            found.append(replace(rule, problem=problem, file=file))
    return found


def _sources(host: Host, root: str) -> list[tuple[str, Callable[[str], Iterator[HostRule]]]]:
    def claude(file: str) -> Iterator[HostRule]:
        permissions = within(read_settings(host, file).data, "permissions")
        source = root if file.startswith(f"{root}/.claude/") else os.path.dirname(file)
        for written in _texts(within(permissions, "allow")):
            yield _claude_rule(written, root, source)
        for folder in _texts(within(permissions, "additionalDirectories")):
            yield HostRule(folder, problem="a folder belongs under `paths.read` in the policy")

    def gemini(file: str) -> Iterator[HostRule]:
        return map(_gemini_rule, _texts(within(read_settings(host, file).data, "tools", "allowed")))

    readers: dict[str, dict[str, Callable[[str], Iterator[HostRule]]]] = {
        "claude": {"settings.json": claude, "settings.local.json": claude},
        "codex": {"rules/*.rules": _codex_rules},
        "gemini": {"settings.json": gemini, "policies/*.toml": _gemini_policies},
    }
    return [
        (file, reader)
        for folder in dict.fromkeys((settings_folder(host), f"{root}/.{host.name}"))
        for pattern, reader in readers[host.name].items()
        for file in sorted(glob(f"{escape(folder)}/{pattern}"))
        if os.path.isfile(file) and file != gemini_rule_file(host)
    ]


def _claude_rule(written: str, root: str, source: str) -> HostRule:
    parsed = _TOOL_AND_DETAIL.fullmatch(written.strip())
    tool, detail = parsed.groups() if parsed else ("", None)
    if tool == "WebSearch":
        return HostRule(written, "web.search", "*")
    if tool.startswith("mcp__"):
        return _mcp_rule(written, tool if tool.count("__") > 1 else f"{tool}__*")
    if detail in (None, "", "*"):
        return HostRule(written, problem=_WHOLE_TOOL)
    if tool == "Bash":
        return _command_rule(written, re.sub(r":\*\Z", " *", detail))
    if tool == "WebFetch" and (domain := re.fullmatch(r"domain:([\w.-]+)", detail)):
        return HostRule(written, "web.fetch", f"https://{domain[1].lower()}")
    if tool not in _FILE_TOOLS:
        return HostRule(written, problem="no rule means the same")
    if re.search(r"[*?\[]", detail):
        return HostRule(written, problem="a file rule names one file; see `paths` in the policy")
    if detail.startswith("/"):
        path = detail[1:] if detail.startswith("//") else source + detail
    else:
        path = os.path.join(root, os.path.expanduser(detail))
    return HostRule(written, _FILE_TOOLS[tool], os.path.realpath(path))


def _mcp_rule(written: str, tools: str) -> HostRule:
    command = f"sayso map {shlex.quote(tools)} --risk R"
    return HostRule(written, problem=f"the policy must know a tool's risk; run `{command}`")


def _command_rule(written: str, match: str) -> HostRule:
    unquoted = re.sub(r"""'[^']*'|"[^"$`]*"|\\.""", "x", match.removesuffix("*"))
    if re.search(r"[*;&|<>()$`\n]", unquoted):
        return HostRule(written, problem="a rule is one command's leading words, and a closing *")
    return HostRule(written, "shell.execute", match)


def _codex_rules(file: str) -> Iterator[HostRule]:
    """Its Starlark is read as Python, and never run."""
    text = read_text(file, MAX_SETTINGS_BYTES)
    allowed, stricter = list[str](), list[str]()
    for node in ast.walk(ast.parse(text)):
        if not (isinstance(node, ast.Call) and getattr(node.func, "id", "") == "prefix_rule"):
            continue
        given = dict(zip(("pattern", "decision"), node.args, strict=False))
        given |= {keyword.arg or "": keyword.value for keyword in node.keywords}
        try:
            pattern = ast.literal_eval(given["pattern"])
            decision = ast.literal_eval(given.get("decision") or ast.Constant("allow"))
            prefixes = [shlex.join(words) for words in product(*map(_texts, pattern))]
        except (KeyError, ValueError, TypeError):
            yield HostRule(ast.unparse(node), problem="it is worked out rather than written out")
            continue
        (allowed if decision == "allow" else stricter).extend(f"{each} " for each in prefixes)
    for prefix in allowed:
        # Sayso's allow answers Codex's prompt, so it would undo the stricter rule.
        overlaps = any(each.startswith(prefix) or prefix.startswith(each) for each in stricter)
        problem = "a stricter rule of the host's overlaps it" if overlaps else ""
        yield HostRule(prefix.strip(), "shell.execute", f"{prefix}*", problem)


def _gemini_rule(written: str) -> HostRule:
    parsed = _TOOL_AND_DETAIL.fullmatch(written.strip())
    if parsed and parsed[1] in ("run_shell_command", "ShellTool") and parsed[2]:
        return _command_rule(written, f"{parsed[2].strip()} *")
    if written == "google_web_search":
        return HostRule(written, "web.search", "*")
    if written.startswith("mcp_"):
        return _mcp_rule(written, written)
    return HostRule(written, problem=_WHOLE_TOOL)


def _gemini_policies(file: str) -> Iterator[HostRule]:
    rules = tomllib.loads(read_text(file, MAX_SETTINGS_BYTES)).get("rule")
    for rule in rules if isinstance(rules, list) else ():
        if within(rule, "decision") != "allow":
            continue
        prefixes = _texts(rule.get("commandPrefix"))
        tools = [f"run_shell_command({each})" for each in prefixes]
        modes = _texts(rule.get("modes", "default"))
        narrower = rule.keys() & {"argsPattern", "commandRegex", "mcpName", "subagent"}
        for written in tools or _texts(rule.get("toolName", "*")):
            if narrower or "default" not in modes:
                yield HostRule(written, problem=_NARROWER)
            else:
                yield _gemini_rule(written)


def _texts(value: Any) -> list[str]:
    return [each for each in (value if isinstance(value, list) else [value]) if type(each) is str]
