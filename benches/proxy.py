#!/usr/bin/env python3
"""What `standin wrap` costs in time and memory, beside the same server without it. Linux only.

cargo build --release && benches/proxy.py [calls] [large]
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
STANDIN = str(Path(os.environ.get("STANDIN", ROOT / "target/release/standin")).resolve())
SERVER = [sys.executable, str(ROOT / "tests/servers/scripted.py")]
WRAPPED = [STANDIN, "wrap", "--", *SERVER]


class Session:
    def __init__(self, folder: Path, command: list[str]) -> None:
        self.folder, self.last_id = folder, 0
        environment = os.environ | {"STANDIN_HOME": str(folder / "home")}
        self.process = subprocess.Popen(
            command, cwd=folder, env=environment, stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        self.send("initialize", {})
        self.receive()

    def send(self, method: str, params: dict[str, Any]) -> int:
        assert self.process.stdin
        self.last_id += 1
        message = {"jsonrpc": "2.0", "id": self.last_id, "method": method, "params": params}
        self.process.stdin.write(json.dumps(message).encode() + b"\n")
        self.process.stdin.flush()
        return self.last_id

    def receive(self) -> bytes:
        assert self.process.stdout
        line = self.process.stdout.readline()
        assert line and b'"isError"' not in line[-200:] and b'"error"' not in line[:60], line[:400]
        return line

    def stage(self, name: str, text: str) -> dict[str, Any]:
        """The parameters of a call whose result is `text`, already encoded."""
        result = {"content": [{"type": "text", "text": text}]}
        (self.folder / name).write_text(json.dumps(result, ensure_ascii=False))
        return {"name": "result", "arguments": {"path": name}}

    def seconds(self, text: str) -> float:
        params = self.stage("output", text)
        start = time.perf_counter()
        self.send("tools/call", params)
        self.receive()
        return time.perf_counter() - start

    def megabytes(self, field: str) -> float:
        lines = Path(f"/proc/{self.process.pid}/status").read_text().splitlines()
        return next(int(line.split()[1]) for line in lines if line.startswith(field)) / 1e3


@contextmanager
def session(folder: Path, command: list[str] = WRAPPED) -> Iterator[Session]:
    started = Session(folder, command)
    try:
        yield started
    finally:
        started.process.communicate()


@contextmanager
def scratch() -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        yield Path(folder)


def people(first: int, count: int) -> str:
    rows = (f"{n},member{n}@example.org,Active,2026-03-02\n" for n in range(first, first + count))
    return "id,email,status,updated\n" + "".join(rows)


def log(megabytes: int) -> str:
    """One line in fifty names one of a thousand people."""
    lines = (
        f"2026-03-02 09:14:{n % 60:02} INFO GET /orders/{n} 200 in {n % 97} ms"
        + (f" for member{n % 50_000}@example.org\n" if n % 50 == 0 else "\n")
        for n in range(megabytes * 18_000)
    )
    return "".join(lines)


def median_ms(measure: Callable[[int], float], times: int = 200) -> float:
    return statistics.median(map(measure, range(times))) * 1e3


def empty_python(_: int) -> float:
    start = time.perf_counter()
    subprocess.run(["/usr/bin/python3", "-c", "pass"], check=True)
    return time.perf_counter() - start


def calls() -> None:
    """A 4 KB result with 80 addresses, all known or all new, as the vault grows."""
    known = people(10**7, 80)
    with scratch() as folder:
        with session(folder, SERVER) as direct:
            bare = median_ms(lambda _: direct.seconds(known))
        print(f"empty Python {median_ms(empty_python, 21):.2f} ms, direct call {bare:.2f} ms")
        for size in (0, 1_000_000):
            with session(folder) as filler:
                for first in range(0, size, 50_000):
                    filler.seconds(people(first, 50_000))
            start = time.perf_counter()
            with session(folder) as proxy:
                proxy.seconds(known)
                first_ms = (time.perf_counter() - start) * 1e3
                known_ms = median_ms(lambda _: proxy.seconds(known)) - bare
                idle = proxy.megabytes("VmRSS")
                new = [proxy.seconds(people(2 * 10**7 + size + 80 * n, 80)) for n in range(200)]
            print(
                f"vault {size}: start and first call {first_ms:.0f} ms, known +{known_ms:.2f} ms, "
                f"new +{statistics.median(new) * 1e3 - bare:.2f} ms "
                f"(mean +{statistics.mean(new) * 1e3 - bare:.2f}), idle {idle:.0f} MB"
            )


def large() -> None:
    """One large result, with small calls going on beside it."""
    texts: dict[str, Callable[[int], str]] = {
        "log": log,
        "table of new values": lambda size: people(10**7, size * 18_500),
    }
    for name, make in texts.items():
        for size in (5, 50):
            with scratch() as folder, session(folder) as proxy:
                text = make(size)
                big, small = proxy.stage("big", text), proxy.stage("small", "ann@example.org")
                start, waits = time.perf_counter(), []
                proxy.send("tools/call", big)
                while True:
                    asked = time.perf_counter()
                    proxy.send("tools/call", small)
                    if len(proxy.receive()) > 1000:
                        break
                    waits.append(time.perf_counter() - asked)
                    time.sleep(0.02)
                print(
                    f"{name}, {len(text) / 1e6:.0f} MB: {time.perf_counter() - start:.2f} s, "
                    f"peak {proxy.megabytes('VmHWM'):.0f} MB; {len(waits)} small calls meanwhile, "
                    f"the slowest {max(waits, default=0) * 1e3:.0f} ms"
                )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (calls, large)}
    for chosen in sys.argv[1:] or parts:
        parts[chosen]()
