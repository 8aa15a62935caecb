"""A hook on its own compiles a module's patterns late, which must change no answer."""

import subprocess
import sys

PROGRAM = r"""
from sayso.hosts.hooks.quick_start import start_quickly

start_quickly()
import re

late = re.compile(r"(?P<word>a+)b", re.IGNORECASE)
assert type(late) is not re.Pattern
assert late.search("xAAb")["word"] == "AA" and late.pattern == "(?P<word>a+)b"
assert re.sub(late, "-", "ab Ab") == "- -" and re.compile(late).match("ab")


def check(text):
    try:
        re.compile(text)
    except re.error:
        return False
    return True


assert check("a") and not check("(")
"""


def test_late_patterns_match_as_usual_and_a_function_still_hears_of_a_bad_one():
    done = subprocess.run([sys.executable, "-c", PROGRAM], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
