"""The options that every command takes, before or after its name."""

from collections.abc import Callable
from typing import Any, TypeVar

import click

Decorated = TypeVar("Decorated", bound=Callable[..., Any])

_ABOUT_FILES = ("init", "map", "test", "replay", "trust", "install", "uninstall", "doctor")


def _keep(ctx: click.Context, parameter: click.Parameter, value: Any) -> None:
    if value:
        ctx.meta[f"sayso.{parameter.name}"] = value


def _keep_project(ctx: click.Context, parameter: click.Parameter, value: Any) -> None:
    _keep(ctx, parameter, value)
    if ctx.meta.get("sayso.project") and ctx.command.name in _ABOUT_FILES:
        raise click.UsageError(
            f"`{ctx.command.name}` works on policy files, and takes no --project"
        )


def shared_option(*names: str, **settings: Any) -> Callable[[Decorated], Decorated]:
    """An option that is read with `given`, rather than passed to the command."""
    return click.option(*names, expose_value=False, callback=_keep, **settings)


def given(name: str) -> Any:
    return click.get_current_context().meta.get(f"sayso.{name}")


def common_options(command: Decorated) -> Decorated:
    policy_help = "The policy. Default: SAYSO_POLICY, else the nearest sayso.yaml upward."
    command = shared_option("--json", is_flag=True, help="Print JSON.")(command)
    server_help = "A `sayso serve` to use instead, with SAYSO_KEY. Default: SAYSO_SERVER."
    command = shared_option("--server", metavar="URL", help=server_help)(command)
    project_help = "A published project, in place of a policy file. Default: SAYSO_PROJECT."
    command = click.option(
        "--project", metavar="NAME", help=project_help, expose_value=False, callback=_keep_project
    )(command)
    return shared_option("--policy", metavar="FILE", help=policy_help)(command)


def wants_json() -> bool:
    return bool(given("json"))
