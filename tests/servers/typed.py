"""A server on the official SDK that speaks both eras, and whose schemas reject a placeholder."""

import csv
import subprocess
import sys
from typing import Annotated

from mcp.server import MCPServer
from pydantic import BaseModel, Field

server = MCPServer("typed")


class Contact(BaseModel):
    last_name: Annotated[str, Field(pattern=r"^[^\[]+$")]
    email: Annotated[str, Field(json_schema_extra={"format": "email"})]
    mobile: int


def contacts() -> list[Contact]:
    with open("customers.csv", encoding="utf-8") as table:
        return [
            Contact(
                last_name=row["LastName"],
                email=row["Email"],
                mobile=int("".join(filter(str.isdigit, row["Phone"]))),
            )
            for row in csv.DictReader(table)
        ]


@server.tool()
def contact(row: int) -> Contact:
    return contacts()[row]


@server.tool()
def row_of(mobile: Annotated[int, Field(strict=True)]) -> int:
    return [contact.mobile for contact in contacts()].index(mobile)


@server.tool()
def execute_python(code: str) -> str:
    run = subprocess.run(
        [sys.executable, "-"], input=code, capture_output=True, text=True, check=False
    )
    return run.stdout + run.stderr


if __name__ == "__main__":
    server.run()
