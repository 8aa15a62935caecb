"""Many processes on one store: killed, racing and forked."""

import os
import signal

import pytest

from tests.store.support import READ, WRITE, processes, verification

pytestmark = pytest.mark.usefixtures("engine")

# Each prints an id only once it has been acknowledged. Some die holding the lock, half written.
RECORDERS = f"""
import os, signal
from sayso import Gate
run = Gate.open().start("dana", "assistant")
for number in range(8):
    if os.fork() == 0:
        os.write(1, b"pid %d %d\\n" % (os.getpid(), number))
        for turn in range(40 if number > 2 else 10**9):
            if number in (3, 4) and turn == 20:
                with run._backend.project.store.write():
                    run.authorize(*{READ})
                    run._backend.project.store.records.head("sent to the database")
                    os.kill(os.getpid(), signal.SIGKILL)
            decision = run.authorize(*{READ})
            os.write(1, f"{{decision.verdict}} {{decision.id}} {{number}}\\n".encode())
        os._exit(0)
for _ in range(8):
    os.wait()
"""


def test_eight_recorders_some_killed_lose_nothing_acknowledged(hr):
    acknowledged, endless = [], {}
    with processes(RECORDERS, 1) as [parent]:
        try:
            for line in parent.stdout:
                word, value, number = line.split()
                if word == "pid":
                    endless |= {number: int(value)} if int(number) <= 2 else {}
                    continue
                assert word == "allow"
                acknowledged.append((value, number))
                if number in endless and sum(n == number for _, n in acknowledged) == 30:
                    os.kill(endless.pop(number), signal.SIGKILL)  # wherever it has got to
        finally:
            for pid in endless.values():
                os.kill(pid, signal.SIGKILL)
    assert len(acknowledged) >= 3 * 30 + 2 * 20 + 3 * 40
    recorded = {record["id"] for record in hr.records("decision")}
    assert recorded >= {record_id for record_id, _ in acknowledged}
    assert len(recorded) <= len(acknowledged) + 3
    assert verification(hr.project()).ok
    assert hr.run().authorize(*READ).allowed


RACER = f"""
import sys
from sayso import Gate
run = Gate.open(wait=0).start("dana", "assistant")
print("ready")
for _ in sys.stdin:
    decision = run.authorize(*{WRITE})
    print(decision.verdict, decision.request)
"""


def test_of_many_processes_racing_for_one_approval_exactly_one_wins(hr):
    request = hr.run().authorize(*WRITE).request
    with processes(RACER, 4) as racers:
        assert {racer.stdout.readline() for racer in racers} == {"ready\n"}
        for _ in range(10):
            hr.approve(request)
            for racer in racers:
                print(file=racer.stdin, flush=True)
            won, *lost = sorted(racer.stdout.readline().split() for racer in racers)
            assert won[0] == "allow"
            request = lost[0][1]
            assert lost == [["ask", request]] * 3
    assert sum(record["verdict"] == "allow" for record in hr.records("decision")) == 10


# The parent leaves, as a daemon's does, and the child is later killed.
ORPHAN = f"""
import os, signal, sys, threading
from sayso import Gate
gate = Gate.open()
run = gate.start("dana", "assistant")
busy = threading.Thread(target=lambda: [run.authorize(*{READ}) for _ in range(30)])
busy.start()
gone, here = os.pipe()
if os.fork() == 0:
    os.close(here)
    print(run.authorize(*{READ}).id)
    os.read(gone, 1)
    print(run.authorize(*{READ}).id)
    os.kill(os.getpid(), signal.SIGKILL)
busy.join()
sys.stdin.readline()
gate.close()
"""


def test_a_forked_child_keeps_recording_after_its_parent_has_gone(hr):
    with processes(ORPHAN, 1) as [parent]:
        first = parent.stdout.readline().strip()
        print(file=parent.stdin, flush=True)
        second = parent.stdout.read().strip()
    recorded = [record["id"] for record in hr.records("decision")]
    assert first in recorded and second in recorded
    assert len(recorded) == 32
    assert verification(hr.project()).ok


FORKED_IN_A_WRITE = f"""
import os, sys
from sayso import Gate
run = Gate.open().start("dana", "assistant")
with run._backend.project.store.write():
    if os.fork() == 0:
        print(run.authorize(*{READ}).verdict, run.check(*{READ}).verdict)
        sys.stderr = None  # leaving the write raises
        sys.exit()
    os.wait()
    print(run.authorize(*{READ}).verdict)
"""


def test_a_child_forked_during_a_write_is_refused_and_does_no_harm(hr):
    with processes(FORKED_IN_A_WRITE, 1) as [parent]:
        assert parent.stdout.read().split() == ["deny", "deny", "allow"]
        assert parent.wait() == 0
    assert len(hr.records("decision")) == 1


FORKED_WHILE_DECIDING = f"""
import os, threading, time
from sayso import Gate
from sayso.gate.engine import engine
run = Gate.open().start("dana", "assistant")
decide, began, decided = engine.decide, threading.Event(), []
def slowly(*arguments, **named):
    began.set()
    time.sleep(0.3)
    decided.append(decide(*arguments, **named))
    return decided[-1]
engine.decide = slowly
threading.Thread(target=run.authorize, args={READ}).start()
began.wait()
if os.fork() == 0:
    print(len(decided), run.authorize(*{READ}).verdict)
    os._exit(0)
os.wait()
"""


def test_a_fork_waits_for_a_decision_that_another_thread_is_making(hr):
    with processes(FORKED_WHILE_DECIDING, 1) as [parent]:
        assert parent.stdout.read().split() == ["1", "allow"]
    assert len(hr.records("decision")) == 2
