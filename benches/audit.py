#!/usr/bin/env python3
"""Verifying and viewing a large audit log: time and peak memory as the log grows.

usage: benches/audit.py [RECORDS ...]    (default: 100000 1000000)

The log is written by `standin wrap` itself, two records a call. STANDIN names the binary
(default: target/release/standin). With STANDIN_DATABASE_URL it runs on that empty database.
Linux only: memory is the peak resident size of the standin process.
"""

import http.cookiejar
import json
import os
import re
import subprocess
import sys
import tempfile
import time
import urllib.request
from pathlib import Path

STANDIN = os.path.abspath(os.environ.get("STANDIN", "target/release/standin"))
TOOLS = ["find_customer", "open_ticket", "send_reply", "run_report"]

# Answers each call with about 1 KB that names one of a thousand people.
SERVER = r"""
import json, sys
filler = "order 4417 shipped in 3 parcels, status ok\n" * 22
for line in sys.stdin:
    number = json.loads(line)["id"]
    text = f"customer{number % 1000}@example.com\n{filler}"
    result = {"content": [{"type": "text", "text": text}]}
    print(json.dumps({"jsonrpc": "2.0", "id": number, "result": result}), flush=True)
"""


def fill(calls: int) -> None:
    """Makes calls through the proxy, with a few in flight."""
    command = [STANDIN, "wrap", "--", sys.executable, "-c", SERVER]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as proxy:
        requests, results = proxy.stdin, proxy.stdout
        assert requests and results
        for first in range(0, calls, 32):
            numbers = range(first, min(first + 32, calls))
            for number in numbers:
                arguments = {"to": "[EMAIL_1]"} if first else {}
                params = {"name": TOOLS[number % len(TOOLS)], "arguments": arguments}
                call = {"jsonrpc": "2.0", "id": number, "method": "tools/call", "params": params}
                requests.write(json.dumps(call).encode() + b"\n")
            requests.flush()
            for _ in numbers:
                assert b"[EMAIL_" in results.readline()


def peak_megabytes(process: int) -> float:
    """Zero once the process has ended."""
    found = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process}/status").read_text())
    return int(found[1]) / 1024 if found else 0


def verify(records: int) -> tuple[float, float]:
    """Seconds and megabytes."""
    start, peak = time.perf_counter(), 0.0
    with subprocess.Popen([STANDIN, "audit", "verify"], stdout=subprocess.PIPE) as process:
        while process.poll() is None:
            peak = max(peak, peak_megabytes(process.pid))
            time.sleep(0.01)
        assert process.stdout and f"OK: {records:,} records" in process.stdout.read().decode()
    return time.perf_counter() - start, peak


def first_screen(records: int) -> tuple[float, float]:
    """Milliseconds and megabytes, from starting `audit view` to having all that the page shows."""
    start = time.perf_counter()
    command = [STANDIN, "audit", "view"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as viewer:
        try:
            assert viewer.stdout
            browser = urllib.request.build_opener(
                urllib.request.ProxyHandler({}),
                urllib.request.HTTPCookieProcessor(http.cookiejar.CookieJar()),
            )
            page = browser.open(viewer.stdout.readline().decode().strip()).url
            for name in [
                "page.css",
                "page.js",
                "charts.js",
                "common.js",
                "person.js",
                "timeline.js",
            ]:
                browser.open(page + name).read()
            headers = {"Content-Type": "application/json"}
            overview, timeline = (
                json.load(browser.open(urllib.request.Request(f"{page}api/{name}", b"{}", headers)))
                for name in ["overview", "timeline"]
            )
            elapsed = time.perf_counter() - start
            assert overview["total"]["hidden"]["EMAIL"] == records // 2
            assert len(timeline["calls"]) == 25
            return elapsed * 1000, peak_megabytes(viewer.pid)
        finally:
            viewer.terminate()


def main() -> None:
    written = 0
    print("| records | verify | its memory | first screen | its memory |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as home:
        os.environ["STANDIN_HOME"] = home
        for records in sorted(int(size) // 2 * 2 for size in sys.argv[1:] or ["100000", "1000000"]):
            fill((records - written) // 2)
            written = records
            checked = "{:.1f} s | {:.0f} MB".format(*verify(records))
            viewed = "{:.0f} ms | {:.0f} MB".format(*first_screen(records))
            print(f"| {records:,} | {checked} | {viewed} |", flush=True)


if __name__ == "__main__":
    main()
