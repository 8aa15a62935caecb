"""Calls and checks that the store's tests share."""

import subprocess
import sys
from contextlib import contextmanager

from sayso.audit import chain

READ = "evaluation.read", {"employeeId": 100, "period": "2026-H1"}
OLD_READ = "evaluation.read", {"employeeId": 100, "period": "2025-H2"}
WRITE = "evaluation.write", {"employeeId": 100, "score": 4}


def verification(project):
    return chain.verify(project.store.records.links(project.name))


def count(store, table):
    return store.database.rows(f"SELECT count(*) FROM {table}")[0][0]


def change(store, sql, *values):
    with store.write():
        return store.database.run(sql, values)


@contextmanager
def processes(script, number, *arguments):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    started = [
        subprocess.Popen([sys.executable, "-uc", script, *arguments], **pipes)
        for _ in range(number)
    ]
    try:
        yield started
    finally:
        for process in started:
            with process:
                process.kill()
