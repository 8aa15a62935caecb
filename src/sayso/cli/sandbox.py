"""`sayso exec` and `sayso undo`."""

import os
import sys
from collections import Counter

import click

from sayso.base.clock import seconds, timestamp
from sayso.base.errors import InputError, SaysoError
from sayso.base.places import state_folder
from sayso.base.terms import Mode
from sayso.cli.context import identified_run, identity_options, open_gate, run_token
from sayso.cli.options import common_options, wants_json
from sayso.cli.output import complain, print_json, print_table, report, say
from sayso.cli.person import require_person
from sayso.core.decision import Denied
from sayso.sandbox.launch import NOT_RUN

_MOST_LISTED = 40


class _KeepsItsStatuses(click.Command):
    """Bad usage would end in 2, which a command may well end in too."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        try:
            return super().parse_args(ctx, args)
        except click.UsageError as error:
            error.show()
            ctx.exit(NOT_RUN)


@click.command("exec", cls=_KeepsItsStatuses)
@click.argument("command")
@identity_options
@click.option("--mode", type=click.Choice([mode.value for mode in Mode]), help="A tighter mode.")
@click.option("--cwd", type=click.Path(exists=True, file_okay=False), help="Default: here.")
@click.option("--wait", metavar="DURATION", help="Wait this long for a person's answer.")
@common_options
def execute(command: str, mode: str | None, cwd: str | None, wait: str | None) -> None:
    """Decide a shell command, run it in the sandbox, and record the outcome.

    Give the whole command as one argument. It exits with the command's status, or with 125 if the
    command did not run.
    """
    try:
        status = _execute(command, mode, os.path.abspath(cwd or "."), wait)
    except (SaysoError, OSError, click.UsageError) as error:
        if wants_json():
            denied = isinstance(error, Denied) and error.decision.agent_view()
            print_json(denied or {"error": str(error)})
        complain(str(error))
        status = NOT_RUN
    sys.exit(status)


def _execute(command: str, mode: str | None, cwd: str, wait: str | None) -> int:
    from sayso.gate.library.executing import authorize_command, finish, planned
    from sayso.sandbox import plans
    from sayso.sandbox.attached import run_attached

    run = identified_run(open_gate(seconds(wait) if wait else 0), cwd=cwd)
    decision = authorize_command(run, command, cwd, complain, mode=mode, wait=None)
    lasts = bool(run_token())
    try:
        with planned(run, decision, None if lasts else os.getpid(), fork=not lasts) as plan:
            status, output = run_attached(plan, command, cwd)
    finally:
        if decision.confinement and not lasts:
            plans.end(decision.confinement.run, decision.confinement.state)
    if hint := finish(run, decision, status, output):
        say(hint, err=True)
    return status


@click.command()
@click.argument("id", required=False)
@click.option("--list", "only_list", is_flag=True, help="Show what can be undone.")
@common_options
def undo(id: str | None, only_list: bool) -> None:
    """Bring the project's files back to before a confined command.

    ID is that command's decision. Default: the last one that changed a file.
    """
    from sayso.sandbox.undo import Undo, snapshots_around

    if only_list and id:
        raise InputError("--list takes no ID")
    if not only_list:
        require_person("undoing")
    snapshots = snapshots_around(os.getcwd(), state_folder())
    if only_list:
        kept = [each for each in snapshots.kept() if each.changed is not False]
        rows = [{"id": s.id, "time": timestamp(s.time), "summary": s.summary} for s in kept]
        if wants_json():
            return print_json(rows)
        table = (list(row.values()) for row in rows)
        return print_table(("ID", "TIME", "BEFORE"), table, "No command has changed a file.")

    plan, aside = Undo(snapshots, id), wants_json()
    target, changes = plan.snapshot, plan.changes
    say(f"Back to before {target.id}, at {timestamp(target.time)}: {target.summary}", err=aside)
    for change in changes[:_MOST_LISTED]:
        since = "  (changed since that command)" if change.edited_since else ""
        say(f"  {change.action:8}{os.path.relpath(change.path)}{since}", err=aside)
    if rest := Counter(change.action for change in changes[_MOST_LISTED:]):
        say(f"  and {', '.join(f'{n:,} more to {a}' for a, n in rest.items())}", err=aside)
    if not changes:
        return report({"undone": False}, "The files are as they were then.")
    if not click.confirm("This also takes back later edits to these files. Go back?", err=aside):
        report({"undone": False}, "Nothing was changed.")
        sys.exit(1)
    back = plan.apply()
    done = {"undone": True, "id": back, "changes": changes}
    return report(done, f"Done. `sayso undo {back}` reverses this.")
