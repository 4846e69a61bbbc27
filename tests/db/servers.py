"""Servers that a test may crash, and ways to hurt a connection."""

import getpass
import os
import socket
import subprocess
import time
from contextlib import suppress

import psutil
import pymysql

from texsel.db import session
from texsel.db.address import parse_address
from texsel.db.session import Session


class OwnMySQL:
    def __init__(self, folder, program):
        self.data = folder / "mysql"
        with socket.socket() as free:
            free.bind(("127.0.0.1", 0))
            self.port = free.getsockname()[1]
        self.url = f"mysql://root@127.0.0.1:{self.port}"
        self._command = [program, "--no-defaults", f"--user={getpass.getuser()}"]
        self._command += [f"--datadir={self.data}", f"--log-error={folder / 'mysql.log'}"]
        self._command += ["--performance-schema=OFF", "--skip-log-bin"]
        subprocess.run([*self._command, "--initialize-insecure"], check=True)

    def start(self, *options):
        where = f"--port={self.port}", "--bind-address=127.0.0.1", "--socket=socket", "--mysqlx=OFF"
        self._process = subprocess.Popen([*self._command, *where, *options])
        while self._process.poll() is None:
            with suppress(pymysql.OperationalError):
                return pymysql.connect(host="127.0.0.1", port=self.port, user="root").close()
            time.sleep(0.1)
        raise RuntimeError("mysqld did not start")

    def kill(self):
        self._process.kill()
        self._process.wait()

    def crash(self):
        self.kill()
        self.start()


def postmaster(home):
    return psutil.Process(int((home / "postgres/data/postmaster.pid").read_text().split()[0]))


def crash_embedded(home):
    processes = [server := postmaster(home), *server.children()]
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.kill()
    psutil.wait_procs(processes, 10)


def cut(lab, victim=None):
    """End one session from the server's side: by default, this process's own."""
    other, victim = Session(lab.address), victim or lab.connection.connection_id
    mysql = lab.connection.server.backend == "mysql"
    with suppress(pymysql.OperationalError):  # it has ended by itself
        other.connection.query(
            f"KILL {victim}" if mysql else f"SELECT pg_terminate_backend({victim}, 5000)"
        )
    other.connection.close()


def mysqld():
    from tests.conftest import unavailable

    return os.environ.get("TEXSEL_TEST_MYSQLD") or unavailable("TEXSEL_TEST_MYSQLD is not set")


def replay(statements):
    """Run a dump of the database `fixture` in the new lab that TEXSEL_LAB names."""
    connection = session.open_session(parse_address()).connection
    cursor, name = connection._conn.cursor(), connection.server.schema
    if connection.server.backend == "mysql":
        cursor.execute(f"CREATE DATABASE {name} COLLATE utf8mb4_0900_bin")
        cursor.execute(f"USE {name}")
        statements = [each.replace("fixture", name) for each in statements]
    for statement in statements:
        cursor.execute(statement)
    session.close()
