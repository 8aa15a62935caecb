"""For a process that may live long, and have threads."""


def preload() -> None:
    """Imports what the engine would import late. A child that is forked during another thread's
    import inherits its lock, and hangs when it needs the module."""
    import secrets  # noqa: F401

    import sayso.core.results
    import sayso.gate.approvals.candidates
    import sayso.gate.approvals.inbox
    import sayso.gate.approvals.listeners
    import sayso.gate.approvals.waiting
    import sayso.gate.listings  # noqa: F401
