"""Turns a checked Snowflake statement into one that does the same on DuckDB."""

import functools
import re
from dataclasses import dataclass, replace

from sqlglot import exp
from sqlglot.dialects.duckdb import DuckDB

import allowed
from refusal import not_allowed

# DuckDB ignores the case of names, so each lower-case letter of a quoted one is marked.
LOWER = "\u02cd"
# An AI_COMPLETE's value is its arguments under this key, until cortex.py answers it.
PENDING_COMPLETION = "pending ai_complete"


def unmark(text):
    return text.replace(LOWER, "")


@dataclass(frozen=True)
class Statement:
    kind: str  # the name of its node, such as "select" or "create"
    sql: str
    tables: frozenset  # every table that it names, without schemas
    target: str  # the table that it changes
    schema: str  # the schema that it creates or uses
    temporary: str  # the qualified name of the temporary table that it creates
    needs_schema: bool
    completes: bool


# sql/comment and sql/alter-table-column, which sqlglot cannot parse.
TEXT = r"'(?:[^'\\]|\\.|'')*'"
COMMENT_TABLE = re.compile(rf"\s*comment\s+on\s+(?:table|view)\s+([\w.]+)\s+is\s+{TEXT}\s*", re.I | re.S)
COLUMN_COMMENT = rf"(?:column\s+)?(\w+)\s+comment\s+{TEXT}"
COMMENT_COLUMNS = re.compile(rf"\s*alter\s+table\s+([\w.]+)\s+alter\s+((?:{COLUMN_COMMENT}(?:\s*,\s*|\s*$))+)", re.I | re.S)


@functools.lru_cache(maxsize=1024)
def translate(sql):
    # What is commented on must exist; nothing reads the comments.
    if commented := COMMENT_TABLE.fullmatch(sql):
        return replace(translate(f"select 1 from {commented[1]} limit 0"), kind="comment")
    if commented := COMMENT_COLUMNS.fullmatch(sql):
        columns = ", ".join(re.findall(COLUMN_COMMENT, commented[2], re.I | re.S))
        return replace(translate(f"select {columns} from {commented[1]} limit 0"), kind="alter")
    tree = allowed.parse(sql)
    for name in tree.find_all(exp.Identifier):
        if isinstance(name.parent, exp.PropertyEQ):  # an object constant's key
            continue
        name.set("this", re.sub("[a-z]", LOWER + r"\g<0>", name.name) if name.quoted else name.name.upper())
        name.set("quoted", True)
    kind = "select" if isinstance(tree, exp.Query) else tree.key
    target = tree.this.find(exp.Table) if kind in ("insert", "update", "delete", "create", "drop", "use") else None
    of_schema = kind == "use" or tree.args.get("kind") == "SCHEMA"
    return Statement(
        kind=kind,
        tables=frozenset(table.name for table in tree.find_all(exp.Table)),
        target=target.name if target else "",
        schema=target.name or target.db if of_schema else "",
        temporary=f'"{target.db}"."{target.name}"' if tree.find(exp.TemporaryProperty) and target.db else "",
        needs_schema=bool(target) and not of_schema and not target.db,
        completes=any(call.name.lower() == "ai_complete" for call in tree.find_all(exp.Anonymous)),
        sql=Generator(dialect=DuckDB(), comments=False).generate(tree, copy=False),
    )


def is_variant(node):
    return isinstance(node, (exp.JSONExtract, exp.Bracket)) or (
        isinstance(node, exp.Anonymous) and allowed.FUNCTIONS[node.name.lower()].get("variant"))


class Generator(DuckDB.Generator):
    TRANSFORMS = {
        node: write for node, write in DuckDB.Generator.TRANSFORMS.items()
        if node not in (exp.JSONExtract, exp.Struct, exp.Array, exp.DataType, exp.Cast)
    }

    def anonymous_sql(self, node, order=""):
        name = node.name.lower()
        function = allowed.FUNCTIONS[name]
        if name == "ai_complete":
            named = ", ".join(f"'{a.this.name.lower()}', {self.sql(a.expression)}" for a in node.expressions)
            return f"json_object('{PENDING_COMPLETION}', json_object({named}))"
        if name == "get":
            return self.member(self.sql(node.expressions[0]), node.expressions[1])
        arguments = [self.sql(a.expression if isinstance(a, exp.Kwarg) else a) for a in node.expressions]
        if "units" in function:
            arguments[0] = f"'{node.expressions[0].name.lower()}'"
        arguments += function.get("defaults", [])[len(arguments) - function["takes"][0]:]
        template = function.get("duckdb", name + "({all})")
        if isinstance(node.parent, exp.Window) and node.arg_key == "this" and "duckdb" in function:
            raise not_allowed(f"{name.upper()} with OVER")
        return template.format(*arguments, all=", ".join(arguments), order=order)

    def withingroup_sql(self, node):
        return self.anonymous_sql(node.this, order=self.sql(node, "expression"))

    def member(self, variant, key):
        """A number finds only an array's element, and a string only an object's member."""
        if not isinstance(key, exp.Literal):
            return f"sf_member({variant}, {self.sql(key)})"
        if not key.is_string:
            return f"json_extract({variant}, {int(key.name)})"
        quoted = key.name.replace("\\", "\\\\").replace('"', '\\"')
        return f"json_extract({variant}, {self.sql(exp.Literal.string(f'$."{quoted}"'))})"

    def bracket_sql(self, node):
        return self.member(self.sql(node, "this"), node.expressions[0])

    def jsonextract_sql(self, node):
        variant = self.sql(node, "this")
        for step in node.expression.expressions[1:]:
            variant = self.member(variant, exp.Literal(this=str(step.this), is_string=isinstance(step, exp.JSONPathKey)))
        return variant

    def struct_sql(self, node):
        pairs = (f"{self.sql(exp.Literal.string(p.name))}, {self.sql(p.expression)}" for p in node.expressions)
        return f"json_object({', '.join(pairs)})"

    def array_sql(self, node):
        return f"json_array({self.expressions(node, flat=True)})"

    def datatype_sql(self, node):
        name = allowed.TYPES[node.meta["spelled"]]
        if name != "decimal":
            return name
        precision, scale = ([int(size.name) for size in node.expressions] + [0, 0])[:2]
        return f"decimal({precision}, {scale})" if scale else "hugeint"

    def cast_sql(self, node, safe_prefix=None):
        value, to = self.sql(node, "this"), self.sql(node, "to")
        if to == "json":
            return f"to_json({value})"  # text becomes a JSON string, and is not parsed
        if is_variant(node.this):
            value = f"json_extract_string({value}, '$')"
        elif to == "varchar" and not isinstance(node.this, (exp.Literal, exp.Null, exp.Binary)):
            return f"sf_text({value})"
        return f"cast({value} as {to})"

    def lambda_sql(self, node, *_, **__):
        return f"lambda {self.expressions(node, flat=True)}: {self.sql(node, 'this')}"

    def div_sql(self, node):
        return f"sf_divide({self.sql(node, 'this')}, {self.sql(node, 'expression')})"

    def tablefromrows_sql(self, node):
        return f"{self.sql(node, 'this')} {self.sql(node, 'alias')}"

    def columnconstraint_sql(self, node):
        """Snowflake records keys, and enforces none."""
        return "not null" if isinstance(node.kind, exp.NotNullColumnConstraint) else ""

    def schema_columns_sql(self, node):
        node.set("expressions", [column for column in node.expressions if not isinstance(column, (exp.PrimaryKey, exp.UniqueColumnConstraint))])
        return super().schema_columns_sql(node)

    def values_sql(self, node, values_as_table=True):
        if not isinstance(node.parent, exp.Insert) and not node.alias_column_names:
            columns = [exp.to_identifier(f"COLUMN{i + 1}") for i in range(len(node.expressions[0].expressions))]
            node.set("alias", exp.TableAlias(this=exp.to_identifier(node.alias or "VALUES", quoted=True), columns=columns))
        return super().values_sql(node, values_as_table)

    def use_sql(self, node):
        return f"use {self.sql(node, 'this')}"
