{{/* These list their ids, which come from scores, since a source cannot be joined to those. */}}
{{define "conversation traces"}}
select distinct conversation_id, trace_id
from (
    {{.Source}}
) s
where conversation_id in ({{strs .IDs}}) and trace_id is not null
{{end}}

{{define "span summaries"}}
select trace_id, span_id, kind, name, status, model, workflow, task, left(md5(system_prompt), 8) as system_prompt,
  cast(attributes as {{type "text"}}) as attributes
from (
    {{.Source}}
) s
where trace_id in ({{strs .IDs}})
{{end}}
