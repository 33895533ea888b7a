"""A real PostgreSQL server and a real S3 server, on loopback and with made-up credentials."""

import json
import os
import shutil
import signal
import socket
import subprocess
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

PASSWORD = "made-up-passw0rd"
ACCESS_KEY = "MADEUPACCESSKEY"
_START_SECONDS = 120


@dataclass
class Server:
    """`environment` is what a client needs beside `url`."""

    url: str
    environment: dict[str, str]
    process: subprocess.Popen[bytes]
    stop_signal: signal.Signals

    def stop(self) -> None:
        """At once, as in a crash."""
        self.process.send_signal(self.stop_signal)
        self.process.wait()


def postgresql_programs() -> Path | None:
    found = shutil.which("initdb") or max(
        Path("/usr/lib").glob("postgresql/*/bin/initdb"), default=""
    )
    return Path(found).resolve().parent if found else None


@contextmanager
def postgresql() -> Iterator[Server]:
    programs, [port] = postgresql_programs(), _free_ports(1)
    assert programs, "PostgreSQL is not installed"
    # PostgreSQL refuses to run as root.
    user: dict[str, Any] = {"user": "nobody"} if os.geteuid() == 0 else {}
    with TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "password").write_text(PASSWORD)
        if user:
            shutil.chown(folder, "nobody")
        setup = ["-D", "data", "-U", "analyst", "--pwfile=password", "--auth=scram-sha-256"]
        setup += ["--encoding=UTF8", "--no-locale", "--no-sync"]
        subprocess.run(
            [programs / "initdb", *setup], cwd=folder, check=True, stdout=subprocess.DEVNULL, **user
        )
        command = [programs / "postgres", "-D", "data", "-h", "127.0.0.1", "-p", port, "-F"]
        url = f"postgresql://analyst@127.0.0.1:{port}/postgres"
        with _running([*command, "-k", ""], folder, **user) as process:
            server = Server(url, {"PGPASSWORD": PASSWORD}, process, signal.SIGQUIT)
            with _once_ready(server, lambda: connect(server).close(), folder):
                yield server


def connect(server: Server) -> Any:
    import psycopg

    return psycopg.connect(server.url, password=PASSWORD, autocommit=True)


def load_table(server: Server, table: str, columns: str, rows: Iterable[Sequence[Any]]) -> None:
    with connect(server) as connection:
        connection.execute(
            f"DROP TABLE IF EXISTS {table}; CREATE UNLOGGED TABLE {table} ({columns})"
        )
        with connection.cursor().copy(f"COPY {table} FROM STDIN") as copy:
            for row in rows:
                copy.write_row(row)


@contextmanager
def seaweedfs() -> Iterator[Server]:
    """It has one bucket, `exports`."""
    parts = [
        f"{p}.port{grpc}" for p in ("s3", "master", "volume", "filer") for grpc in ("", ".grpc")
    ]
    ports = dict(zip(parts, _free_ports(len(parts)), strict=True))
    keys = {"accessKey": ACCESS_KEY, "secretKey": PASSWORD}
    identity = {"name": "analyst", "credentials": [keys], "actions": ["Admin", "Read", "Write"]}
    with TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
        command = ["weed", "server", f"-dir={folder}", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-s3"]
        command += ["-s3.ip.bind=127.0.0.1", "-s3.config=s3.json", "-s3.port.iceberg=0"]
        command += ["-master.telemetry=false", "-master.volumeSizeLimitMB=64", "-volume.max=30"]
        command += ["-master.raftHashicorp", "-master.electionTimeout=1s"]
        command += [f"-{part}.localSocket={folder}/{part}.sock" for part in ("s3", "filer")]
        command += [f"-{part}={port}" for part, port in ports.items()]
        environment = {
            "AWS_ENDPOINT_URL": f"http://127.0.0.1:{ports['s3.port']}",
            "AWS_ACCESS_KEY_ID": ACCESS_KEY,
            "AWS_SECRET_ACCESS_KEY": PASSWORD,
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_MAX_ATTEMPTS": "1",
        }
        with _running(command, folder) as process:
            server = Server("s3://exports", environment, process, signal.SIGKILL)

            def make_bucket() -> None:
                socket.create_connection(("127.0.0.1", ports["s3.port"])).close()
                s3_client(server).makedirs("exports", exist_ok=True)
                s3_client(server).pipe("exports/.ready", b"ready" * 1000)

            with _once_ready(server, make_bucket, folder):
                yield server


def s3_client(server: Server) -> Any:
    from s3fs import S3FileSystem

    endpoint = server.environment["AWS_ENDPOINT_URL"]
    return S3FileSystem(
        key=ACCESS_KEY, secret=PASSWORD, endpoint_url=endpoint, use_listings_cache=False
    )


def _free_ports(count: int) -> list[int]:
    with ExitStack() as stack:
        probes = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [probe.getsockname()[1] for probe in probes]


def _running(command: list[Any], folder: Path, **options: Any) -> subprocess.Popen[bytes]:
    with (folder / "log").open("w") as log:
        return subprocess.Popen(
            list(map(str, command)), cwd=folder, stdout=log, stderr=log, **options
        )


@contextmanager
def _once_ready(server: Server, probe: Callable[[], object], folder: Path) -> Iterator[None]:
    try:
        deadline = time.monotonic() + _START_SECONDS
        while True:
            try:
                probe()
                break
            except Exception as error:
                if server.process.poll() is not None or time.monotonic() > deadline:
                    raise RuntimeError((folder / "log").read_text()[-3000:]) from error
                time.sleep(0.2)
        yield
    finally:
        server.stop()
