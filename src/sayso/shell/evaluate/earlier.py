"""What the earlier programs of a command have done that bears on the later ones."""

from msgspec import Struct


class Earlier(Struct):
    read: set[str] = set()
    last_read: list[str] = []
    """The files of the last program that read any, which it may be piping on."""
    texts: dict[str, str] = {}
    """What has been written into each file, as far as that is known."""
    running: tuple[str, ...] = ()
    """The scripts that are being read."""
    trapped: list[tuple[int, str, str]] = []
    """What a trap will delete: the shell's depth, the variable if any, and the path."""
    asked_of_git: set[str] = set()
    downloads: list[tuple[str, bool]] = []
    """Each path, and whether new files below it are meant."""
    piping_download: bool = False
    listed_processes: bool = False
    listed_containers: bool = False
    secret_variables: dict[str, str] = {}
    """The command's own, each with the environment's secret one that it was made from."""
    values_hidden: bool = False
    """The next program in the pipe prints only a count, or the variables' names."""
