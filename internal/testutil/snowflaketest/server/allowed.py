"""Parses Snowflake's SQL, and refuses whatever allowed.toml does not list."""

import re
import tomllib
from pathlib import Path

from sqlglot import exp
from sqlglot.dialects.snowflake import Snowflake
from sqlglot.errors import SqlglotError
from sqlglot.tokens import TokenType

from refusal import Refusal, not_allowed

ALLOWED = tomllib.loads(Path(__file__).with_name("allowed.toml").read_text())
RESERVED = set(ALLOWED["reserved"]["words"].split())
FUNCTIONS = ALLOWED["functions"]
TYPES = {name: duckdb for page in ALLOWED["types"].values() for name, duckdb in page.items()}
NODES = {
    name: set(parts.rstrip(")").split()) if parts else None
    for page in ALLOWED["syntax"].values()
    for name, _, parts in (node.partition("(") for node in page)
}
AGGREGATES = {"avg", "count", "max", "max_by", "min", "min_by", "stddev_samp", "sum"}
CONSTANT = (exp.Values, exp.Tuple, exp.TableAlias, exp.Identifier, exp.Literal, exp.Null, exp.Boolean, exp.Neg,
            exp.Paren, exp.Cast, exp.DataType, exp.DataTypeParam, exp.Placeholder)
ESCAPE = re.compile(r"''|\\(?:[0-7]{3}|x[0-9a-fA-F]{2}|u[0-9a-fA-F]{4}|.)", re.S)
# Operators that sqlglot reads in any dialect, as nodes that Snowflake's own syntax also makes.
FOREIGN_OPERATORS = {"==", "<=>", "**", "ISNULL", "NOTNULL"}


class Parser(Snowflake.Parser):
    """Keeps each function and type as it was spelled, where sqlglot would accept any dialect's."""

    FUNCTIONS = {"TABLE": Snowflake.Parser.FUNCTIONS["TABLE"]}
    FUNCTION_PARSERS = {"CAST": Snowflake.Parser.FUNCTION_PARSERS["CAST"]}

    def _parse_types(self, *args, **kwargs):
        first = self._curr
        parsed = super()._parse_types(*args, **kwargs)
        if isinstance(parsed, exp.DataType):
            parsed.meta["spelled"] = first.text.lower()
        return parsed

    def _negate_range(self, this=None):  # Snowflake's parser would rewrite NOT IN
        return this and self.expression(exp.Not, this=this)


def unescape(match):
    """data-types-text: an escape that Snowflake does not know loses its backslash."""
    code = match[0][1:]
    if len(code) > 1:
        return chr(int(code[1:], 16) if code[0] in "xu" else int(code, 8))
    return {"b": "\b", "f": "\f", "n": "\n", "r": "\r", "t": "\t", "0": "\0"}.get(code, code)


def parse(sql):
    dialect = Snowflake()
    try:
        tokens = dialect.tokenize(sql)
        for token in tokens:
            if token.token_type == TokenType.STRING:  # sqlglot knows only some of the escapes
                token.text = ESCAPE.sub(unescape, sql[token.start + 1:token.end])
        trees = [tree for tree in Parser(dialect=dialect).parse(tokens, sql) if tree and not isinstance(tree, exp.Semicolon)]
    except SqlglotError as error:
        raise Refusal(1003, f"SQL compilation error:\nsyntax error: {error}") from None
    if len(trees) != 1:
        raise Refusal(8, f"Actual statement count {len(trees)} did not match the desired statement count 1.")
    for token in tokens:
        if token.text in FOREIGN_OPERATORS and token.token_type not in (TokenType.STRING, TokenType.RAW_STRING, TokenType.IDENTIFIER):
            raise not_allowed(token.text)
    if not isinstance(trees[0], (exp.Query, exp.DML, exp.Create, exp.Alter, exp.Drop, exp.Use, exp.Transaction, exp.Commit, exp.Rollback)):
        raise not_allowed(f"The statement {sql[:30]!r}")
    for node in trees[0].walk():
        check(node)
    return trees[0]


def check(node):
    name = type(node).__name__
    if isinstance(node, exp.Anonymous):
        return check_function(node)
    if name not in NODES:
        raise not_allowed(f"{name} ({node.sql()[:60]})")
    if NODES[name] is not None:
        for part, value in node.args.items():
            # NOT MATERIALIZED is the one part whose value is False when it is written.
            if part not in NODES[name] and (value or part == "materialized" and value is not None):
                raise not_allowed(f"{part} in {name}")
    match node:
        case exp.Identifier() if not node.quoted and node.name.lower() in RESERVED:
            raise Refusal(1003, f"SQL compilation error:\nsyntax error: unexpected '{node.name}', a reserved word.")
        case exp.DataType() if node.meta.get("spelled") not in TYPES:
            raise Refusal(2040, f"SQL compilation error:\nUnsupported data type '{node.meta.get('spelled', node.sql())}'.")
        case exp.Is() if not isinstance(node.expression, exp.Null):
            raise not_allowed("IS TRUE or IS FALSE")
        case exp.Create() | exp.Drop() if node.args["kind"].upper() not in ("TABLE", "VIEW", "SCHEMA"):
            raise not_allowed(f"{name} of {node.args['kind']}")
        case exp.JSONExtract() if not node.args.get("variant_extract"):
            raise not_allowed("->")
        case exp.Lambda() if node.parent.name.lower() != "transform":
            raise not_allowed("->")
        case exp.Join() if node.kind not in ("", "INNER", "OUTER", "CROSS"):
            raise not_allowed(f"{node.kind} JOIN")
        case exp.Window() if node.this.name.lower() == "row_number" and not node.args.get("order"):
            raise Refusal(2061, "SQL compilation error:\nWindow function type [ROW_NUMBER] requires ORDER BY in window specification.")
        # user-guide/querying-subqueries
        case exp.In() if node.args.get("query") and not isinstance(node.find_ancestor(exp.Where, exp.Select), exp.Where):
            raise not_allowed("IN with a subquery outside WHERE")
        case exp.In() if node.args.get("query") and node.args["query"].unnest().args.get("limit"):
            raise not_allowed("LIMIT in the subquery of IN")
        case exp.Limit() | exp.Offset() if not node.expression.is_int:
            raise not_allowed(f"{name.upper()} of anything but a whole number")
        case exp.Update() if any(change.this.table for change in node.expressions):
            raise not_allowed("A table's name before a column in SET")
        case exp.Select():
            check_select(node)
        case exp.Values():
            for part in node.walk():
                if not isinstance(part, CONSTANT) or isinstance(part, exp.DataType) and TYPES.get(part.meta.get("spelled")) == "json":
                    raise Refusal(2014, f"SQL compilation error:\nInvalid expression [{part.sql()[:60]}] in VALUES clause")


def aggregates(node):
    return [call for call in node.find_all(exp.Anonymous) if call.name.lower() in AGGREGATES and not isinstance(call.parent, exp.Window)]


def check_select(select):
    if select.args.get("offset") and not select.args.get("limit"):
        raise not_allowed("OFFSET without LIMIT")
    # The reference does not say whether such a name is the column or the alias, which would nest two aggregates.
    aliases = {item.alias.lower() for item in select.expressions if item.alias and aggregates(item)}
    for call in aggregates(select.args["order"]) if select.args.get("order") else []:
        for column in call.find_all(exp.Column):
            if not column.table and column.name.lower() in aliases:
                raise not_allowed(f"ORDER BY {call.sql()}, where {column.name} is also an aggregate's alias,")


def check_function(node):
    function = FUNCTIONS.get(node.name.lower())
    if not function:
        raise Refusal(2140, f"SQL compilation error:\nUnknown function {node.name.upper()}: it is not in the test server's allowed.toml")
    least, most = function["takes"]
    if not least <= len(node.expressions) <= most:
        raise not_allowed(f"{node.name.upper()} with {len(node.expressions)} arguments")
    if any(isinstance(argument, (exp.Order, exp.Limit)) for argument in node.expressions):
        raise not_allowed("ORDER BY among a function's arguments")
    if "units" in function and node.expressions[0].name.lower() not in function["units"]:
        raise not_allowed(f"{node.name.upper()} of {node.expressions[0].name}")
