"""Snowflake's sessions and transactions, on DuckDB."""

import re
import threading
import time
from collections import Counter
from dataclasses import replace
from pathlib import Path

import duckdb

from refusal import Refusal
from translate import unmark

MACROS = Path(__file__).with_name("macros.sql").read_text()
OFFLINE = {"autoinstall_known_extensions": False, "autoload_known_extensions": False, "enable_external_access": False}
DML = ("insert", "update", "delete")
ACCOUNT_PARAMETERS = {"TIMEZONE": "America/Los_Angeles", "LOCK_TIMEOUT": "43200", "QUERY_TAG": "", "CLIENT_TELEMETRY_ENABLED": "true"}


class Database:
    def __init__(self, name):
        self.engine = duckdb.connect(config=OFFLINE | {"threads": 1})
        self.name = name
        self.engine.execute(f"attach ':memory:' as {name}; use {name}; create schema \"PUBLIC\"; {MACROS}")
        self.changed = threading.Condition()  # guards what follows, and is held to commit
        self.holders = {}  # the session that has locked each table
        self.commits = Counter()  # how often each table has changed

    def has_schema(self, name):
        return bool(self.engine.cursor().execute("from duckdb_schemas() where schema_name = ?", [name]).fetchall())


class Session:
    def __init__(self, database, schema, parameters):
        self.database, self.schema = database, None
        self.parameters = ACCOUNT_PARAMETERS | parameters
        self.engine = database.engine.cursor()
        self.engine.execute(f"use {database.name}; set TimeZone = '{self.parameters['TIMEZONE']}'")
        self.busy = threading.Lock()
        self.writes = None  # in a transaction, what it has written
        self.snapshot = None  # once it has written, the commits that it sees
        self.awaited = None
        self.temporaries = set()
        if schema:
            self.use(schema)

    def use(self, schema):
        self.engine.execute(f"""set search_path = '{self.database.name}."{schema}",{self.database.name}."PUBLIC",{self.database.name}.main'""")
        self.schema = schema

    def run(self, statement, values):
        """Returns the result's columns and rows."""
        with self.busy:
            try:
                return self.dispatch(statement, values)
            except duckdb.Error as error:
                raise refusal(error) from None

    def dispatch(self, statement, values):
        if statement.needs_schema and not self.schema:
            raise Refusal(90106, f"Cannot perform {statement.kind.upper()}. This session does not have a current schema. Call 'USE SCHEMA', or use a qualified name.")
        self.temporaries.update(filter(None, [statement.temporary]))
        for name in self.temporaries:  # DuckDB keeps them in no schema
            statement = replace(statement, sql=statement.sql.replace(name, name.partition(".")[2]))
        match statement.kind:
            case "select":
                return self.execute(statement, values)
            case kind if kind in DML:
                return self.write(statement, values)
            case "transaction":
                self.writes = self.writes or []
            case "commit" | "rollback":
                self.finish(statement.kind)
            case "use":
                self.use(statement.schema)
            case _:
                self.finish("commit")
                with self.database.changed:
                    self.execute(statement, values)
                    self.database.commits[statement.target] += 1
                if statement.schema and statement.kind == "create":
                    self.use(statement.schema)
        return [("status", "VARCHAR")], [("Statement executed successfully.",)]

    def write(self, statement, values):
        autocommit = self.writes is None
        if autocommit:
            self.writes = []
        try:
            if statement.kind != "insert":
                self.lock(statement.target)
            if self.snapshot is None:
                self.begin()
            result = self.execute(statement, values)
            self.writes.append((statement, values))
            return result
        finally:
            if autocommit:
                self.finish("commit")

    def execute(self, statement, values):
        """Reads what is committed, and leaves a transaction open after an error. DuckDB
        does neither, so its transaction is begun again, and the writes so far repeated."""
        if self.snapshot is not None and any(self.snapshot[table] != self.database.commits[table] for table in statement.tables):
            self.begin()
        try:
            if "sf_now" in statement.sql:
                self.engine.execute(f"set variable statement_start = {time.time_ns() // 1000}")
            result = self.engine.execute(statement.sql, values)
            return [(unmark(column[0]), str(column[1])) for column in result.description], result.fetchall()
        except duckdb.Error:
            if self.snapshot is not None:
                self.begin()
            raise

    def begin(self):
        if self.snapshot is not None:
            self.engine.execute("rollback")
        with self.database.changed:
            self.snapshot = self.database.commits.copy()
        self.engine.execute("begin")
        for statement, values in self.writes:
            self.engine.execute(statement.sql, values)

    def lock(self, table):
        """UPDATE and DELETE hold a whole table until their transaction ends."""
        database = self.database
        with database.changed:
            holder = database.holders.get(table, self)
            while holder is not self and holder and holder.awaited:
                holder = database.holders.get(holder.awaited)
                if holder is self:
                    raise Refusal(90073, "Statement aborted because a deadlock was detected.")
            self.awaited = table
            free = database.changed.wait_for(lambda: database.holders.get(table, self) is self, int(self.parameters["LOCK_TIMEOUT"]))
            self.awaited = None
            if not free:
                raise Refusal(625, f"Statement has locked table '{table}' in a transaction and this lock has not yet been released.")
            database.holders[table] = self

    def finish(self, how):
        database = self.database
        with database.changed:
            writes, snapshot, self.writes, self.snapshot = self.writes, self.snapshot, None, None
            database.holders = {table: holder for table, holder in database.holders.items() if holder is not self}
            database.changed.notify_all()
            if snapshot is not None:
                self.engine.execute(how)
                database.commits.update(statement.target for statement, _ in writes)

    def close(self):
        self.engine.interrupt()
        with self.busy:
            self.finish("rollback")
            self.engine.close()


def refusal(error):
    message = unmark(str(error).split("\n\nLINE ")[0])
    if missing := re.search(r"(Table|Schema|View) with name \"?([^\s\"]+)\"? does not exist", message):
        return Refusal(2003, f"SQL compilation error:\nObject '{missing[2]}' does not exist or not authorized.")
    if missing := re.search(r'(?:Referenced column|does not have a column named) "([^"]+)"', message):
        return Refusal(904, f"SQL compilation error:\ninvalid identifier '{missing[1]}'")
    if isinstance(error, duckdb.InterruptException):
        return Refusal(604, "SQL execution canceled", "57014")
    if "Division by zero" in message:
        return Refusal(100051, "Division by zero", "22012")
    if isinstance(error, (duckdb.DataError, duckdb.InvalidInputException)):
        return Refusal(100038, message, "22018")
    return Refusal(100038, message)
