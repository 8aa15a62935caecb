"""`sayso stop` and `sayso resume`."""

from contextlib import suppress

import click

from sayso.base.errors import PolicyError
from sayso.base.spelling import choices
from sayso.cli.context import open_admin, project_here
from sayso.cli.options import Decorated, common_options, wants_json
from sayso.cli.output import complain, print_json, print_table, report, say
from sayso.cli.person import require_person, this_account
from sayso.gate.admin import stops
from sayso.gate.admin.stops import Target
from sayso.gate.project import Project
from sayso.gate.remote.admin_wire import Stopped, StopView, stop_view


def _target_options(command: Decorated) -> Decorated:
    for option in (
        common_options,
        click.option("--all", "everything", is_flag=True, help="Every run of the project."),
        click.option("--user", help="Every agent that acts for this user."),
        click.option("--agent", help="This agent, and whatever it has started."),
    ):
        command = option(command)
    return command


@click.command()
@click.option("--note", default="", help="Why, for the record.")
@_target_options
def stop(agent: str | None, user: str | None, everything: bool, note: str) -> None:
    """End the runs of an agent, a user or everybody, and start no more.

    With none of these named, it lists the stops in force.
    """
    server = open_admin()
    if agent is None and user is None and not (everything or note):
        if server:
            _print(server.get("/v1/stops", list[StopView]))
        else:
            _print([*map(stop_view, stops.stops_in(project_here(), this_account()))])
        return
    target = _target(agent, user, everything)
    if server:
        body = {"agent": agent, "user": user, "all": everything, "note": note}
        ended, where = server.post("/v1/stops", body, Stopped).runs_ended, ""
    else:
        project = project_here()
        ended, where = stops.stop(project, this_account(), target, note), f" in {project.name}"
        _doubt_agent(project, agent)
    lines = [f"Stopped {target}{where}. Runs ended: {ended:,}. None starts until `sayso resume`."]
    lines += ["No such run was live, so check the spelling."] * (not ended and not everything)
    report(Stopped(ended), *lines)


@click.command()
@_target_options
def resume(agent: str | None, user: str | None, everything: bool) -> None:
    """Lift a stop, so that new runs can start (needs a person)."""
    target, person = _target(agent, user, everything), require_person("resuming")
    if server := open_admin():
        body = {"agent": agent, "user": user, "all": everything}
        left = server.post("/v1/stops/resume", body, list[StopView])
    else:
        left = [*map(stop_view, stops.resume(project_here(), person, target))]
    report(left, f"Resumed {target}. The runs that the stop ended stay ended.")
    if left and not wants_json():
        say("These stops are still in force:")
        _print(left)


def _target(agent: str | None, user: str | None, everything: bool) -> Target:
    if (agent is not None) + (user is not None) + everything != 1:
        raise click.UsageError("give one of --agent, --user and --all")
    return Target(agent=agent, user=user)


def _doubt_agent(project: Project, agent: str | None) -> None:
    with suppress(PolicyError):  # the switch works while the policy is being mended
        policy = project.policy()
        if agent and not policy.agent(agent):
            complain(f"the policy has no agent `{agent}`; {choices(agent, policy.agents)}")


def _print(found: list[StopView]) -> None:
    if wants_json():
        print_json(found)
        return
    rows = ((Target(user=s.user, agent=s.agent), s.since, s.by, s.note) for s in found)
    print_table(("stopped", "since", "by", "note"), rows, "Nothing is stopped.")
