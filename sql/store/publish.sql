{{define "delete results"}}
delete from {{table .Table}}
where monitor = {{str .Monitor}} and {{within "bucket_start" .Ranges}}
{{- with .Evaluators}} and evaluator in ({{strs .}}){{end}}
{{- if eq .Table "scores"}} and run_id <> {{str .RunID}}{{end}}
{{end}}

{{define "delete monitor"}}delete from {{table "monitors"}} where monitor = {{str .}}{{end}}

{{define "evaluators that found their field"}}
select distinct evaluator from {{table "metrics"}}
where monitor = {{str .Monitor}} and evaluator in ({{strs .Evaluators}}) and scored + errors > 0
{{end}}

{{define "last definition"}}select definition from {{table "monitors"}} where monitor = {{str .}}{{end}}
