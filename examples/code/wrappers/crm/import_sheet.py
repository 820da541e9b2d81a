from servers.crm import upsert_contact
from servers.sheets import get_rows


def import_sheet(sheet: str) -> int:
    """Copy every row of a sheet into the CRM, and return how many contacts were new."""
    results = [
        upsert_contact(row["Full Name"], row["Email"], row["Phone"], row["Company"])
        for row in get_rows(sheet)
    ]
    return sum(result["created"] for result in results)
