{{/* The first bucket to test: the first that changed, or else the newest. */}}
{{define "history anchor"}}
with anchor as (
  select {{if .From.IsZero}}max(bucket_start){{else}}least(max(bucket_start), {{ts .From}}){{end}} as first_tested
  from {{table "metrics"}}
  where monitor = {{str .Monitor}}
)
{{- end}}

{{define "history window" -}}
evaluator = {{str .Evaluator}} and version = {{str .Version}}
  and bucket_start >= (select {{dialect.AddTime "first_tested" .Back}} from anchor)
{{- end}}

{{/* A reading's value, stddev, effective size, weight and count. */}}
{{define "reading columns"}}{{$float := type "float"}}
{{- if eq . "population" -}}
  cast(population as {{$float}}) as figure, cast(0 as {{$float}}) as spread,
  cast(1 as {{$float}}) as n, cast(1 as {{$float}}) as stands_for, population as units
{{- else if eq . "error_rate" -}}
  cast(errors as {{$float}}) / nullif(scored + errors, 0) as figure, cast(0 as {{$float}}) as spread,
  cast(scored + errors as {{$float}}) as n, cast(scored + errors as {{$float}}) as stands_for, scored + errors as units
{{- else -}}
  {{.}}{{if eq . "min" "max"}}_value{{end}} as figure, coalesce(stddev, 0) as spread, effective_n as n, weight as stands_for, scored as units
{{- end}}
{{- end}}

{{define "ranks"}}{{if .Ranked}}, coalesce(min_value, 0), coalesce(p50, 0), coalesce(p95, 0), coalesce(max_value, 0){{end}}{{end}}

{{define "no ranks"}}{{if .Ranked}}, 0, 0, 0, 0{{end}}{{end}}

{{define "own expectations" -}}
from {{table "expectations"}}
where monitor = {{str .Monitor}} and alert = {{str .Alert}}
{{- end}}

{{define "own segments" -}}
from {{table "segment_metrics"}}
where monitor = {{str .Monitor}} and {{template "history window" .}} and segment <> '*'
  {{- if not (eq .Metric "population" "error_rate")}} and scored > 0{{end}}
{{- end}}

{{/* A judge has a second row for the population of the buckets that it sampled. */}}
{{define "own baseline" -}}
from {{table "baselines"}}
where monitor = {{str .Monitor}} and {{template "history window" .}}{{if not .Segments}} and segment = '*'{{end}}
  {{- if ne .Metric "population"}} and scored + errors > 0{{end}}
{{- end}}

{{define "own states" -}}
{{template "own expectations" .}} and metric = {{str .Metric}} and {{template "history window" .}} and state <> 'normal'
{{- end}}

{{/* A row for each segment in each bucket where it has a reading, or with MissingIsZero in the first such bucket. */}}
{{define "segment census" -}}
{{- if .MissingIsZero -}}
select min(bucket_start) as bucket_start {{template "own segments" .}} group by segment
{{- else -}}
select bucket_start from (select bucket_start, {{template "reading columns" .Metric}} {{template "own segments" .}}) readings
where figure is not null and n > 0 and units >= {{.MinCount}}
{{- end}}
{{- end}}

{{/*
Readings have no state, or "learnt" if they are of the baseline. The other rows are the states that are not normal; as
"tested", the newest bucket with expectations, whole and in segments; and as
"written", the same for whatever else once had the condition's name.

The segments are left out if they fill more than a page, or if many of them ended before the first bucket to test.
One row then says "paged", and an anomaly condition gets their number in each bucket as "census".
*/}}
{{define "history"}}{{template "history anchor" .}}
{{- range $i, $q := .Queries}}{{if .Segments}},
size_{{$i}} as (
  select coalesce(sum(readings), 0) > {{.PageSize}} or count(case when newest < first_tested then 1 end) > {{$.MaxEnded}} as paged
  from (
    select count(*) as readings, max(bucket_start) as newest
    from (
      select segment, bucket_start {{template "own segments" .}}
      {{- if .Anomalous}}
      union all
      select segment, bucket_start {{template "own baseline" .}}
      {{- end}}
    ) readings
    group by segment
  ) segments cross join anchor
)
{{- end}}{{end}}
{{- range $i, $q := .Queries}}
{{if $i}}union all
{{end}}select {{$i}}, '*', bucket_start, cast(null as {{type "text"}}), {{template "reading columns" .Metric}}{{template "ranks" $}}
from {{table "metrics"}}
where monitor = {{str .Monitor}} and {{template "history window" .}}
{{- if .Segments}}
union all
select {{$i}}, segment, bucket_start, null, {{template "reading columns" .Metric}}{{template "ranks" $}}
{{template "own segments" .}} and not (select paged from size_{{$i}})
union all
select {{$i}}, '', first_tested, 'paged', null, 0, 0, 0, 0{{template "no ranks" $}}
from anchor
where (select paged from size_{{$i}})
{{- if .Anomalous}}
union all
select {{$i}}, '', bucket_start, 'census', null, 0, 0, 0, count(*){{template "no ranks" $}}
from ({{template "segment census" .}}) census
where (select paged from size_{{$i}})
group by bucket_start
{{- end}}
{{- end}}
{{- if .Anomalous}}
union all
select {{$i}}, segment, bucket_start, 'learnt', {{template "reading columns" .Metric}}{{template "no ranks" $}}
{{template "own baseline" .}}{{if .Segments}} and (segment = '*' or not (select paged from size_{{$i}})){{end}}
union all
select {{$i}}, segment, bucket_start, state, null, 0, 0, 0, 0{{template "no ranks" $}}
{{template "own states" .}}{{if .Segments}} and (segment = '*' or not (select paged from size_{{$i}})){{end}}
union all
select {{$i}}, case when segment = '*' then '*' else '' end, max(bucket_start),
  case when metric = {{str .Metric}} and evaluator = {{str .Evaluator}} and version = {{str .Version}} then 'tested' else 'written' end, null, 0, 0, 0, 0{{template "no ranks" $}}
{{template "own expectations" .}} and bucket_start >= (select {{dialect.AddTime "first_tested" .Back}} from anchor)
group by 2, 4
{{- end}}
{{- end}}
{{end}}

{{define "segment sizes"}}{{template "history anchor" .}}
select segment, count(*) as readings
{{template "own segments" .}}
group by segment
{{- if not .Since.IsZero}}
having max(bucket_start) >= {{ts .Since}}
{{- end}}
{{end}}

{{define "history page"}}{{template "history anchor" .}}
select 0, segment, bucket_start, cast(null as {{type "text"}}), {{template "reading columns" .Metric}}{{template "ranks" $}}
{{template "own segments" .}} and segment in ({{strs .Names}})
{{- if .Anomalous}}
union all
select 0, segment, bucket_start, 'learnt', {{template "reading columns" .Metric}}{{template "no ranks" $}}
{{template "own baseline" .}} and segment in ({{strs .Names}})
union all
select 0, segment, bucket_start, state, null, 0, 0, 0, 0{{template "no ranks" $}}
{{template "own states" .}} and segment in ({{strs .Names}})
{{- end}}
{{end}}
