"""Servers on loopback that a test starts and stops."""

import os
import signal
import subprocess
import time
from contextlib import contextmanager

from farm.ports import answers


@contextmanager
def serving(command, port, **options):
    with subprocess.Popen(command, start_new_session=True, **options) as server:
        try:
            deadline = time.monotonic() + 240
            while not answers(port):
                assert server.poll() is None and time.monotonic() < deadline
                time.sleep(0.2)
            yield server
        finally:
            if server.poll() is None:
                os.killpg(server.pid, signal.SIGINT)


@contextmanager
def mock_s3(monkeypatch):
    """A client of moto, which holds the bucket `farm`."""
    import boto3
    from moto.server import ThreadedMotoServer

    server = ThreadedMotoServer("127.0.0.1", port=0, verbose=False)
    server.start()
    monkeypatch.delenv("AWS_PROFILE", raising=False)
    for name, value in {
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{server.get_host_and_port()[1]}",
        "AWS_ACCESS_KEY_ID": "mock",
        "AWS_SECRET_ACCESS_KEY": "mock",
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
    }.items():
        monkeypatch.setenv(name, value)
    client = boto3.client("s3")
    client.create_bucket(Bucket="farm")
    try:
        yield client
    finally:
        for entry in client.list_objects_v2(Bucket="farm").get("Contents", []):
            client.delete_object(Bucket="farm", Key=entry["Key"])
        server.stop()
