"""Writes a result in the JSON format of Snowflake's protocol."""

import datetime
import json

EPOCH = datetime.datetime(1970, 1, 1)
TYPES = {"DOUBLE": "real", "FLOAT": "real", "BOOLEAN": "boolean", "DATE": "date", "JSON": "variant",
         "TIMESTAMP": "timestamp_ntz", "TIMESTAMP WITH TIME ZONE": "timestamp_ltz"}
STATEMENT_TYPES = {"select": 0x1000, "insert": 0x3100, "update": 0x3200, "delete": 0x3300}


def encode(kind, columns, rows):
    rowtype = [column(*described) for described in columns]
    return {
        "statementTypeId": STATEMENT_TYPES.get(kind, 0x6000), "queryResultFormat": "json",
        "rowtype": rowtype, "total": len(rows), "returned": len(rows),
        "rowset": [[None if value is None else cell(value, of["type"]) for value, of in zip(row, rowtype)] for row in rows],
    }


def column(name, duckdb_type):
    kind, scale = TYPES.get(duckdb_type, "text"), 0
    if duckdb_type.startswith("DECIMAL"):
        kind, scale = "fixed", int(duckdb_type.rstrip(")").split(",")[1])
    elif duckdb_type.endswith(("INT", "INTEGER")):
        kind = "fixed"
    return {"name": name, "type": kind, "precision": 38, "scale": scale, "nullable": True}


def cell(value, kind):
    match kind:
        case "boolean":
            return str(int(value))
        case "variant":
            return json.dumps(json.loads(value), indent=2, sort_keys=True, ensure_ascii=False)
        case "date":
            return str((value - EPOCH.date()).days)
        case "timestamp_ntz" | "timestamp_ltz":
            since = value.replace(tzinfo=None) - EPOCH - (value.utcoffset() or datetime.timedelta())
            return f"{since.days * 86400 + since.seconds}.{since.microseconds:06d}000"
    return str(value)
