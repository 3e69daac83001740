{{define "learnt baselines"}}
select evaluator, version, cast(sum(scored + not_applicable + errors) as {{type "integer"}}) as evaluated
from {{table "baselines"}} where monitor = {{str .}}
group by evaluator, version
{{end}}

{{define "delete baselines"}}
delete from {{table "baselines"}}
where monitor = {{str .Monitor}} and (bucket_start < {{ts .Forgotten}}
{{- range .Series}}
  or evaluator = {{str .Evaluator}} and version = {{str .Version}}
{{- end}})
{{end}}
