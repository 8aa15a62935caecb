"""Code given to an interpreter, where it says in so many words what it deletes, runs or opens.

The code is not analysed. This only stops a refused `rm` from coming back as `os.remove`.
"""

import re

from sayso.base.terms import Access
from sayso.shell.evaluate.call import Call
from sayso.shell.evaluate.values import telling_end
from sayso.shell.evaluate.variables import holds_secret

_STRING = r"""(?:"[^"\\\n]*"|'[^'\\\n]*')"""
_DELETES = re.compile(
    r"\b(?:rmtree|os\.remove|removedirs|(?:unlink|rmdir)(?:Sync)?|rmSync|fs\.rm|remove_tree"
    rf"|FileUtils\.rm\w*|File\.delete|Deno\.remove\w*)[( ]\s*(?:glob[( ])?({_STRING})(?!\s*[+%.])"
    rf"|\bPath\(({_STRING})\)\.(?:unlink|rmdir)\("
)
_RUNS = re.compile(
    r"\b(?:system|popen|execSync|shell_exec|subprocess\.\w+)[( ]\s*"
    rf"(?:({_STRING})\s*(?:[,);]|$)|\[\s*((?:{_STRING}\s*,?\s*)++)\])"
)
_OPENS = re.compile(
    rf"\b(open|Path|(?:read|write|append)File(?:Sync)?|File\.(?:read|write))\(\s*({_STRING})"
    r"""(\s*,\s*(?:mode=)?['"](?:[wax]|rb?\+)|\)\.write_)?"""
)
_PRINTS_ENVIRONMENT = (
    r"(?:\b(?:p?print(?:_r)?|console\.\w+|puts|pp?|echo|var_dump)\b[( ]\s*"
    r"(?:[\w.]*(?:dumps|stringify|dict)\()?|\A\s*)"
    r"(?:os\.environ(?:\.get)?|(?:os\.)?getenv|process\.env|[$%]?_?ENV)\b"
    r"""(?:\(\)|[.\[({]['"]?(\w+)['"]?[\])}]?)?\s*(?:[);]|\Z)"""
)
_GOES_THROUGH_ENVIRONMENT = r"os\.environ\.(items|values)\(|(entries|values)\(process\.env\)"


def watch_snippet(call: Call, code: str) -> None:
    call.file_view.budget.spend(len(code) // 20)
    if ("env" in code or "ENV" in code) and _prints_environment(code):
        call.shows_environment()
    for first, second in dict.fromkeys(_DELETES.findall(code)):
        path = (first or second)[1:-1]
        call.use(path, Access.DELETE, tree=call.is_folder(path))
    for script, listed in dict.fromkeys(_RUNS.findall(code)):
        words = [word[1:-1] for word in re.findall(_STRING, listed)] or script[1:-1].split()
        if words and call.catalogue.shipped(words[0]):
            call.run(script[1:-1] or words, "plain", apart=True)
    for function, literal, writing in dict.fromkeys(_OPENS.findall(code)):
        if telling_end(path := literal[1:-1]):
            writes = writing or re.search("write|append", function)
            call.use(path, Access.WRITE if writes else Access.READ)


def _prints_environment(code: str) -> bool:
    if re.search(_GOES_THROUGH_ENVIRONMENT, code) and re.search(r"print|console\.", code):
        return True
    return any(not name or holds_secret(name) for name in re.findall(_PRINTS_ENVIRONMENT, code))
