"""What a person does at their own terminal while a host runs."""

from concurrent.futures import ThreadPoolExecutor

from tests.workspace import finish


def set_mode(coding, mode):
    """The clients bypass their own prompts, and Sayso's mode would follow them."""
    assert coding.as_person("mode", mode)[0] == 0


def trust(coding):
    terminal = coding.terminal("trust")
    terminal.expect_exact("[y/N]")
    terminal.sendline("y")
    assert finish(terminal)[0] == 0


def attended(host, inbox, steps, person):
    """Runs a session while `person` sits at the inbox."""
    with ThreadPoolExecutor(1) as pool:
        session = pool.submit(host.run, *steps)
        try:
            person()
        except BaseException:
            inbox.close(force=True)  # or the hook would wait on
            raise
        return session.result()


def answer(inbox, typed):
    inbox.expect_exact("Allow?")
    inbox.sendline(typed)
