#!/usr/bin/env python3
"""A stdio server that does as each call says, for the tests of the relay.

read      returns the file `path` as text
result    returns the file `path` as the whole JSON of the result
save      writes its arguments to saved.json, and returns "saved"
act       `stdout` and `stderr` are files to copy there; then it waits `wait` seconds, and
          answers, or exits with the status `exit`
"""

import json
import os
import sys
import threading
import time
from pathlib import Path
from typing import Any

OUTPUT = threading.Lock()
TOOLS = [
    {"name": name, "inputSchema": {"type": "object"}} for name in ("read", "result", "save", "act")
]
GREETING = {
    "protocolVersion": "2025-11-25",
    "capabilities": {"tools": {}},
    "serverInfo": {"name": "scripted", "version": "1"},
}


def write(data: bytes) -> None:
    with OUTPUT:
        sys.stdout.buffer.write(data)
        sys.stdout.buffer.flush()


def call(tool: str, arguments: dict[str, Any]) -> bytes:
    text = "done"
    if tool == "result":
        return Path(arguments["path"]).read_bytes()
    if tool == "read":
        text = Path(arguments["path"]).read_bytes().decode()
    elif tool == "act":
        if "stdout" in arguments:
            write(Path(arguments["stdout"]).read_bytes())
        if "stderr" in arguments:
            sys.stderr.buffer.write(Path(arguments["stderr"]).read_bytes())
            sys.stderr.buffer.flush()
        time.sleep(arguments.get("wait", 0))
        if "exit" in arguments:
            os._exit(arguments["exit"])
    else:
        Path("saved.json").write_text(json.dumps(arguments))
        text = "saved"
    return json.dumps({"content": [{"type": "text", "text": text}]}).encode()


def answer(message: dict[str, Any]) -> None:
    if message["method"] == "tools/call":
        result = call(message["params"]["name"], message["params"].get("arguments", {}))
    else:
        results = {"initialize": GREETING, "tools/list": {"tools": TOOLS}}
        result = json.dumps(results.get(message["method"], {})).encode()
    # The id comes last, as some SDKs have it.
    write(b'{"jsonrpc":"2.0","result":%b,"id":%b}\n' % (result, json.dumps(message["id"]).encode()))


def main() -> None:
    for line in sys.stdin.buffer:
        message = json.loads(line)
        if "id" in message and "method" in message:
            threading.Thread(target=answer, args=(message,)).start()


if __name__ == "__main__":
    main()
