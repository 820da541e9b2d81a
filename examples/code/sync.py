# A program as a model would send it to execute_python. It is the same in open and sealed mode.
from servers.crm import count_contacts, find_contact, upsert_contact
from servers.sheets import get_rows

rows = get_rows("contacts")
for row in rows:
    upsert_contact(row["Full Name"], row["Email"], phone=row["Phone"], company=row["Company"])

print(f"{len(rows)} rows read, {count_contacts()} contacts in the CRM")
print("The first:", find_contact(rows[0]["Email"]))
