"""Loaded by every Python process that a test starts: refuses, and records, any reach beyond this machine."""

import ipaddress
import os
import socket
import sys
from pathlib import Path


def is_local(host):
    if host in (None, "", "localhost", socket.gethostname()):
        return True
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def audit(event, arguments):
    if event in ("socket.connect", "socket.sendto") and isinstance(arguments[1], tuple):
        host = arguments[1][0]
    elif event in ("socket.getaddrinfo", "socket.gethostbyname"):
        host = arguments[0]
    else:
        return
    if not is_local(host):
        with Path(os.environ["GRIDARENA_TEST_CONTACTS"]).open("a") as log:
            log.write(f"{event} {host} by {sys.argv}\n")
        raise OSError(f"tests may not contact {host}")


sys.addaudithook(audit)
