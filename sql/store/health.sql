{{define "troubles"}}
select monitor, kind, evaluator, cause, since, reason, next_step, told, seen_at, usual from {{table "troubles"}}
{{- with .}} where monitor = {{str .}}{{end}}
order by monitor, kind, evaluator
{{end}}

{{define "delete troubles"}}delete from {{table "troubles"}} where monitor = {{str .}}{{end}}

{{define "bucket counts"}}
select m.evaluator, m.version, m.bucket_start, m.bucket_end, m.population, m.scored, m.not_applicable, m.errors,
  coalesce(b.source_rows, 0) as source_rows
from {{table "metrics"}} m
left join (
  select bucket_start, source_rows from {{table "buckets"}}
  where monitor = {{str .Monitor}} and bucket_start >= {{ts .Start}}
) b on b.bucket_start = m.bucket_start
where m.monitor = {{str .Monitor}} and m.bucket_start >= {{ts .Start}} and m.bucket_start < {{ts .End}}
order by m.bucket_start
{{end}}
