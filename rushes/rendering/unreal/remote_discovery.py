"""The datagram half of Epic's Python remote-execution protocol: its messages, and finding open editors."""

import json
import socket
import sys
import time
import uuid
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from ipaddress import IPv4Address
from pathlib import Path
from typing import Any

from rushes.schemas.errors import SetupError, UsageError

LOOPBACK = "127.0.0.1"
PING_INTERVAL_S = 1
_ENVELOPE = {"version": 1, "magic": "ue_py"}


@dataclass(frozen=True)
class RemoteSettings:
    endpoint: str = "239.0.0.1:6766"
    """The project's Multicast Group Endpoint. Any other address is asked by unicast."""
    bind_address: str = LOOPBACK
    """The project's Multicast Bind Address."""
    timeout_s: float = 10
    """For an editor to answer, to connect, or to run a script."""
    listen_s: float = 1.5
    """How long further editors get to answer, after the first."""
    ttl: int = 0
    """0 keeps multicast on this host."""
    command_address: str = LOOPBACK
    """Where we listen for the editor's connection. The protocol has no authentication."""


@dataclass(frozen=True)
class Editor:
    id: str
    project_name: str
    project_root: str
    engine_version: str
    machine: str

    def __str__(self) -> str:
        return f"{self.project_name} in {self.project_root} (UE {self.engine_version.partition('-')[0]}, id {self.id})"


class Discovery:
    """Our node on the protocol's datagram socket."""

    def __init__(self, settings: RemoteSettings) -> None:
        self._settings, self._id = settings, str(uuid.uuid4())
        self._endpoint = _parsed_endpoint(settings)
        self._socket = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        try:
            if IPv4Address(self._endpoint[0]).is_multicast:
                self._join_group()
            else:
                self._socket.bind((settings.bind_address, 0))
        except OSError as error:
            self.close()
            raise SetupError(
                f"Cannot listen for editors at {settings.endpoint} on {settings.bind_address}: {error}"
            ) from None

    def close(self) -> None:
        self._socket.close()

    def encode(self, kind: str, editor: Editor | None = None, data: dict[str, Any] | None = None) -> bytes:
        optional = ({"dest": editor.id} if editor else {}) | ({"data": data} if data else {})
        return json.dumps(_ENVELOPE | {"type": kind, "source": self._id} | optional).encode()

    def is_for_us(self, message: Any, kind: str) -> bool:
        return (
            isinstance(message, dict)
            and all(message.get(key) == value for key, value in (_ENVELOPE | {"type": kind}).items())
            and isinstance(message.get("source"), str)
            and message["source"] not in ("", self._id)
            and message.get("dest") in (None, "", self._id)
            and isinstance(message.get("data"), dict)
        )

    def send(self, kind: str, editor: Editor | None = None, data: dict[str, Any] | None = None) -> None:
        try:
            self._socket.sendto(self.encode(kind, editor, data), self._endpoint)
        except OSError as error:
            raise SetupError(f"Cannot send to editors at {self._settings.endpoint}: {error}") from None

    def editors(self) -> list[Editor]:
        found: dict[str, Editor] = {}
        deadline_s = time.monotonic() + self._settings.timeout_s
        while (now_s := time.monotonic()) < deadline_s:
            self.send("ping")
            for editor in self._pongs(until_s=min(now_s + PING_INTERVAL_S, deadline_s)):
                if not found:
                    found[editor.id], deadline_s = editor, time.monotonic() + self._settings.listen_s
                    break
                found[editor.id] = editor
        return sorted(found.values(), key=str)

    def _pongs(self, until_s: float) -> Iterator[Editor]:
        while (left_s := until_s - time.monotonic()) > 0:
            self._socket.settimeout(left_s)
            try:
                message = json.loads(self._socket.recv(65_535))
            # Windows reports a unicast ping that found nobody as a reset.
            except (TimeoutError, ConnectionError, ValueError, RecursionError):
                continue
            if self.is_for_us(message, "pong"):
                facts = message["data"] | {"id": message["source"]}
                yield Editor(*(str(facts.get(field.name, "")) for field in fields(Editor)))

    def _join_group(self) -> None:
        (group, port), interface = self._endpoint, socket.inet_aton(self._settings.bind_address)
        # Editors on this host hold the same port.
        self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        if sys.platform == "darwin":
            self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, 1)
        # Linux filters by the bound address, so a socket bound to an interface hears no multicast. Binding to the group
        # mends that without opening the port to unicast, as 0.0.0.0 would. Windows cannot bind to a group.
        self._socket.bind((self._settings.bind_address if sys.platform == "win32" else group, port))
        self._socket.setsockopt(socket.IPPROTO_IP, socket.IP_MULTICAST_TTL, self._settings.ttl)
        self._socket.setsockopt(socket.IPPROTO_IP, socket.IP_MULTICAST_LOOP, 1)
        self._socket.setsockopt(socket.IPPROTO_IP, socket.IP_MULTICAST_IF, interface)
        self._socket.setsockopt(socket.IPPROTO_IP, socket.IP_ADD_MEMBERSHIP, socket.inet_aton(group) + interface)


def choose_editor(editors: Sequence[Editor], project: Path | None, choice: str | None) -> Editor:
    """The one editor that has this `.uproject` open, and this project name or node id, where they are given."""
    fitting = [
        editor
        for editor in editors
        if (not choice or choice.casefold() in (editor.id.casefold(), editor.project_name.casefold()))
        and (project is None or Path(editor.project_root).resolve() == project.resolve().parent)
    ]
    if len(fitting) == 1:
        return fitting[0]
    listed = "".join(f"\n  {editor}" for editor in fitting or editors)
    if fitting:
        raise SetupError(f"{len(fitting)} editors are open. Set unreal.open_editor to a project name or id:{listed}")
    wanted = " and ".join(str(each) for each in (project, choice) if each)
    raise SetupError(f"No open editor fits {wanted}. These answered:{listed}")


def _parsed_endpoint(settings: RemoteSettings) -> tuple[str, int]:
    address, _, port = settings.endpoint.rpartition(":")
    try:
        for each in (address, settings.bind_address, settings.command_address):
            IPv4Address(each)
        if not 0 < int(port) < 65_536:
            raise ValueError(f"there is no port {port}")
    except ValueError as error:
        raise UsageError(
            f"Remote execution needs IPv4 addresses, not {settings.endpoint} on {settings.bind_address}: {error}"
        ) from None
    return address, int(port)
