package postgres

import (
	"fmt"
	"strings"

	"github.com/assay/assay/dialects"
)

// The half of the dialect that only Assay's own tables need.

func (Dialect) StoreTraits() dialects.StoreTraits {
	// A runner that freezes must not keep its locks.
	return dialects.StoreTraits{Begin: "begin; set local idle_in_transaction_session_timeout = '2min'; " + withoutJIT}
}

func (Dialect) Now() string { return "clock_timestamp()" }

func (d Dialect) Prepare() []string {
	schema := d.Ident(d.Schema)
	return []string{
		fmt.Sprintf("select pg_advisory_xact_lock(hashtext(%s))", d.String("assay "+d.Schema)),
		// CREATE SCHEMA IF NOT EXISTS needs a right on the database even when the schema exists.
		fmt.Sprintf("do $$ begin if to_regnamespace(%s) is null then create schema %s; end if; end $$", d.String(schema), schema),
		fmt.Sprintf(tryJSON, schema),
	}
}

func (d Dialect) Index(name, table string, columns []string) string {
	return fmt.Sprintf("create index if not exists %s on %s.%s (%s)", name, d.Ident(d.Schema), table, strings.Join(columns, ", "))
}

func (d Dialect) CommentColumns(_, relation string, pairs ...string) string {
	return dialects.CommentEachColumn(d, relation, pairs)
}

// tryJSON parses text, or gives NULL. jsonb cannot hold \u0000, so that becomes U+FFFD.
// Catching an error costs a subtransaction, which rules out parallel plans, so
// Postgres 16's own test is used where it exists.
const tryJSON = `do $do$ begin execute format(
$create$create or replace function %s.try_json(document text) returns jsonb
language plpgsql immutable strict %%s as $body$
begin
  if document collate "C" !~ E'^[ \\t\\r\\n]*([[{"0-9-]|true|false|null)' then return null; end if;
  if strpos(document collate "C", E'\\u0000') > 0 then
    document := regexp_replace(document, E'(?<!\\\\)((?:\\\\\\\\)*)\\\\u0000', E'\\1\\\\ufffd', 'g');
  end if;
  %%s
end $body$$create$,
case when current_setting('server_version_num')::int >= 160000 then 'parallel safe' else 'parallel unsafe' end,
case when current_setting('server_version_num')::int >= 160000
  then $$if pg_input_is_valid(document, 'jsonb') then return document::jsonb; end if; return null;$$
  else $$begin return document::jsonb; exception when data_exception or program_limit_exceeded then return null; end;$$ end);
end $do$`
