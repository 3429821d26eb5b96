"""The listening sockets and host names of `btd serve`."""

import socket
from ipaddress import ip_address, ip_network

import ifaddr

from btd_site.core.exceptions import InputError

LOOPBACK = "127.0.0.1"
WILDCARD_HOSTS = ("0.0.0.0", "::")
# In order of preference: containers and tunnels tend to use the last.
PRIVATE_NETWORKS = ("192.168.0.0/16", "10.0.0.0/8", "172.16.0.0/12")


def bind_sockets(hosts: list[str], port: int) -> list[socket.socket]:
    """Bind all `hosts` to the same port, even if `port` is 0."""
    listeners = []
    for host in hosts:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        try:
            listeners.append(socket.create_server((host, port), family=family))
        except (OSError, OverflowError, UnicodeError, TypeError) as error:
            message = f"Cannot listen on {host}, port {port}: {error}. Change --port or --host."
            raise InputError(message, code="bind_failed") from None
        port = listeners[0].getsockname()[1]
    return listeners


def find_classroom_hosts(requested_host: str | None) -> list[str]:
    """Return `requested_host` if it is specific, or else this machine's private addresses."""
    if requested_host and requested_host not in WILDCARD_HOSTS:
        return [requested_host]
    ips, networks = _list_local_ips(), map(ip_network, PRIVATE_NETWORKS)
    if hosts := [ip for network in networks for ip in ips if ip_address(ip) in network]:
        return hosts
    message = "This computer is on no local network. Join the classroom's first."
    raise InputError(message, code="no_local_network")


def get_host_names(host: str) -> list[str]:
    """Return the Host header values that reach `host`, the one to print first."""
    if host in WILDCARD_HOSTS:
        loopback = LOOPBACK if host == "0.0.0.0" else "[::1]"
        return [loopback, socket.gethostname(), *_list_local_ips()]
    return [f"[{host}]" if ":" in host else host]


def _list_local_ips() -> list[str]:
    ips = [ip.ip for adapter in ifaddr.get_adapters() for ip in adapter.ips]
    return list(dict.fromkeys(ip for ip in ips if isinstance(ip, str)))  # IPv4
