#!/usr/bin/env python3
"""A small execute server over stdio, of the kind that people write for themselves.

It has no sandbox and knows nothing of privacy: `standin wrap -- python3 execute_server.py` adds that.
"""

import json
import subprocess
import sys
from typing import Any

REVISIONS = ("2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05")
TOOL = {
    "name": "execute_python",
    "description": "Runs Python code in the working directory, and returns what it prints.",
    "inputSchema": {
        "type": "object",
        "properties": {"code": {"type": "string"}},
        "required": ["code"],
    },
}


def execute(code: str) -> dict[str, Any]:
    run = subprocess.run(
        [sys.executable, "-X", "utf8", "-"],
        input=code.encode(),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        check=False,
    )
    text = run.stdout.decode(errors="replace")
    return {"content": [{"type": "text", "text": text}], "isError": run.returncode != 0}


def answer(method: str, params: dict[str, Any]) -> dict[str, Any]:
    if method == "initialize":
        asked = params.get("protocolVersion")
        return {
            "result": {
                "protocolVersion": asked if asked in REVISIONS else REVISIONS[0],
                "capabilities": {"tools": {}},
                "serverInfo": {"name": "execute", "version": "1"},
            }
        }
    if method == "ping":
        return {"result": {}}
    if method == "tools/list":
        return {"result": {"tools": [TOOL]}}
    if method != "tools/call":
        return {"error": {"code": -32601, "message": "Method not found"}}
    code = params.get("arguments", {}).get("code")
    if params.get("name") != TOOL["name"] or not isinstance(code, str):
        return {"error": {"code": -32602, "message": "Call execute_python with a string, code"}}
    return {"result": execute(code)}


def main() -> None:
    for line in sys.stdin.buffer:
        message = json.loads(line)
        if "id" in message and "method" in message:
            reply = answer(message["method"], message.get("params") or {})
            print(json.dumps({"jsonrpc": "2.0", "id": message["id"], **reply}), flush=True)


if __name__ == "__main__":
    main()
