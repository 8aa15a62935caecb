"""A client's interactive screen, in a tmux server of its own."""

import subprocess
import time
from contextlib import contextmanager


def eventually(condition, explain=lambda: ""):
    deadline = time.monotonic() + 90
    while not (result := condition()):
        assert time.monotonic() < deadline, explain()
        time.sleep(0.05)
    return result


class Screen:
    def __init__(self, client):
        self._client = client
        self._socket = client.workspace.folder.parent / "tmux"

    def text(self):
        return self.tmux("capture-pane", "-p", "-J")

    def wait_for(self, condition):
        return eventually(condition, self.text)

    def answer(self, question, *keys):
        """A dialog ignores keys for its first moments, so they are pressed until it goes."""
        self.wait_for(lambda: question in self.text())

        def pressed():
            self.tmux("send-keys", *keys)
            time.sleep(0.3)
            return question not in self.text()

        self.wait_for(pressed)

    def tmux(self, *arguments):
        command = ["tmux", "-f", "/dev/null", "-S", self._socket, *arguments]
        client = self._client
        return subprocess.check_output(
            command, cwd=client.workspace.folder, env=client.env, text=True
        )


@contextmanager
def screen_of(client, *launcher):
    screen = Screen(client)
    screen.tmux("new-session", "-d", "-x", "200", "-y", "60", *launcher, *client.interactive())
    try:
        yield screen
    finally:
        screen.tmux("kill-server")
