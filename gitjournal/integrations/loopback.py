"""Loopback sockets: listening, and checking which local account is at the other end of a connection."""

import ipaddress
import os
import socket
import struct
import sys
from contextlib import suppress
from pathlib import Path

import psutil

from gitjournal.errors import Misconfigured

Address = tuple[str, int]


class Callers:
    """Distinguishes the connections of this process's account from all others."""

    def __init__(self) -> None:
        self._last_caller: psutil.Process | None = None

    def is_own(self, client: Address, server: Address) -> bool:
        """Whether this account made the connection. False if that cannot be determined."""
        if sys.platform == "linux":
            return _account_in_kernel_table(client, server) == os.geteuid()
        else:  # noqa: RET505
            return self.is_held_by_own_process(client, server)

    def can_identify(self, host: str) -> bool:
        """Whether this system recognises a connection that is known to be ours."""
        with listen(host, 0, "Choose another address.") as listener:
            server = listener.getsockname()[:2]
            with socket.create_connection(server) as client:
                return self.is_own(client.getsockname()[:2], server)

    def is_held_by_own_process(self, client: Address, server: Address) -> bool:
        """Asks process by process, since macOS lists all connections only for root."""
        account, ends = psutil.Process().username(), (_unmapped(client), _unmapped(server))

        def owns_connection(process: psutil.Process) -> bool:
            with suppress(psutil.Error, OSError):
                return process.username() == account and any(
                    connection.laddr
                    and connection.raddr
                    and (_unmapped(connection.laddr), _unmapped(connection.raddr)) == ends
                    for connection in process.net_connections("tcp")
                )
            return False

        # Check the previous caller first, to avoid scanning all processes.
        if self._last_caller and owns_connection(self._last_caller):
            return True
        owner = next(filter(owns_connection, psutil.process_iter()), None)
        self._last_caller = owner or self._last_caller
        return owner is not None


def _account_in_kernel_table(client: Address, server: Address) -> int | None:
    """Linux names each socket's account, even for a sandboxed browser whose process cannot be inspected."""
    for table in ("tcp", "tcp6"):
        ends = [_kernel_table_address(end, table) for end in (client, server)]
        with suppress(OSError), Path("/proc/net", table).open(encoding="ascii") as lines:
            for _, local, remote, _, _, _, _, account, _, inode, *_ in map(str.split, lines):
                # A socket that its program has closed has no inode, and is listed as root's.
                if [local, remote] == ends and inode != "0":
                    return int(account)
    return None


def _kernel_table_address(end: Address, table: str) -> str:
    packed = ipaddress.ip_address(end[0]).packed
    if table == "tcp6" and len(packed) == 4:
        packed = ipaddress.IPv6Address(f"::ffff:{end[0]}").packed
    return "".join(f"{word:08X}" for (word,) in struct.iter_unpack("=I", packed)) + f":{end[1]:04X}"


def _unmapped(end: Address) -> Address:
    """Strip the prefix of an IPv4-mapped IPv6 address."""
    return end[0].removeprefix("::ffff:"), end[1]


def listen(host: str, port: int, advice: str) -> socket.socket:
    """Open a listening socket. Raises `Misconfigured` with `advice` if the address is unavailable."""
    is_ipv6 = ":" in host
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if is_ipv6 else socket.AF_INET)
    except OSError as error:
        shown = f"[{host}]" if is_ipv6 else host
        raise Misconfigured(f"Cannot listen on {shown}:{port}: {error.strerror}.", advice) from None
    # Connections inherit this. Without it, each answer waits 40 ms for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
