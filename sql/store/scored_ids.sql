{{define "scored ids"}}
select distinct unit_id
from {{table "scores"}}
where monitor = {{str .Monitor}} and {{.Condition}}
{{end}}
