"""`sayso notify`."""

import click

from sayso.cli.context import open_home
from sayso.cli.options import common_options
from sayso.cli.output import report
from sayso.cli.person import require_person
from sayso.gate.approvals import desktop


@click.command()
@click.argument("setting", required=False, type=click.Choice(["on", "off"]))
@common_options
def notify(setting: str | None) -> None:
    """Show whether waiting requests raise desktop notifications, or set it (needs a person).

    It holds for all of your projects on this machine. `on` sends a first one, to test it.
    """
    if setting:
        require_person("changing notifications")
    home = open_home()
    if setting == "on":
        desktop.turn_on(home)
    elif setting == "off":
        desktop.turn_off(home)
    on = desktop.is_on(home)
    report({"notify": on}, f"Desktop notifications are {'on' if on else 'off'}.")
