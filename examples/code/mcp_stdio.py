"""Just enough of MCP for the two example servers, so that they run with nothing installed."""

import json
import sys
from collections.abc import Callable
from typing import Any

Json = dict[str, Any]


class Server:
    def __init__(self, name: str) -> None:
        self.name = name
        self.tools: dict[str, tuple[Json, Callable[..., Any]]] = {}

    def tool(self, function: Callable[..., Any], properties: Json, required: list[str]) -> None:
        schema = {"type": "object", "properties": properties, "required": required}
        entry = {"name": function.__name__, "description": function.__doc__, "inputSchema": schema}
        self.tools[function.__name__] = (entry, function)

    def run(self) -> None:
        for line in sys.stdin.buffer:
            message = json.loads(line)
            if "id" in message:
                answer = self.answer(message["method"], message.get("params", {}))
                print(json.dumps({"jsonrpc": "2.0", "id": message["id"], **answer}), flush=True)

    def answer(self, method: str, params: Json) -> Json:
        if method == "initialize":
            about = {"name": self.name, "version": "1"}
            version = {"protocolVersion": "2025-06-18"}
            return {"result": {**version, "capabilities": {"tools": {}}, "serverInfo": about}}
        if method == "tools/list":
            return {"result": {"tools": [entry for entry, _ in self.tools.values()]}}
        if method != "tools/call":
            return {"error": {"code": -32601, "message": "Method not found"}}
        try:
            _, function = self.tools[params["name"]]
            text, failed = json.dumps(function(**params.get("arguments", {}))), False
        except (LookupError, OSError, TypeError) as error:
            text, failed = str(error), True
        return {"result": {"content": [{"type": "text", "text": text}], "isError": failed}}
