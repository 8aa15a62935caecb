"""Whose OS account this is."""

import os
import pwd


def account_name() -> str:
    """From the account database, since the environment can say anything."""
    try:
        return pwd.getpwuid(os.getuid()).pw_name
    except KeyError:
        return f"uid-{os.getuid()}"
