"""Speaks Snowflake's protocol on loopback. Prints its port, and ends when its input closes."""

import json
import os
import re
import sys
import threading
import traceback
import uuid
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

import cortex
import results
from database import DML, Database, Session
from refusal import Refusal, not_allowed
from signin import authenticate
from translate import translate


@dataclass
class Account:
    settings: dict
    database: Database
    history: list = field(default_factory=list)
    requests: list = field(default_factory=list)


@dataclass
class Login:
    account: Account
    session: Session
    warehouse: str
    expired: bool = False


ACCOUNTS, LOGINS = {}, {}


class UnknownAccount(Exception):
    pass


class Handler(BaseHTTPRequestHandler):
    protocol_version, disable_nagle_algorithm, wbufsize = "HTTP/1.1", True, -1

    def log_message(self, *_):
        pass

    def do_POST(self):
        url = urlsplit(self.path)
        self.query = dict(parse_qsl(url.query))
        self.token = self.headers.get("Authorization", "").partition('"')[2].rstrip('"')
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
        if login := LOGINS.get(self.token):
            login.account.requests.append(url.path)
        status, reply = 200, {"success": True}
        try:
            reply["data"] = ROUTES.get(url.path, lambda *_: None)(self, body)
        except UnknownAccount:
            status = 403
        except Refusal as refusal:
            reply = {"success": False, "code": refusal.code, "message": str(refusal), "data": {"sqlState": refusal.state}}
        except Exception:
            reply = {"success": False, "code": "000603", "message": "A fault of the test server:\n" + traceback.format_exc(), "data": {}}
        encoded = json.dumps(reply).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(encoded)))
        self.end_headers()
        self.wfile.write(encoded)

    def sign_in(self, body):
        login, asked = body["data"], {name: value.upper() for name, value in self.query.items()}
        account = ACCOUNTS.get(login["ACCOUNT_NAME"].upper())
        if not account:
            raise UnknownAccount
        settings, database = account.settings, account.database
        authenticate(settings, login)
        account.requests.append(f"login from platform {login['CLIENT_ENVIRONMENT'].get('PLATFORM')}")
        if asked.get("roleName", settings["Role"]) != settings["Role"]:
            raise Refusal(390189, f"Role '{asked['roleName']}' specified in the connect string does not exist or not authorized.")
        schema, warehouse = asked.get("schemaName"), asked.get("warehouse")
        for what, found in (("database", asked.get("databaseName") == database.name),
                            ("schema", not schema or database.has_schema(schema)),
                            ("warehouse", warehouse in (None, settings["Warehouse"]))):
            if not found:
                raise Refusal(390201, f"The requested {what} does not exist or not authorized.")
        session = Session(database, schema or ("PUBLIC" if not settings["NoPublicSchema"] else None), (settings["Parameters"] or {}) | login["SESSION_PARAMETERS"])
        token = uuid.uuid4().hex
        LOGINS[token] = Login(account, session, warehouse)
        parameters = [{"name": name, "value": value} for name, value in session.parameters.items()]
        return {"token": token, "masterToken": token, "sessionId": len(LOGINS), "sessionInfo": {}, "parameters": parameters}

    def login(self):
        if self.token not in LOGINS:
            raise Refusal(390111, "Session no longer exists. New login required to access the service.")
        return LOGINS[self.token]

    def renew(self, _):
        self.login().expired = False
        return {"sessionToken": self.token, "masterToken": self.token}

    def sign_out(self, _):
        if login := LOGINS.pop(self.token, None):
            login.session.close()

    def run(self, body):
        login = self.login()
        if login.expired:
            raise Refusal(390112, "Your session has expired. Please login again.")
        account, session, sql = login.account, login.session, body["sqlText"]
        bindings = [binding for _, binding in sorted(body.get("bindings", {}).items(), key=lambda pair: int(pair[0]))]
        values = [binding["value"] for binding in bindings]
        account.history.append({
            "SQL": sql, "Tag": (session.parameters | body.get("parameters", {}))["QUERY_TAG"],
            "Bytes": len(sql.encode()) + sum(len(str(value).encode()) for value in values),
        })
        if any(binding["type"] != "TEXT" or isinstance(binding["value"], list) for binding in bindings):
            raise not_allowed("Binding anything but one text")
        if changed := re.fullmatch(r"alter session set (\w+) = (\w+)", sql):  # sql/alter-session, which sqlglot cannot run
            session.parameters[changed[1].upper()] = changed[2]
            return results.encode("alter", [("status", "VARCHAR")], [("Statement executed successfully.",)])
        statement = translate(sql)
        if statement.completes and session.parameters.get(cortex.FAIL_ON_ERROR) == "true":
            raise Refusal(1003, f"SQL compilation error:\nreturn details is not allowed when {cortex.FAIL_ON_ERROR} is set")
        if statement.kind in account.settings["Denied"] or statement.schema and f"{statement.kind} schema" in account.settings["Denied"]:
            raise Refusal(3001, f"SQL access control error:\nInsufficient privileges to operate on '{statement.target or statement.schema}'")
        if not login.warehouse and statement.tables and statement.kind in ("select", *DML):
            raise Refusal(606, "No active warehouse selected in the current session. Select an active warehouse with the 'use warehouse' command.")
        columns, rows = session.run(statement, values)
        if statement.completes:
            rows = cortex.answer(rows, account.settings)
        return results.encode(statement.kind, columns, rows) | {"queryId": str(uuid.uuid4())}

    def abort(self, _):
        self.login().session.engine.interrupt()

    # What follows is for tests, and no part of Snowflake's protocol.

    def set_account(self, body):
        account = ACCOUNTS.get(body["Name"]) or Account(body, Database(body["Database"]))
        account.settings = body | {"Denied": body["Denied"] or [], "Models": body["Models"] or []}
        ACCOUNTS[body["Name"]] = account

    def logins(self, body):
        return {token: login for token, login in list(LOGINS.items()) if login.account is ACCOUNTS[body["Name"]]}

    def expire_sessions(self, body):
        for login in self.logins(body).values():
            login.expired = True

    def end_sessions(self, body):
        for self.token in self.logins(body):
            self.sign_out(body)

    def drop_account(self, body):
        self.end_sessions(body)
        ACCOUNTS.pop(body["Name"]).database.engine.close()

    def take_history(self, body):
        account = ACCOUNTS[body["Name"]]
        history, account.history, account.requests = {"Statements": account.history, "Requests": account.requests}, [], []
        return history


ROUTES = {
    "/session/v1/login-request": Handler.sign_in,
    "/session/token-request": Handler.renew,
    "/session": Handler.sign_out,
    "/queries/v1/query-request": Handler.run,
    "/queries/v1/abort-request": Handler.abort,
    "/test/set": Handler.set_account,
    "/test/expire-sessions": Handler.expire_sessions,
    "/test/end-sessions": Handler.end_sessions,
    "/test/drop": Handler.drop_account,
    "/test/history": Handler.take_history,
}


class Server(ThreadingHTTPServer):
    request_queue_size = 128

    def handle_error(self, *_):
        """A client that was killed is no fault."""


if __name__ == "__main__":
    sys.setrecursionlimit(20_000)
    threading.stack_size(64 << 20)
    server = Server(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    print(server.server_port, flush=True)
    sys.stdin.read()
    os._exit(0)
