"""The installed hook: `python -I -S client.py HOST SECONDS STATE [SERVER]`.

Python compiles a script afresh for every tool call, so the work is in a module, which it keeps.
"""

import sys

if __name__ == "__main__":
    sys.path.append(__file__.rpartition("/")[0])
    from forwarding import forward  # type: ignore[import-not-found]

    del sys.path[-1]
    forward(__file__)
