{{/* Scored units from an alert's buckets and from before them, at most .Limit of each. */}}
{{define "compared units"}}{{$a := .Alert}}
select in_alert, unit_id, trace_id, segment, weight, outcome
from (
  -- The sample was drawn by md5(unit_id), so a fair part of it needs another order.
  select *, row_number() over (partition by in_alert order by {{dialect.Bytewise "md5('explain' || unit_id)"}}, unit_time) as place
  from (
    select unit_id, unit_time, trace_id, segment, weight,
      case when bucket_start >= {{ts .During.Start}} then 1 else 0 end as in_alert,
      cast({{if eq $a.Metric "pass_rate"}}case when passed then 1 else 0 end
        {{- else if eq $a.Metric "error_rate"}}case when status = 'error' then 1 else 0 end
        {{- else if eq $a.Metric "population"}}0
        {{- else}}value{{end}} as {{type "float"}}) as outcome
    from {{table "scores"}}
    where monitor = {{str $a.Monitor}} and evaluator = {{str $a.Evaluator}} and version = {{str $a.Version}}
      and bucket_start >= {{ts .Since}} and bucket_start < {{ts .During.End}} and weight > 0
      {{- if ne $a.Segment "*"}} and segment = {{str $a.Segment}}{{end}}
      {{- if eq $a.Metric "error_rate"}} and status <> 'not_applicable'
      {{- else if ne $a.Metric "population"}} and status = 'ok'{{end}}
  ) s
) n
where place <= {{.Limit}}
order by in_alert, place
{{end}}
