"""The editor's side of Epic's Python remote-execution protocol, by unicast on loopback."""

import json
import select
import socket
import time
import uuid

from .engine import engine
from .scripting import evaluate_statement, run_file, run_statement

LOOPBACK = "127.0.0.1"
MODES = {"ExecuteFile": run_file, "ExecuteStatement": run_statement, "EvaluateStatement": evaluate_statement}
PIECE_BYTES = 61


class RemoteExecution:
    def __init__(self, port):
        self.node_id = uuid.uuid4().hex.upper()
        self.discovery = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        self.discovery.bind((LOOPBACK, port))
        self.connection = self.client = None
        self.received = b""
        engine.records.add("listening", port=self.discovery.getsockname()[1], node_id=self.node_id)

    def tick(self):
        while _readable(self.discovery):
            self._answer_datagram(*self.discovery.recvfrom(65536))
        try:
            if self.connection and _readable(self.connection):
                self._answer_command()
        except OSError:
            self._disconnect()

    def _answer_datagram(self, data, sender):
        message = self._parse(data)
        if message.get("type") == "ping":
            about = {
                "user": "artist",
                "machine": "workstation",
                "engine_version": engine.full_version,
                "engine_root": f"{engine.records.folder.parent}/UE_{engine.version}/Engine/",
                "project_root": f"{engine.project.parent}/",
                "project_name": engine.project.stem,
            }
            self.discovery.sendto(self._encode("pong", message["source"], about), sender)
        elif message.get("type") == "open_connection":
            self._connect(message["source"], message["data"]["command_ip"], message["data"]["command_port"])
        elif message.get("type") == "close_connection" and message["source"] == self.client:
            self._disconnect()

    def _connect(self, client, address, port):
        """The editor keeps one command connection: a new one replaces it."""
        self._disconnect()
        try:
            if address != LOOPBACK:
                raise OSError(f"the stand-in connects to {LOOPBACK} only")
            self.connection, self.client = socket.create_connection((address, port), timeout=10), client
            self.connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        except OSError as error:
            engine.log("LogPython", f"Failed to open a command connection to {address}:{port}: {error}", "Error")

    def _disconnect(self):
        if self.connection:
            self.connection.close()
        self.connection, self.client, self.received = None, None, b""

    def _answer_command(self):
        data = self.connection.recv(1 << 21)
        if not data:
            self._disconnect()
            return
        self.received += data
        message = self._parse(self.received)
        if message.get("type") != "command":
            return
        self.received, engine.captured = b"", []
        command = message["data"]
        engine.records.add("remote_command", command=command["command"], mode=command["exec_mode"])
        success, result = MODES[command["exec_mode"]](command["command"])
        outcome = {"success": success, "command": command["command"], "result": result, "output": engine.captured}
        engine.captured = None
        reply = self._encode("command_result", message["source"], outcome)
        for number, start in enumerate(range(0, len(reply), PIECE_BYTES)):
            self.connection.sendall(reply[start : start + PIECE_BYTES])
            if number < 8:
                time.sleep(0.002)  # Or the pieces would reach the client as one.

    def _parse(self, data):
        try:
            message = json.loads(data)
        except ValueError:
            return {}
        valid = isinstance(message, dict) and (message.get("version"), message.get("magic")) == (1, "ue_py")
        if not valid or message.get("source") in (None, self.node_id):
            return {}
        return message if message.get("dest") in (None, "", self.node_id) else {}

    def _encode(self, kind, dest, data):
        message = {"version": 1, "magic": "ue_py", "type": kind, "source": self.node_id, "dest": dest, "data": data}
        return json.dumps(message, ensure_ascii=False, indent="\t").encode()


def _readable(channel):
    return bool(select.select([channel], [], [], 0)[0])
