"""A PostgreSQL server of one's own, in a temporary folder and on a free loopback port."""

import atexit
import glob
import itertools
import os
import pwd
import secrets
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

import psycopg
import pytest

# Few sessions, taken in turn, so that no client keeps its own by luck.
_POOLER = """\
[databases]
* = host=127.0.0.1 port={direct}
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = {port}
unix_socket_dir =
auth_type = scram-sha-256
auth_file = pooler-users
admin_users = sayso
pool_mode = transaction
default_pool_size = 3
server_round_robin = 1
server_login_retry = 1
"""


def programs():
    """The folder that holds initdb, or None."""
    found = [shutil.which("initdb"), *sorted(glob.glob("/usr/lib/postgresql/*/bin/initdb"))[::-1]]
    return next((Path(path).resolve().parent for path in found if path), None)


def require_postgres():
    if programs() is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("PostgreSQL is not installed")


class Postgres:
    """`with Postgres() as server: url = server.new_database()`. Benchmarks want `synced`."""

    def __init__(self, *, synced=True):
        self.password = secrets.token_hex(12)
        self._synced = synced
        self._numbers = itertools.count(1)
        self._process = None
        self._reused = None
        self._account = {}

    def __enter__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="sayso-postgres-"))
        try:
            self._create()
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.crash()
        shutil.rmtree(self.folder, ignore_errors=True)

    def url(self, database):
        return f"postgresql://sayso:{self.password}@127.0.0.1:{self.port}/{database}"

    def new_database(self, options=""):
        """The URL of an empty database."""
        name = f"sayso_{next(self._numbers)}"
        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name} {options}")
        return self.url(name)

    def emptied_database(self):
        """Always the same one, which costs far less than making another."""
        self._reused = self._reused or self.new_database()
        with psycopg.connect(self._reused, autocommit=True) as connection:
            connection.execute(
                "SELECT pg_terminate_backend(pid) FROM pg_stat_activity"
                " WHERE datname = current_database() AND pid <> pg_backend_pid()"
            )
            # A schema that is set aside leaves with the server, and costs nothing to drop.
            connection.execute(f"ALTER SCHEMA public RENAME TO used_{next(self._numbers)}")
            connection.execute("CREATE SCHEMA public")
        return self._reused

    def start(self):
        settings = {"listen_addresses": "127.0.0.1", "port": self.port}
        settings |= {"unix_socket_directories": "", "fsync": "on" if self._synced else "off"}
        options = [f"--{name}={value}" for name, value in settings.items()]
        with open(self.folder / "log", "ab") as log:
            command = [programs() / "postgres", "-D", "data", *options]
            self._process = subprocess.Popen(
                command, cwd=self.folder, stdout=log, stderr=log, **self._account
            )
        _await_start(self._process, self.url("postgres"), self.folder / "log")

    def crash(self):
        """Stops at once, with no checkpoint, so the next start has to recover."""
        if self._process:
            self._process.send_signal(signal.SIGQUIT)
            self._process.wait(60)

    def restart(self):
        self.crash()
        self.start()

    @contextmanager
    def standby(self):
        """A second server, which streams this one's changes."""
        copy = Postgres(synced=False)
        copy.password, copy._account, copy.port = self.password, self._account, free_port()
        copy.folder = Path(tempfile.mkdtemp(prefix="sayso-standby-"))
        try:
            if self._account:
                os.chown(copy.folder, self._account["user"], self._account["group"])
            options = ["--write-recovery-conf", "--checkpoint=fast", "--no-sync", "--pgdata=data"]
            command = [programs() / "pg_basebackup", "--dbname", self.url("postgres"), *options]
            subprocess.run(command, cwd=copy.folder, check=True, **self._account)
            copy.start()
            yield copy
        finally:
            copy.__exit__()

    @contextmanager
    def pooler(self):
        """A PgBouncer in transaction mode. Yields what turns a direct URL into one through it."""
        program = shutil.which("pgbouncer", path=f"{os.environ['PATH']}:/usr/sbin")
        if program is None:
            (pytest.fail if os.environ.get("CI") else pytest.skip)("PgBouncer is not installed")
        port = free_port()
        (self.folder / "pooler-users").write_text(f'"sayso" "{self.password}"\n')
        (self.folder / "pooler.ini").write_text(_POOLER.format(direct=self.port, port=port))
        with open(self.folder / "pooler-log", "ab") as log:
            process = subprocess.Popen(
                [program, "pooler.ini"], cwd=self.folder, stderr=log, **self._account
            )

        def through(url):
            return url.replace(f":{self.port}/", f":{port}/")

        try:
            _await_start(process, through(self.url("postgres")), self.folder / "pooler-log")
            yield through
        finally:
            process.kill()
            process.wait()

    @contextmanager
    def frozen(self):
        """Its processes stand still, while the kernel goes on accepting connections for them."""
        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            sql = "SELECT pid FROM pg_stat_activity WHERE application_name = 'sayso'"
            pids = [self._process.pid, *(pid for (pid,) in connection.execute(sql))]

        def signal_all(number):
            for pid in pids:
                with suppress(ProcessLookupError):
                    os.kill(pid, number)

        signal_all(signal.SIGSTOP)
        try:
            yield
        finally:
            signal_all(signal.SIGCONT)

    def _create(self):
        (self.folder / "password").write_text(self.password)
        if os.getuid() == 0:  # PostgreSQL refuses to run as root
            nobody = pwd.getpwnam("nobody")
            self._account = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
            for path in (self.folder, self.folder / "password"):
                os.chown(path, nobody.pw_uid, nobody.pw_gid)
        options = ["--username=sayso", "--pwfile=password", "--auth=password", "--no-sync"]
        command = [programs() / "initdb", "data", "--encoding=UTF8", "--locale=C", *options]
        subprocess.run(
            command, cwd=self.folder, check=True, stdout=subprocess.DEVNULL, **self._account
        )
        self.port = free_port()


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def _await_start(process, url, log):
    deadline = time.monotonic() + 120
    while process.poll() is None and time.monotonic() < deadline:
        try:
            return psycopg.connect(url).close()
        except psycopg.OperationalError:
            time.sleep(0.05)
    raise RuntimeError(f"it did not start: {log.read_text()}")


@cache
def shared_server():
    """One for all the tests of this process. A test that stops it starts it again."""
    require_postgres()
    server = Postgres(synced=False).__enter__()
    atexit.register(server.__exit__)
    return server
