{{define "metric fields"}}
  monitor, evaluator, bucket_start, bucket_end, version, population, scored, not_applicable, errors,
  mean, stddev, min_value, max_value, p50, p95, mean_score, pass_rate, ci_low, ci_high,
  effective_n, weight, value_sum, passed_sum, cost_usd
{{- end}}

{{define "chosen series"}}
from {{if or .Segment .BySegment}}{{table "segment_metrics"}}{{else}}{{table "metrics"}}{{end}}
where monitor in ({{strs .Monitors}}) and bucket_start >= {{ts .Range.Start}} and bucket_start < {{ts .Range.End}}
  {{- with .Evaluator}} and evaluator = {{str .}}{{end}}
  {{- with .Version}} and version = {{str .}}{{end}}
  {{- with .Segment}} and segment = {{str .}}{{end}}
  {{- with .Among}} and segment in ({{strs .}}){{end}}
{{- end}}

{{define "page"}}{{with .Limit}} limit {{.}}{{end}}{{with .Offset}} offset {{.}}{{end}}{{end}}

{{define "browse metrics"}}
select {{template "metric fields"}},
  {{if or .Segment .BySegment}}segment, cast(segment_values as {{type "text"}}) as segment_values{{else}}'*' as segment{{end}}
{{template "chosen series" .}}
order by bucket_start, {{dialect.Bytewise "evaluator"}}{{if .BySegment}}, {{dialect.Bytewise "segment"}}{{end}}{{template "page" .}}
{{end}}

{{/* The last two sums are what stats.Pool needs to give the spread and the effective size. */}}
{{define "metric totals"}}
select monitor, evaluator, version, {{if .BySegment}}segment{{else}}'*'{{end}} as segment,
  min(bucket_start) as bucket_start, max(bucket_end) as bucket_end, count(*) as buckets,
  {{- range $count := .Counts}}
  cast(sum({{$count}}) as {{type "integer"}}) as {{$count}},
  {{- end}}
  min(min_value) as min_value, max(max_value) as max_value, sum(cost_usd) as cost_usd,
  sum(weight) as weight, sum(value_sum) as value_sum, sum(passed_sum) as passed_sum,
  sum(mean_score * weight) / nullif(sum(weight), 0) as mean_score,
  sum(case when effective_n > 0 then weight * weight / effective_n else 0 end) as squared_weights,
  sum(case when effective_n > 0
    then weight * (mean * mean + coalesce(stddev * stddev, 0) * (effective_n - 1) / effective_n) else 0 end) as squared_values
{{template "chosen series" .}}
group by monitor, evaluator, version
  {{- if .BySegment}}, segment{{end}}
  {{- with .Steps.Width}}, {{dialect.Bin "bucket_start" . $.Steps.Origin}}{{end}}
{{if and .BySegment (not .Steps.Width) -}}
having max(mean) is not null
order by mean_score, population desc, {{dialect.Bytewise "segment"}}
{{- else -}}
order by bucket_start
{{- end}}{{template "page" .}}
{{end}}

{{define "newest bucket"}}
select max(bucket_start) as bucket_start from {{table "metrics"}}
where monitor in ({{strs .Monitors}}){{if .WithUnits}} and population > 0{{end}}
{{end}}

{{define "browse runs"}}
select run_id, monitor, started_at, finished_at, as_of, status, buckets, in_window, matched, sampled,
  scored, not_applicable, errors, judge_calls, cache_hits, cost_usd, message
from {{table "runs"}}
where 1 = 1
  {{- with .Monitor}} and monitor = {{str .}}{{end}}
  {{- with .RunID}} and run_id = {{str .}}{{end}}
order by started_at desc, run_id{{template "page" .}}
{{end}}

{{define "count alerts"}}
select {{dialect.Bin "first_bucket" .Step .Range.Start}} as step_start, count(*) as alerts
from {{table "alerts"}}
where first_bucket >= {{ts .Range.Start}} and first_bucket < {{ts .Range.End}}{{with .Monitor}} and monitor = {{str .}}{{end}}
group by 1
{{end}}
