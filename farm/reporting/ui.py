"""MLflow's web pages, on loopback."""

import os
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

from farm.errors import InputError, RunError
from farm.files import farm_home
from farm.ports import LOOPBACK, answers
from farm.reporting import outbox
from farm.reporting.courier import QUIET


@contextmanager
def mlflow_server(port: int) -> Iterator[subprocess.Popen[bytes]]:
    """Serve the tracking database; yields once the port answers."""
    if answers(port):
        raise InputError(f"Port {port} is in use. Choose another with --port.")
    log = farm_home() / "ui.log"
    command = [
        *(sys.executable, "-P", "-m", "mlflow", "server", "--workers=1", "--no-serve-artifacts"),
        *(f"--host={LOOPBACK}", f"--port={port}"),
        f"--default-artifact-root={(farm_home() / 'artifacts').as_uri()}",
    ]
    settings = {
        "MLFLOW_BACKEND_STORE_URI": outbox.tracking_address(),
        "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",  # its workers would take 2 GB
    }
    with (
        log.open("wb") as file,
        subprocess.Popen(
            command, env=os.environ | QUIET | settings, stdout=file, stderr=file
        ) as server,
    ):
        try:
            while not answers(port):
                if server.poll() is not None:
                    raise RunError(f"MLflow's server did not start. {log} says why.")
                time.sleep(0.2)
            yield server
        finally:
            server.terminate()
