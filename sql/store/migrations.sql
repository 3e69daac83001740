{{define "create migrations"}}
create table if not exists {{table "migrations"}} (
  version {{type "integer"}} not null, applied_at {{type "timestamp"}} not null, locks {{type "integer"}} not null
)
{{end}}

{{define "applied migrations"}}select distinct version from {{table "migrations"}}{{end}}

{{define "record migration"}}
insert into {{table "migrations"}} (version, applied_at, locks) select {{.}}, {{dialect.Now}}, 0
{{end}}

{{/* Updating a row that always exists is the one lock that every warehouse has. DuckDB takes it only if a value changes. */}}
{{define "lock schema"}}update {{table "migrations"}} set locks = locks + 1 where version = 1{{end}}

{{define "tables of the schema"}}
select table_name from information_schema.tables where table_schema = {{str .}} and table_type = 'BASE TABLE'
{{end}}

{{define "drop temporary table"}}drop table if exists {{.}}{{end}}
