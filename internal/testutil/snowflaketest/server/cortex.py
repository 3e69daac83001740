"""Answers AI_COMPLETE by asking the OpenAI-compatible server that a test names."""

import json
import re
import urllib.error
import urllib.request
from concurrent.futures import ThreadPoolExecutor

from refusal import Refusal, not_allowed
from translate import PENDING_COMPLETION

ARGUMENTS = {"model", "prompt", "model_parameters", "response_format", "show_details", "return_error_details"}
# https://docs.snowflake.com/en/sql-reference/functions/ai_complete-structured-outputs
REFUSED_KEYWORDS = {"multipleOf", "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "minLength", "maxLength",
                    "format", "uniqueItems", "minItems", "maxItems", "patternProperties", "minProperties", "maxProperties"}
FAIL_ON_ERROR = "AI_SQL_ERROR_HANDLING_USE_FAIL_ON_ERROR"
DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def answer(rows, account):
    if not account["ModelURL"]:  # as for a role without SNOWFLAKE.CORTEX_USER
        raise Refusal(2140, "SQL compilation error:\nUnknown function AI_COMPLETE")

    def fill(row):
        return [complete(json.loads(value)[PENDING_COMPLETION], account) if PENDING_COMPLETION in str(value)[:30] else value for value in row]

    with ThreadPoolExecutor(8) as pool:
        return list(pool.map(fill, rows))


def complete(call, account):
    if not call.keys() <= ARGUMENTS or not call.get("show_details") or not call.get("return_error_details"):
        raise not_allowed(f"AI_COMPLETE with {sorted(call)}")
    if call["model"] not in account["Models"]:
        raise Refusal(100351, f"Request failed for external function COMPLETE with remote service error: 400 'unknown model \"{call['model']}\"'")
    request = {"model": call["model"], "messages": [{"role": "user", "content": call["prompt"]}], **call.get("model_parameters", {})}
    if structured := call.get("response_format"):
        check_schema(structured["schema"])
        request["response_format"] = {"type": "json_schema", "json_schema": {"name": "reply", "schema": structured["schema"]}}
    try:
        post = urllib.request.Request(account["ModelURL"] + "/chat/completions", json.dumps(request).encode(), {"Content-Type": "application/json"})
        reply = json.load(DIRECT.open(post))
        text = reply["choices"][0]["message"]["content"]
        value = {"structured_output": [{"type": "json", "raw_message": json.loads(text)}]} if structured else {"choices": [{"messages": text}]}
        return json.dumps({"value": value | {"model": call["model"], "usage": reply["usage"]}, "error": None})
    except urllib.error.HTTPError as error:
        return json.dumps({"value": None, "error": error.read().decode()})
    except json.JSONDecodeError:
        return json.dumps({"value": None, "error": "json mode output validation error: the output is not valid JSON"})


def check_schema(schema):
    for keyword in REFUSED_KEYWORDS & schema.keys():
        raise Refusal(100351, f"input schema validation error: {keyword} is not supported")
    for name, member in schema.get("properties", {}).items():
        if not re.fullmatch(r"[\w-]{1,64}", name):
            raise Refusal(100351, f"input schema validation error: the property name {name}")
        check_schema(member)
    if "items" in schema:
        check_schema(schema["items"])
