"""A host's own search tool, as the ripgrep command that reads and prints the same lines."""

import os
import re
from collections.abc import Iterable
from typing import Any

from sayso.hosts.hooks.readings import Reader, as_gemini_reads, listed, trimmed
from sayso.hosts.hooks.tools import Arguments

Words = tuple[str, ...]

_CLAUDE_SKIPS = ("!.git", "!.svn", "!.hg", "!.bzr", "!.jj", "!.sl")


def claude_grep(given: Arguments) -> Words:
    options = ["-i"] if given.get("-i") else []
    options += ["--multiline", "--multiline-dotall"] if given.get("multiline") else []
    options += ["--type", given["type"]] if given.get("type") else []
    mode = given.get("output_mode") or "files_with_matches"
    options += {"files_with_matches": ["-l"], "count": ["-c"]}.get(str(mode), [])
    globs = list(_CLAUDE_SKIPS)
    for word in str(given.get("glob") or "").split():
        globs += [word] if "{" in word and "}" in word else filter(None, word.split(","))
    return _ripgrep(options, globs, given.get("pattern"), _folders(given.get("path"), trimmed))


def gemini_grep(given: Arguments) -> Words:
    """Without ripgrep it uses `git grep`, which ignores case and looks into hidden files."""
    flags = {"no_ignore": "--no-ignore", "names_only": "-l"}
    options = ["-i", *(flag for name, flag in flags.items() if given.get(name) is True)]
    pattern = given.get("pattern")
    if given.get("fixed_strings") and isinstance(pattern, str) and re.escape(pattern) != pattern:
        pattern = ""  # only ripgrep heeds that, so either meaning may hold
    globs = ["!.git", *filter(None, [given.get("include_pattern")])]
    return _ripgrep(options, globs, pattern, _folders(given.get("dir_path"), as_gemini_reads))


def gemini_read_many(given: Arguments) -> Words:
    """Every line of each file that a glob picks, in any case."""
    named = (glob for name in ("include", "paths") for glob in listed(given.get(name, [])))
    globs = [str(each).replace("\\", "/").removeprefix("./") for each in named]
    # A glob that leaves the project is asked about for that, and ripgrep's would pick nothing.
    inside = [each for each in globs if not each.startswith(("/", "!")) and ".." not in each]
    options = [word for each in inside for word in ("--iglob", f"/{each}")]
    return _ripgrep(options, [], "", ["."]) if inside else ()


def _folders(given: Any, reader: Reader) -> list[str]:
    written = str(given or ".")
    paths = [each or "." for each in (written, *reader(written))]
    paths += map(os.path.expanduser, paths.copy())
    paths += [os.path.normpath(each) for each in paths if ".." in each]
    return list(dict.fromkeys(paths))


def _ripgrep(options: list[Any], globs: Iterable[Any], pattern: Any, folders: list[str]) -> Words:
    filters = (word for each in globs for word in ("--glob", each))
    words = ("rg", "--hidden", *options, *filters, "-e", pattern or "", "--", *folders)
    return tuple(map(str, words))
