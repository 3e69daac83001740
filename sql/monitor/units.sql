{{/* A narrow row a unit. This is the only pass that evaluates filters, segments and checks. */}}
{{define "units" -}}
with {{template "span copies" .}},
{{- if ne .Scope "span"}}
{{template "unit fields" .}},
{{- end}}
evaluated_units as (
  select unit_id, unit_time, trace_id, matched,
    {{.BucketOf "unit_time"}} as bucket_start
  {{- if eq .Scope "span"}},
    end_time{{if .Reads "output"}}, length(output) as output_length{{end}}
  {{- end}}
  {{- range .Segments}},
    case when matched then {{.SQL}} end as {{.Column}}
  {{- end}}
  {{- range .Checks}},
    case when matched then {{.SQL}} end as {{.Column}}
    {{- if .ErrorSQL}},
    case when matched then {{.ErrorSQL}} end as {{.Column}}_error{{end}}
  {{- end}}
  from (
    select *, {{.UnitFilter}} as matched
    from {{if eq .Scope "span"}}span_copies{{else}}unit_fields{{end}}
  ) u
  {{- with dialect.Traits.Fence}}
  {{.}}{{end}}
)
select bucket_start, unit_id, unit_time, trace_id, matched
{{- if .Segments}},
  {{.SegmentLabel}} as segment
{{- end}}
{{- range .Segments}}, {{.Column}}{{end}}
{{- range .Checks}},
  {{.Kept}}{{if .ErrorSQL}}, {{.Column}}_error{{end}}
{{- end}}
{{- if eq .Scope "span"}}
from (
  -- Of two copies of a span, the one that ends later counts.
  select *, row_number() over (
    partition by unit_id, bucket_start
    order by end_time desc nulls last, unit_time desc{{if .Reads "output"}}, output_length desc nulls last{{end}}
  ) as copy_number
  from evaluated_units
) c
where copy_number = 1
{{- else}}
from evaluated_units
{{- end}}
{{- end}}

{{/* Evaluates the same expressions and keeps nothing, to find the one that fails. */}}
{{define "try units" -}}
select count(case when matched then 1 end){{range .Segments}}, count({{.Column}}){{end}}{{range .Checks}}, count({{.Column}}){{end}}
from ({{template "units" .}}) tried
{{- end}}

{{define "describe checks"}}select {{join ", " .Checks}} from (select {{join ", " .Fields}}) u where 1 = 0{{end}}
