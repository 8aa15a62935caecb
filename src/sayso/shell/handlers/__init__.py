"""Code for the programs whose arguments are a language of their own.

An entry names its handler as `module.function`. The handler runs after the entry is applied.
"""

from collections.abc import Callable
from functools import cache
from importlib import import_module

from sayso.shell.evaluate.arguments import Arguments
from sayso.shell.evaluate.call import Call

Handler = Callable[[Call, Arguments], None]


@cache
def load(name: str) -> Handler:
    module, _, function = name.partition(".")
    handler: Handler = getattr(import_module(f"{__name__}.{module}"), function)
    return handler
