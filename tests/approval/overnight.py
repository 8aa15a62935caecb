"""Requests that were made while everybody slept."""

import time

from tests.workspace import shell

CALL = shell("rm -rf src")


def asked_earlier(workspace, call=CALL, hours=8, **options):
    gate = workspace.gate(**options)
    gate._backend.project.clock = lambda: time.time() - hours * 3600
    with gate.start("dana", "assistant") as run:
        return run.authorize(*call)
