"""How long a quiet caller waits while another does something costly, against its wait alone.

`python -m benchmarks.isolation WORD...` runs only the lines that have all of those words.
"""

import gc
import itertools
import json
import multiprocessing
import os
import signal
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from unittest.mock import patch

from benchmarks import costly_work as costly
from benchmarks.company import POLICY, Company, arguments
from benchmarks.costly_work import Round
from benchmarks.hook import set_up
from sayso import Gate, Run
from sayso.gate.admin.keys import make_key
from sayso.gate.admin.policies import publish
from sayso.gate.admin.relationships import store_rows
from sayso.gate.home import Home
from sayso.gate.project import Project
from sayso.hosts.hooks import residents
from sayso.policy.loading import PolicyText
from sayso.relations.relationship import Relationship
from tests.postgres import Postgres, programs
from tests.server.serving import eventually, serving
from tests.workspace import PERSON, SAYSO, Workspace

SECONDS = 3.0
PAUSE = 0.002
BUSY_CALLERS = 8
MEMBERS = 100_000
P99_TARGET, WORST_TARGET, COLD_TARGET = 10, 100, 3

COMPANY_POLICY = (
    (
        POLICY.replace("model: |", "project: company\nextends: coding\nmodel: |")
        .replace(
            "  type org\n", "  type group\n    relations\n      define member: [user]\n  type org\n"
        )
        .replace('members: ["user:*"]', 'members: ["group:staff#member"]')
    )
    + """\
  evaluation.search:
    permission: "evaluation:read"
    risk: read
    target: none
    results: {items: hits, id: id, type: employee, relation: evaluation_viewer}
  note.write: {permission: "evaluation:read", risk: write, target: none}
"""
)
CODING_WORK = {
    "the diff of 4,800 lines": costly.yaml_diff,
    "100 brace expansions": costly.braces,
    "braces and a long word": costly.long_braces,
}


def wanted(line: str) -> bool:
    return all(word in line for word in sys.argv[1:])


def waits(quiet: Round) -> list[float]:
    found, until = [], time.perf_counter() + SECONDS
    while (began := time.perf_counter()) < until or len(found) < 2:
        quiet()
        found.append(time.perf_counter() - began)
        time.sleep(PAUSE)
    return found


def p99(found: list[float]) -> float:
    return statistics.quantiles(found, n=100, method="inclusive")[98]


@contextmanager
def meanwhile(prepare: Callable[[], Round]) -> Iterator[None]:
    """Round after round, in a process of its own."""
    context = multiprocessing.get_context("fork")
    begun, stop = context.Event(), context.Event()

    def work() -> None:
        one_round = prepare()
        begun.set()
        while not stop.is_set():
            one_round()
        os._exit(0)  # without waiting for threads that wait on the server

    (process := context.Process(target=work)).start()
    try:
        eventually(lambda: begun.is_set() or not process.is_alive())
        yield
        stop.set()
        process.join(60)
        assert process.exitcode == 0, "the costly work failed, so its figures mean nothing"
    finally:
        process.kill()


def compare(way: str, quiet: Round, others: Mapping[str, Callable[[], object]]) -> None:
    """Each of `others` gives a context in which the costly thing goes on."""
    if not (others := {name: each for name, each in others.items() if wanted(f"{way} {name}")}):
        return
    for _ in range(20):
        quiet()
    alone = waits(quiet)
    usual = statistics.median(alone)
    print(f"{way}: alone, median {usual * 1e3:.1f} ms, p99 {p99(alone) * 1e3:.1f} ms", flush=True)
    for name, going_on in others.items():
        with going_on():
            found = waits(quiet)
        tail, worst = p99(found) / p99(alone), max(found) / usual
        mark = "" if tail <= P99_TARGET and worst <= WORST_TARGET else "  MISSED"
        print(
            f"  {name:34} p99 {p99(found) * 1e3:7.1f} ms {tail:5.1f} x"
            f"   worst {max(found) * 1e3:7.1f} ms {worst:5.0f} x{mark}",
            flush=True,
        )


def install_company(folder: Path) -> Project:
    folder.mkdir(exist_ok=True)
    (folder / "sayso.yaml").write_text(COMPANY_POLICY)
    return fill_company(Project.open(folder / "sayso.yaml"))


def fill_company(project: Project) -> Project:
    staff = ["h0", "asker", *(f"e{number}" for number in range(MEMBERS))]
    members = [Relationship(f"user:{name}", "member", "group:staff") for name in staff]
    store_rows(project, [*Company().relationships(), *members], "benchmark", "benchmark")
    return project


def through_a_server(store: str, folder: Path) -> None:
    project = install_company(folder)
    if wanted(f"{store} cold filter"):
        cold_against_warm(store, folder)
    with socket.create_server(("127.0.0.1", 0), backlog=1024) as silent:
        provider = f"http://127.0.0.1:{silent.getsockname()[1]}"
        sign_on = {"SAYSO_OIDC_ISSUER": provider, "SAYSO_OIDC_AUDIENCE": "benchmark"}
        workspace = Workspace(folder, folder / "state")
        with serving(workspace, "--max-open-requests", 10**6, env=sign_on) as server:
            run = server.gate().start("e5", "assistant")

            def quiet() -> None:
                assert run.authorize("evaluation.read", arguments(5)).allowed

            def coding(work: Callable[..., Round]) -> Round:
                other = server.gate().start("h0", "claude", cwd=folder)
                return work(lambda *call: other.authorize(*call).verdict, folder)

            others = {name: partial(coding, work) for name, work in CODING_WORK.items()} | {
                "a filter of 5,000 items": lambda: costly.big_filter(server.gate()),
                "changes beside a group of 100,000": partial(costly.relationship_changes, project),
                "sign-ons to a silent provider": partial(costly.silent_sign_ons, server),
                "20 idle pages, 10,000 requests": partial(costly.idle_pages, server, project),
            }
            compare(f"A server on {store}", quiet, _in_processes(others))


def between_projects(store: str, folder: Path) -> None:
    """One server of published projects. The costly work is all in the other project."""
    way = f"Two projects on {store}"
    names = (f"a neighbour's {BUSY_CALLERS} callers", "a neighbour's filters")
    names += ("a neighbour's relationship changes", "a neighbour's publishing")
    if not any(wanted(f"{way} {name}") for name in names):
        return
    folder.mkdir(exist_ok=True)
    home, texts = Home.open(), {}
    for name in ("quiet", "busy"):
        text = COMPANY_POLICY.replace("project: company", f"project: {name}")
        texts[name] = PolicyText(str(folder / "sayso.yaml"), text)
        publish(home.to_publish(name, texts[name].path), PERSON, texts[name])
        fill_company(home.published(name))
    keys = {name: make_key(home.published(name), "app", PERSON)[1] for name in texts}
    with serving(Workspace(folder, folder / "state"), "--published") as server:
        run = server.gate(keys["quiet"]).start("e5", "assistant")

        def quiet() -> None:
            assert run.authorize("evaluation.read", arguments(5)).allowed

        def calls() -> Round:
            gate, threads = server.gate(keys["busy"]), ThreadPoolExecutor(BUSY_CALLERS)

            def caller(other: Run) -> None:
                for _ in range(20):
                    assert other.authorize("evaluation.read", arguments(5)).allowed

            runs = [gate.start("e5", "assistant") for _ in range(BUSY_CALLERS)]
            return lambda: list(threads.map(caller, runs))

        def publishing() -> Round:
            project, text, numbers = home.published("busy"), texts["busy"], itertools.count()

            def one_round() -> None:
                publish(project, PERSON, PolicyText(text.path, f"# {next(numbers)}\n{text.text}"))
                time.sleep(0.2)

            return one_round

        works = (
            calls,
            lambda: costly.big_filter(server.gate(keys["busy"])),
            partial(costly.relationship_changes, home.published("busy")),
            publishing,
        )
        compare(way, quiet, _in_processes(dict(zip(names, works, strict=True))))


def cold_against_warm(store: str, folder: Path) -> None:
    cold, warm = [], []
    for _ in range(15):
        with Gate.open(folder / "sayso.yaml") as gate:
            work = costly.big_filter(gate)
            gate.start("h0", "assistant").authorize("evaluation.search")  # opens its connections
            for found in (cold, warm):
                gc.collect()  # or either might pay for clearing away the last round's cache
                began = time.perf_counter()
                work()
                found.append(time.perf_counter() - began)
    first, again = statistics.median(cold), statistics.median(warm)
    print(
        f"A filter of 5,000 items on {store}: cold {first * 1e3:.0f} ms, warm {again * 1e3:.0f} ms,"
        f" {first / again:.1f} x{'' if first / again <= COLD_TARGET else '  MISSED'}"
    )


def through_the_hooks(folder: Path) -> None:
    company = install_company(folder)
    (repository := folder / "repository").mkdir()
    state = os.environ["SAYSO_HOME"]
    environment = {"HOME": str(folder), "PATH": os.environ["PATH"], "SAYSO_HOME": state}
    _, hook = set_up(repository, environment)
    numbers = itertools.count()

    def ask(session: str, tool: str, args: dict[str, object]) -> str:
        if tool == "filesystem.write":
            args = {"file_path": args["path"], "content": args["content"]}
        event = {"hook_event_name": "PreToolUse", "session_id": session, "cwd": str(repository)}
        event |= {"permission_mode": "default", "tool_use_id": f"{session}-{next(numbers)}"}
        event |= {"tool_name": "Bash" if "command" in args else "Write", "tool_input": args}
        options = {"env": environment, "cwd": repository, "check": True, "capture_output": True}
        done = subprocess.run(["/bin/sh", "-c", hook], input=json.dumps(event).encode(), **options)
        answer = json.loads(done.stdout or "{}").get("hookSpecificOutput", {})
        return answer.get("permissionDecision", "allow")

    def quiet() -> None:
        assert ask("quiet", "shell.execute", {"command": "ls"}) == "allow"

    @contextmanager
    def stopped_resident() -> Iterator[None]:
        [resident] = residents.running(state)
        os.kill(resident, signal.SIGSTOP)
        try:
            yield
        finally:
            if resident in residents.running(state):
                os.kill(resident, signal.SIGCONT)

    others = {
        name: partial(work, partial(ask, "costly"), repository)
        for name, work in CODING_WORK.items()
    } | {
        "a filter of 5,000 items": lambda: costly.big_filter(Gate.open(company.policy_file)),
        "changes beside a group of 100,000": partial(costly.relationship_changes, company),
    }
    try:
        quiet()
        eventually(lambda: list(Path(residents.resident_folder(state)).glob("*.sock")))
        compare(
            "The hooks", quiet, _in_processes(others) | {"a stopped resident": stopped_resident}
        )
    finally:
        residents.stop(state)


def through_the_proxy(folder: Path) -> None:
    Company(1000).install(folder)
    command = [*SAYSO, "mcp", "--user", "e5", "--agent", "assistant", "--"]
    command += [sys.executable, "-c", "import time; time.sleep(60)"]
    numbers = itertools.count()
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, cwd=folder, **pipes) as proxy:

        def send(args: dict[str, object]) -> None:
            request = {"jsonrpc": "2.0", "id": next(numbers), "method": "tools/call"}
            request["params"] = {"name": "read_evaluation", "arguments": args}
            proxy.stdin.write(json.dumps(request).encode() + b"\n")
            proxy.stdin.flush()

        def refused() -> None:
            send(arguments(6))
            assert json.loads(proxy.stdout.readline())["result"]["isError"]

        @contextmanager
        def unread() -> Iterator[None]:
            for _ in range(4):
                send(arguments(5) | {"note": "x" * 100_000})
            yield

        compare("The MCP proxy's refusals", refused, {"a server that does not read": unread})
        proxy.terminate()


def _in_processes(others: Mapping[str, Callable[[], Round]]) -> dict[str, Callable[[], object]]:
    return {name: partial(meanwhile, prepare) for name, prepare in others.items()}


def main() -> None:
    print(f"Targets: p99 at most {P99_TARGET} x alone; worst at most {WORST_TARGET} x the median")
    with tempfile.TemporaryDirectory() as temporary, ExitStack() as stack:
        ways = {"SQLite": (partial(through_a_server, "SQLite"), "")}
        if programs():
            postgres = stack.enter_context(Postgres())
            ways["PostgreSQL"] = partial(through_a_server, "PostgreSQL"), postgres.new_database()
            ways["projects"] = partial(between_projects, "PostgreSQL"), postgres.new_database()
        else:
            print("PostgreSQL is not installed, so it is not measured")
        ways |= {"hooks": (through_the_hooks, ""), "proxy": (through_the_proxy, "")}
        for name in ways.keys() & sys.argv[1:] or ways:
            (measure, url), folder = ways[name], Path(temporary, name).resolve()
            state = {"SAYSO_HOME": str(folder / "state"), "SAYSO_DATABASE_URL": url}
            with patch.dict(os.environ, state):
                measure(folder)


if __name__ == "__main__":
    main()
