"""Warnings go to the `sayso` logger: to standard error, unless the application routes them."""

from sayso.base.text import visible


def warn(message: str) -> None:
    import logging  # slow to import, and seldom needed

    logging.getLogger("sayso").warning("sayso: %s", visible(message))
