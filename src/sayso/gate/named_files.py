"""Finds the files below a folder by their names, for `deny` entries such as `*.csv`."""

import os
import re
import time
from fnmatch import translate

from sayso.core.sensitive_files import NOT_LOOKED_INTO
from sayso.gate.folder_index import MOST_SECONDS
from sayso.shell.surroundings import MOST_NAMED


def named_below(folder: str, globs: tuple[str, ...]) -> list[str]:
    """Those whose path there has a name that fits. It ends with `folder` if the look gave up."""
    fits = re.compile("|".join(map(translate, globs)), re.IGNORECASE).match
    found: list[str] = []
    deadline = time.monotonic() + MOST_SECONDS
    for here, folders, files in os.walk(folder):
        folders[:] = [name for name in folders if name not in NOT_LOOKED_INTO]
        whole = any(map(fits, filter(None, here.removeprefix(folder).split("/"))))
        found += (os.path.join(here, name) for name in files if whole or fits(name))
        if len(found) > MOST_NAMED or time.monotonic() > deadline:
            return [*found[:MOST_NAMED], folder]
    return found
