{{/* The CTEs that end in keyed_rows: the rows that one expression reads, each with a hash of its values. */}}
{{define "keyed rows" -}}
{{template "span copies" .View}},
{{- if ne .View.Scope "span"}}
{{template "unit fields" .View}},
{{- end}}
keyed_rows as (
  select *, {{.Reached}} as reached, {{.Key}} as value_key
  from {{.Rows}}
  {{- with dialect.Traits.Fence}}
  {{.}}{{end}}
)
{{- end}}

{{define "list values" -}}
with {{template "keyed rows" .}}
select distinct value_key from keyed_rows where reached and {{.Chosen}} limit {{.Limit}}
{{- end}}

{{/* CASE keeps the expression from the other rows, which WHERE need not do. */}}
{{define "try values" -}}
with {{template "keyed rows" .}}
select count(case when reached then 1 end),
  count(case when reached and {{.Chosen}} then 1 end),
  count(case when reached and {{.Chosen}} then {{.SQL}} end)
from keyed_rows
{{- end}}

{{define "list mapped values" -}}
select distinct value_key from (
    {{template "source" .Rows}}
) s
where {{.Chosen}} limit {{.Limit}}
{{- end}}
