"""A spreadsheet server: each CSV file in the folder that it is given is a sheet."""

import csv
import sys
from pathlib import Path

from mcp_stdio import Server

FOLDER = Path(sys.argv[1])


def list_sheets() -> list[str]:
    """List the names of the sheets."""
    return sorted(path.stem for path in FOLDER.glob("*.csv"))


def get_rows(sheet: str) -> list[dict[str, str]]:
    """Read all the rows of a sheet, keyed by its header."""
    if sheet not in list_sheets():
        raise LookupError(f"there is no sheet called {sheet}")
    with (FOLDER / f"{sheet}.csv").open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


server = Server("sheets")
server.tool(list_sheets, {}, [])
server.tool(get_rows, {"sheet": {"type": "string", "description": "The sheet's name"}}, ["sheet"])
server.run()
