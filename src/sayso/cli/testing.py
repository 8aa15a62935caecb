"""`sayso test`."""

import sys
from collections import Counter

import click

from sayso.base.errors import InputError
from sayso.base.reading import parse_yaml, read_text
from sayso.cli.options import common_options, given
from sayso.cli.output import complain, report
from sayso.gate.analysis.policy_tests import run_policy_tests
from sayso.relations.fga_tests import Outcome, run_fga_tests
from sayso.relations.files import MAX_YAML_BYTES


@click.command()
@click.argument("files", metavar="FILE...", nargs=-1, required=True)
@common_options
def test(files: tuple[str, ...]) -> None:
    """Run policy tests, and OpenFGA .fga.yaml files."""
    outcomes: list[tuple[str, Outcome]] = []
    errors = []
    for file in files:
        try:
            outcomes += ((file, outcome) for outcome in _run(file))
        except InputError as error:
            if len(files) == 1:
                raise
            errors.append(str(error))
            complain(str(error))
    counted = Counter(outcome.status for _, outcome in outcomes)
    counts = {status: counted[status] for status in ("passed", "failed", "skipped")}
    failures = [
        f"{file}:{o.line}: {o.name}: {o.detail}" for file, o in outcomes if o.status == "failed"
    ]
    total = ", ".join(f"{count} {status}" for status, count in counts.items())
    if errors:
        total += f"; {len(errors)} of {len(files)} files could not be run"
    result = {**counts, "failures": failures} | ({"errors": errors} if errors else {})
    report(result, *(f"FAILED {line}" for line in failures), total)
    sys.exit(2 if errors else 1 if failures else 0)


def _run(file: str) -> list[Outcome]:
    document = parse_yaml(read_text(file, MAX_YAML_BYTES), file)
    if not isinstance(document.data, dict) or "tests" not in document.data:
        raise InputError("holds no `tests`", "name a file of tests, not the policy", file=file)
    if file.endswith((".fga.yaml", ".fga.yml")) or document.data.keys() & {"model", "model_file"}:
        return run_fga_tests(document)
    return run_policy_tests(document, given("policy"))
