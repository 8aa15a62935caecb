"""A client's interactive screen, in a tmux server of its own."""

import subprocess
import time
from contextlib import contextmanager


def eventually(condition, explain=lambda: ""):
    deadline = time.monotonic() + 180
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
        """A dialog ignores keys for its first moments, so they are pressed again if it stays."""
        self.wait_for(lambda: question in self.text())
        next_press = time.monotonic() + 0.5

        def answered():
            nonlocal next_press
            if question not in self.text():
                return True
            if time.monotonic() >= next_press:
                self.tmux("send-keys", *keys)
                next_press = time.monotonic() + 8
            return False

        self.wait_for(answered)

    def type(self, *pieces):
        """Keys that come too fast are taken for a paste."""
        for keys in (*pieces, "Enter"):
            time.sleep(1)
            self.tmux("send-keys", keys)

    def tmux(self, *arguments):
        command = ["tmux", "-f", "/dev/null", "-S", self._socket, *arguments]
        client = self._client
        return subprocess.check_output(
            command, cwd=client.workspace.folder, env=client.env, text=True
        )


@contextmanager
def screen_of(client, *launcher):
    screen = Screen(client)
    keep_last_words = ["set-option", "-g", "remain-on-exit", "on", ";"]
    screen.tmux(
        *keep_last_words,
        "new-session",
        "-d",
        "-x",
        "200",
        "-y",
        "60",
        *launcher,
        *client.interactive(),
    )
    try:
        yield screen
    finally:
        screen.tmux("kill-server")
