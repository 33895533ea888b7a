"""A socket for a web server."""

import socket

from topicmill.errors import InputError


def listen(host: str, port: int) -> socket.socket:
    """Port 0 is any that is free."""
    if not 0 <= port < 2**16:
        raise InputError(f"--port {port} is no port. Choose one from 1 to 65535.")
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        raise InputError(
            f"Cannot listen on {host}, port {port}: {error.strerror}. Check the address and --port."
        ) from error
    # asyncio sets this only on sockets that it made. Without it, each answer waits 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
