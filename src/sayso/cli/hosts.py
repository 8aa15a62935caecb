"""`sayso install`, `uninstall`, `trust`, `doctor` and `daemon`."""

import os

import click

from sayso.base.places import state_folder
from sayso.cli.options import common_options
from sayso.cli.output import report
from sayso.hosts.hooks import residents, settings
from sayso.hosts.hooks.hosts import HOSTS

_host_argument = click.argument("name", type=click.Choice(list(HOSTS), case_sensitive=False))


@click.command()
@_host_argument
@common_options
def install(name: str) -> None:
    """Add Sayso's hooks to a host's user settings."""
    host = HOSTS[name]
    changed = settings.install(host, os.environ.get("SAYSO_SERVER"))
    report({"host": name, "file": settings.settings_file(host), "changed": changed}, "Installed.")


@click.command()
@_host_argument
@common_options
def uninstall(name: str) -> None:
    """Take Sayso's hooks out of a host's user settings."""
    host = HOSTS[name]
    changed, file = settings.uninstall(host), settings.settings_file(host)
    done = f"Took Sayso's hooks out of {file}." if changed else f"{file} has no hook of Sayso's."
    report({"host": name, "file": file, "changed": changed}, done)


@click.group()
def daemon() -> None:
    """The resident process that answers hooks. It starts by itself."""


@daemon.command()
@common_options
def status() -> None:
    """Say whether it is running."""
    pids = residents.running(state_folder())
    report({"running": pids}, *([f"Running as {pid}." for pid in pids] or ["It is not running."]))


@daemon.command()
@common_options
def stop() -> None:
    """Stop it. The next hook starts another."""
    pids = residents.stop(state_folder())
    report({"stopped": pids}, "Stopped." if pids else "It was not running.")


trust = doctor = daemon
