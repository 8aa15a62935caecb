"""`sayso map`: teaches the policy a tool or a program."""

import io
import shutil
from typing import Any

import click
import msgspec

from sayso.base.errors import InputError
from sayso.base.files import replace_file
from sayso.cli.context import project_here
from sayso.cli.options import common_options
from sayso.cli.output import report
from sayso.cli.person import require_person
from sayso.gate.admin.trust import accept, trusted_text
from sayso.gate.project import Project
from sayso.policy.compiled import Policy
from sayso.policy.loading import PolicyText, read_policy
from sayso.policy.patterns import is_glob
from sayso.policy.starters import starter_text
from sayso.store.records import Filter


@click.command("map")
@click.argument("name")
@click.option(
    "--risk", required=True, type=click.Choice(["read", "write", "execute", "destructive"])
)
@click.option("--program", "kind", flag_value="program", help="NAME is a shell program.")
@click.option("--tool", "kind", flag_value="tool", help="NAME is a tool.")
@click.option("--permission", default="tools:use", show_default=True, help="What a tool needs.")
@common_options
def map_name(name: str, risk: str, kind: str | None, permission: str) -> None:
    """Add a tool or a program to the policy (needs a person)."""
    person = require_person("changing the policy")
    project = project_here()
    path, policy = project.policy_file, project.policy()
    exists = project.machine.exists(path)
    before = read_policy(path) if exists else PolicyText(path, starter_text("coding"))
    kinds = [kind] if kind else _guess_kinds(project, policy, name)
    if "tool" in kinds and (known := policy.operations_for("tool", name)):
        raise InputError(f"`{name}` already means the operation `{known[0].name}`", f"edit {path}")

    after = msgspec.structs.replace(before, text=_added(before.text, name, risk, kinds, permission))
    mapped = after.compile()
    replace_file(path, after.text)
    lines = [f"Added `{name}` to {path} as a {' and as a '.join(kinds)}, with the risk {risk}."]
    # Only this one change was the person's; any other still has to be shown to them.
    accepted = trusted_text(project)
    untouched = before.text == (accepted.text if accepted else starter_text("coding"))
    if untouched and before.model_file == (accepted and accepted.model_file):
        accept(project, after, person)
    else:
        lines.append("Hooks will use it once you run `sayso trust`.")
    if "tool" in kinds and not mapped.operations[name].roles:
        lines.append(
            f"No role holds `{permission}` yet: add it to a role and to the agent's scope."
        )
    report({"name": name, "risk": risk, "as": kinds, "policy": path}, *lines)


def _guess_kinds(project: Project, policy: Policy, name: str) -> list[str]:
    recent = project.store.records.latest(project.name, Filter(events=["decision"]), 500)
    called = any(record.get("tool") == name for record in recent)
    if called or policy.catalogue is None or name.startswith("mcp_"):
        return ["tool"]
    in_command = any(name in record["summary"].split() for record in recent)
    return ["program"] if in_command or " " in name or shutil.which(name) else ["tool", "program"]


def _added(text: str, name: str, risk: str, kinds: list[str], permission: str) -> str:
    from ruamel.yaml import YAML

    yaml = YAML()  # it keeps the author's comments and layout
    yaml.preserve_quotes, yaml.width = True, 4096
    yaml.indent(mapping=2, sequence=4, offset=2)
    document = yaml.load(text)
    if "tool" in kinds:
        globs = {"tools": [name]} if is_glob(name) else {}
        operation = {**globs, "permission": permission, "risk": risk, "target": "none"}
        _section(document, "operations")[name] = operation
    if "program" in kinds:
        _section(_section(document, "shell"), "programs")[name] = risk
    written = io.StringIO()
    yaml.dump(document, written)
    return written.getvalue()


def _section(document: Any, key: str) -> Any:
    if document.get(key) is None:
        document[key] = {}
    return document[key]
