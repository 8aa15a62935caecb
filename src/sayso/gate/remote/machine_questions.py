"""What a server may ask about the caller's machine. Each is a method of `Machine`."""

from typing import Literal

FirstAsk = Literal[
    "cwd",
    "user_home",
    "state_folder",
    "guarded_paths",
    "resolve",
    "exists",
    "is_folder",
    "same_file",
    "entries",
    "secrets_below",
    "links_below",
    "holds",
    "is_ignored",
    "branch",
    "push_branch",
    "contents",
]
"""Every client answers these."""

Ask = Literal[
    FirstAsk,
    "questions",
    "is_searched_whole",
    "network_setting",
    "tmpdir",
    "worktrees",
    "is_restorable",
    "is_all_ignored",
    "script",
    "stamp",
    "named_below",
]
"""The further ones go only to a client that lists them, unasked, in an answer to `questions`."""
