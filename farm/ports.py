"""Ports on this machine's loopback interface."""

import socket

LOOPBACK = "127.0.0.1"


def answers(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((LOOPBACK, port)) == 0


def spare_port() -> int:
    with socket.socket() as spare:
        spare.bind((LOOPBACK, 0))
        return spare.getsockname()[1]
