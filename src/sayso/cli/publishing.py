"""`sayso policy`: publishing, the history of versions, and going back."""

import os
import sys
from glob import escape, glob

import click

from sayso.base.errors import InputError, RefusedError
from sayso.base.line_diffs import lines_of
from sayso.base.reading import parse_yaml, read_text
from sayso.cli.context import open_admin, open_home, published_here, uses_key
from sayso.cli.options import common_options, given, wants_json
from sayso.cli.output import complain, print_json, print_table, report, say, say_diff
from sayso.cli.person import require_person, this_account, why_no_person
from sayso.gate.admin import policies
from sayso.gate.analysis.policy_tests import run_policy_tests
from sayso.gate.analysis.publishing import Preview, preview
from sayso.gate.remote.policy_wire import VersionView, version_view
from sayso.policy.loading import PolicyText, read_policy
from sayso.relations.files import MAX_YAML_BYTES

_TESTS_BESIDE = ("*[-_.]test.y*ml", "*[-_.]tests.y*ml", "tests.y*ml")


@click.group()
@common_options
def policy() -> None:
    """Publish a project's policy, list its versions, and roll it back."""


@policy.command()
@click.argument("file")
@click.option(
    "--tests",
    "test_files",
    multiple=True,
    metavar="FILE",
    help="Policy tests that must pass. Default: those named like policy-tests.yaml beside it.",
)
@click.option("--note", default="", help="Why, for the history.")
@click.option("--dry-run", is_flag=True, help="Test and compare it, and publish nothing.")
@click.option("--yes", is_flag=True, help="Do not ask before publishing.")
@common_options
def publish(file: str, test_files: tuple[str, ...], note: str, dry_run: bool, yes: bool) -> None:
    """Test FILE, show what it changes, and put it in force (needs a person, or a policy key)."""
    if not (dry_run or uses_key()):
        require_person("publishing a policy")
    text = read_policy(os.path.abspath(file))
    name = policies.project_named_by(text.compile())
    if given("project") not in (None, name):
        raise InputError(f"is the policy of {name}, not of {given('project')}", file=file)
    passed = _tested(text, test_files)
    if server := open_admin(name):
        found = server.post("/v1/policy/preview", {"policy": text}, Preview)
    else:
        project = open_home().to_publish(name, text.path)
        found = preview(project, this_account(), text)
    facts = {"project": name, "tests": passed, "published": None, "preview": found}
    if not found.difference:
        report(facts, f"Version {found.replaces} of {name} has these very files already.")
        return
    if not wants_json():
        _print_preview(found, passed)
    if dry_run:
        report(facts, "A dry run, so nothing was published.")
        return
    if not (yes or why_no_person()):
        click.confirm(
            f"Publish it as version {found.replaces + 1} of {name}?", abort=True, err=True
        )
    if server:
        body = {"policy": text, "replacing": found.replaces, "note": note, "tests": passed}
        version = server.post("/v1/policy", body, VersionView)
    else:
        person = require_person("publishing a policy")
        made = policies.publish(
            project, person, text, replacing=found.replaces, note=note, tests=passed
        )
        version = version_view(made)
    done = f"Published version {version.version} of {name}. It decides the next call."
    report(facts | {"published": version}, done)


@policy.command()
@common_options
def history() -> None:
    """List the published versions, newest first."""
    if server := open_admin():
        versions = server.get("/v1/policy/history", list[VersionView])
    else:
        versions = [*map(version_view, policies.history(published_here(), this_account()))]
    if wants_json():
        print_json(versions)
        return
    rows = ((v.version, v.created, v.author, v.digest[:16], v.restores, v.note) for v in versions)
    headers = ("version", "published", "by", "digest", "restores", "note")
    print_table(headers, rows, "No version has been published.")


@policy.command()
@click.argument("version", required=False, type=click.IntRange(1))
@common_options
def show(version: int | None) -> None:
    """Print the files of a published version: by default, of the one in force."""
    if server := open_admin():
        files = server.get("/v1/policy", dict[str, str], {"version": version})
    else:
        files = policies.files_of(published_here(), this_account(), version)
    if wants_json():
        print_json(files)
        return
    for name, text in files.items():
        if len(files) > 1:
            say(f"# ==> {name} <==", bold=True)
        for line in lines_of(text):
            say(line)


@policy.command()
@click.argument("version", required=False, type=click.IntRange(1))
@click.option("--note", default="", help="Why, for the history.")
@common_options
def rollback(version: int | None, note: str) -> None:
    """Put an earlier version in force again (needs a person, or a policy key).

    By default it is the one before the text in force, so a second rollback goes further back.
    """
    if not uses_key():
        require_person("rolling back a policy")
    if server := open_admin():
        made = server.post("/v1/policy/rollback", {"version": version, "note": note}, VersionView)
    else:
        person = require_person("rolling back a policy")
        made = version_view(policies.roll_back(published_here(), person, version, note))
    report(made, f"Version {made.version} brings back version {made.restores}, from the next call.")


def _tested(text: PolicyText, named: tuple[str, ...]) -> int:
    """How many tests passed. It ends the command if any fails."""
    folder, outcomes = os.path.dirname(text.path), []
    beside = {path for each in _TESTS_BESIDE for path in glob(os.path.join(escape(folder), each))}
    for file in named or sorted(beside - text.texts().keys()):
        document = parse_yaml(read_text(file, MAX_YAML_BYTES), file)
        data = document.data if isinstance(document.data, dict) else {}
        tested = os.path.join(os.path.dirname(file), str(data.get("policy", text.path)))
        if os.path.realpath(tested) == os.path.realpath(text.path):
            outcomes += [(file, each) for each in run_policy_tests(document, text.path)]
        elif named:
            raise InputError(f"tests another policy, {data['policy']}", file=file)
    if failed := [(file, each) for file, each in outcomes if each.status == "failed"]:
        for file, each in failed:
            say(f"FAILED {file}:{each.line}: {each.name}: {each.detail}", err=True)
        raise RefusedError(f"{len(failed)} of {len(outcomes)} tests failed; nothing was published")
    if read_policy(text.path) != text:
        raise RefusedError("the policy changed while it was being tested; nothing was published")
    if not outcomes:
        complain("no tests were found for this policy; --tests FILE names some")
    return len(outcomes)


def _print_preview(found: Preview, passed: int) -> None:
    say_diff(found.difference)
    say()
    for change in found.replay.changes:
        examples = ", ".join(each["id"] for each in change.examples)
        say(f"{change}, as in {examples}")
    changed, unjudged = found.replay.totals()
    say(
        f"Tests passed: {passed:,}. Of the recent calls, {changed:,} would change, "
        f"{found.replay.unchanged:,} would not, and {unjudged:,} could not be judged."
    )
    sys.stdout.flush()
