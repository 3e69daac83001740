{{define "unknown statuses" -}}
select spelled from (
    {{template "source" .}}
) s
where status is null and spelled <> ''
group by spelled order by count(*) desc, spelled limit 5
{{- end}}
