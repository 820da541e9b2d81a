#!/usr/bin/env python3
"""Play the model's part: send a program to `standin code`, and show what each side then holds.

python3 examples/code/run.py sync.py
python3 examples/code/run.py sync.ts --sealed

Further options go to standin, which runs in this file's folder.
STANDIN names the binary, if it is not on the PATH.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent


def ask(standin: "subprocess.Popen[str]", method: str, **params: object) -> Any:
    """Send one request of the stateless revision, which needs no handshake."""
    params["_meta"] = {
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientCapabilities": {},
    }
    request = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
    print(json.dumps(request), file=standin.stdin, flush=True)
    for line in standin.stdout or ():
        if "id" in (reply := json.loads(line)):
            return reply.get("result") or sys.exit(reply["error"]["message"])
    sys.exit("standin ended without an answer")


def main() -> None:
    binary = shutil.which(os.environ.get("STANDIN", "standin"))
    if len(sys.argv) < 2 or binary is None:
        sys.exit(__doc__)
    program = Path(sys.argv[1]) if Path(sys.argv[1]).is_file() else HERE / sys.argv[1]
    if not program.is_file():
        sys.exit(f"{sys.argv[1]} is neither here nor in {HERE}")
    tool = "execute_typescript" if program.suffix == ".ts" else "execute_python"
    command = [os.path.abspath(binary), "code", "--servers", "servers.json", *sys.argv[2:]]

    with tempfile.TemporaryDirectory() as scratch:
        crm = Path(scratch, "crm.jsonl")
        settings = os.environ | {"STANDIN_HOME": f"{scratch}/home", "CRM_FILE": str(crm)}
        pipe = subprocess.PIPE
        with subprocess.Popen(
            command, cwd=HERE, env=settings, stdin=pipe, stdout=pipe, encoding="utf-8"
        ) as standin:
            code = program.read_text(encoding="utf-8")
            result = ask(standin, "tools/call", name=tool, arguments={"code": code})
            standin.communicate()
        print("The model read:\n")
        print("".join(block["text"] for block in result["content"]))
        if crm.exists():
            print("The CRM holds:\n")
            print(crm.read_text(encoding="utf-8"), end="")
    sys.exit(result.get("isError", False))


if __name__ == "__main__":
    main()
