"""Which policy the hooks here use, for the commands that must say so."""

import os
from contextlib import suppress

from sayso.base.errors import InputError
from sayso.base.places import find_policy
from sayso.cli.options import given
from sayso.cli.output import complain
from sayso.gate.project import Project


def named_policy() -> str | None:
    named = given("policy") or os.environ.get("SAYSO_POLICY")
    return find_policy(named) if named else None


def warn_if_hooks_differ(project: Project) -> None:
    from sayso.gate.admin.trust_review import hooks_differ

    if given("policy") or not _hooks_are_installed():
        return
    if warning := hooks_differ(project, os.getcwd(), named_policy()):
        complain(warning)


def _hooks_are_installed() -> bool:
    from sayso.hosts.hooks.hosts import HOSTS
    from sayso.hosts.hooks.settings import is_installed

    for host in HOSTS.values():
        with suppress(InputError):  # `sayso doctor` reports settings that cannot be read
            if is_installed(host):
                return True
    return False
