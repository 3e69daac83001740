{{define "alerts"}}
select alert_id, monitor, alert, evaluator, version, metric, segment, kind, direction, state, priority,
  first_bucket, last_bucket, observed, expected_low, expected_high, level_before, level_after,
  summary, cause, judge_note, notified, opened_at, acknowledged_at, resolved_at, resolution
from {{table "alerts"}}
where true
  {{- with .ID}} and alert_id = {{str .}}{{end}}
  {{- with .Monitor}} and monitor = {{str .}}{{end}}
  {{- with .Evaluator}} and evaluator = {{str .}}{{end}}
  {{- with .State}} and state = {{str .}}{{end}}
  {{- if .Active}} and state <> 'resolved'{{end}}
  {{- if not .Since.IsZero}} and (state <> 'resolved' or last_bucket >= {{ts .Since}}){{end}}
  {{- if not .Until.IsZero}} and first_bucket < {{ts .Until}}{{end}}
order by case when state = 'resolved' then 1 else 0 end, last_bucket desc, monitor, alert,
  case when segment = '*' then 0 else 1 end, segment, alert_id
{{- if .Limit}}
limit {{.Limit}} offset {{.Offset}}
{{- end}}
{{end}}

{{define "delete alerts"}}
delete from {{table "alerts"}}
where false
{{- range $state, $ids := .}}
  or state = {{str $state}} and alert_id in ({{strs $ids}})
{{- end}}
{{end}}

{{/* The worst units are those that pull the metric the way it went. */}}
{{define "worst examples"}}{{$a := .A}}
select monitor, evaluator, bucket_start, unit_id, version, segment, unit_time, trace_id, span_id, conversation_id,
  status, value, score, passed, label, weight, reasoning, cast(details as {{type "text"}}) as details, input, output,
  model, prompt_tokens, completion_tokens, cost_usd, verdict_key, run_id, scored_at
from {{table "scores"}}
where monitor = {{str $a.Monitor}} and evaluator = {{str $a.Evaluator}} and version = {{str $a.Version}}
  and bucket_start between {{ts $a.FirstBucket}} and {{ts $a.LastBucket}}
  {{- if ne $a.Segment "*"}} and segment = {{str $a.Segment}}{{end}}
{{- if eq $a.Metric "error_rate"}}
  and status = 'error'
order by
{{- else if or (eq $a.Metric "stddev") (eq $a.Kind "variability")}}
  and status = 'ok'
order by score nulls last,
{{- else if eq $a.Metric "pass_rate"}}
  and status = 'ok' and {{if eq $a.Direction "down"}}not {{end}}passed
order by score {{if eq $a.Direction "up"}}desc {{end}}nulls last,
{{- else}}
  and status = 'ok'
order by value {{if eq $a.Direction "up"}}desc {{end}}nulls last,
{{- end}} unit_time desc, {{dialect.Bytewise "unit_id"}}
limit {{.Limit}}
{{end}}

{{define "expectations"}}
select {{template "expectation columns"}}
from {{table "expectations"}}
where monitor = {{str .Monitor}}
  {{- with .Alert}} and alert = {{str .}}{{end}}
  {{- with .Evaluator}} and evaluator = {{str .}}{{end}}
  {{- with .Segment}} and segment = {{str .}}{{end}}
  {{- if not .From.IsZero}} and bucket_start >= {{ts .From}}{{end}}
  {{- if not .To.IsZero}} and bucket_start < {{ts .To}}{{end}}
order by bucket_start, alert, segment
{{end}}

{{define "delete expectations"}}
delete from {{table "expectations"}}
where monitor = {{str .Monitor}} and (false
{{- range .Evaluated}}
  or alert = {{str .Alert}} and bucket_start >= {{ts .From}}
{{- end}})
{{end}}

{{define "latest expectations"}}
select {{template "expectation columns"}}
from {{table "expectations"}}
where monitor = {{str .}} and segment = '*'
  and bucket_start = (select max(bucket_start) from {{table "expectations"}} where monitor = {{str .}})
{{end}}

{{define "expectation columns" -}}
monitor, alert, evaluator, version, metric, segment, bucket_start, state, observed, expected, expected_low, expected_high
{{- end}}
