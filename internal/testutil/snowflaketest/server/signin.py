"""Checks a login request against an account, as snowflaketest.Account describes it."""

import base64
import hashlib
import json
import time

from refusal import Refusal

SHA256_DIGEST_INFO = bytes.fromhex("3031300d060960864801650304020105000420")


def authenticate(account, login):
    token = login.get("TOKEN")
    user = login.get("LOGIN_NAME", "").upper()
    match login.get("AUTHENTICATOR"):
        case "SNOWFLAKE_JWT":
            if not signed(token, account):
                raise Refusal(390144, "JWT token is invalid.")
        case "PROGRAMMATIC_ACCESS_TOKEN":
            if (user, token) != (account["User"], account["AccessToken"]):
                raise Refusal(394400, "Programmatic access token is invalid.")
        case "OAUTH":
            if token != account["OAuthToken"]:
                raise Refusal(390303, "Invalid OAuth access token.")
        case _:
            if (user, login.get("PASSWORD")) != (account["User"], account["Password"]):
                raise Refusal(390100, "Incorrect username or password was specified.")


def signed(jwt, account):
    """https://docs.snowflake.com/en/developer-guide/sql-api/authenticating"""
    key = account["Key"]
    if not key:
        return False
    message, _, signature = jwt.rpartition(".")
    claims = json.loads(decode(message.split(".")[1]))
    subject = f"{account['Name']}.{account['User']}"
    size = (key["N"].bit_length() + 7) // 8
    digest = SHA256_DIGEST_INFO + hashlib.sha256(message.encode()).digest()
    padded = b"\0\1" + b"\xff" * (size - len(digest) - 3) + b"\0" + digest
    return (pow(int.from_bytes(decode(signature)), key["E"], key["N"]) == int.from_bytes(padded)
            and claims["sub"] == subject and claims["iss"] == f"{subject}.{account['Fingerprint']}" and claims["exp"] > time.time())


def decode(text):
    return base64.urlsafe_b64decode(text + "==")
