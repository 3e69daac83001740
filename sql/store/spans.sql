{{/* The rows that a batch of spans can have copies or relatives among. */}}
{{define "near batch"}}
  arrival is not null and start_time between {{ts .From}} and {{ts .To}}
  and (agent in ({{strs .Agents}}){{if .NoAgent}} or agent is null{{end}})
  {{- if .Traces}} and trace_id in ({{strs .Traces}}){{end}}
{{- end}}

{{define "create staged spans"}}
create temporary table {{.}} as select * from {{table "spans"}} where 1 = 0
{{end}}

{{define "insert staged spans"}}insert into {{table "spans"}} select * from {{.}}{{end}}

{{define "drop staged spans"}}drop table if exists {{.}}{{end}}

{{/* It has no row where there is no copy, as is usual, which is found sooner without ranking them. The key that differs most sorts first. */}}
{{define "whether span copies differ"}}
select min(digest) <> max(digest) as differ from {{table "spans"}} where {{template "near batch" .}}
group by {{dialect.Bytewise "span_id"}}, trace_id, agent having count(*) > 1 order by differ desc limit 1
{{end}}

{{define "same ids"}}partition by {{dialect.Bytewise "span_id"}}, trace_id, agent{{end}}

{{/* The copies that are outdated, and the spans that share their ids with another. */}}
{{define "ranked span copies"}}
with near_spans as (
  select agent, trace_id, span_id, start_time, end_time, arrival, digest, {{.Occasion}} as occasion, {{.Messages}} as messages
  from {{table "spans"}} where {{template "near batch" .Near}}
  {{dialect.Traits.Fence}}
), copies as (
  select agent, trace_id, span_id, start_time, end_time, arrival, occasion, messages,
    max(arrival) over ({{template "same ids"}}, digest) as last_sent,
    min(occasion) over ({{template "same ids"}}) <> max(occasion) over ({{template "same ids"}}) as reused
  from near_spans
), ranked as (
  select arrival, start_time, reused,
    row_number() over ({{template "kept first"}}) as place,
    messages < max(messages) over ({{template "kept first"}}) as fewer_messages
  from copies
)
select arrival, start_time, place, fewer_messages from ranked where place > 1 or reused order by start_time
{{end}}

{{define "kept first"}}{{template "same ids"}}, occasion order by end_time desc nulls last, messages desc, last_sent desc, arrival{{end}}

{{define "chosen spans"}}
  {{- template "near batch" .Near}} and arrival in ({{range $i, $row := .Rows}}{{if $i}}, {{end}}{{$row.Arrival}}{{end}})
{{- end}}

{{define "delete spans"}}delete from {{table "spans"}} where {{template "chosen spans" .}}{{end}}

{{/* The spans that can be, or lie between, two records of one model call, in the batch's traces. */}}
{{define "possibly nested calls"}}
with candidates as (
  select coalesce(agent, '') as agent, trace_id, span_id, coalesce(parent_span_id, '') as parent_span_id, kind, arrival, start_time,
    {{range $i, $field := .Fields}}{{if $i}} + {{end}}case when {{$field}} is null then 0 else {{index $.Bits $i}} end{{end}} as filled,
    sum(case when kind = 'llm' then 1 else 0 end) over (partition by agent, trace_id) as calls,
    max(case when arrival between {{.Near.First}} and {{.Near.Last}} then 1 else 0 end) over (partition by agent, trace_id) as touched
  from {{table "spans"}} where {{template "near batch" .Near}} and kind in ('llm', 'chain', 'other')
)
select agent, trace_id, span_id, parent_span_id, kind, arrival, start_time, filled
from candidates where calls > 1 and touched = 1 order by agent, trace_id
{{end}}

{{define "inherit from outer calls"}}
update {{table "spans"}} set
  {{range $i, $field := .Fields}}{{if $i}}, {{end}}{{$field}} = coalesce({{$field}}, outer_{{$field}}){{end}},
  total_tokens = case when coalesce(prompt_tokens, outer_prompt_tokens, completion_tokens, outer_completion_tokens) is not null
    then coalesce(prompt_tokens, outer_prompt_tokens, 0) + coalesce(completion_tokens, outer_completion_tokens, 0) end
from (
  select trace_id as outer_trace_id, {{range .Fields}}{{.}} as outer_{{.}}, {{end}}
    case arrival{{range $i, $row := .Outer.Rows}} when {{$row.Arrival}} then {{(index $.Inner.Rows $i).Arrival}}{{end}} end as heir
  from {{table "spans"}} where {{template "chosen spans" .Outer}}
) outer_calls
where trace_id = outer_trace_id and arrival = heir and {{template "chosen spans" .Inner}}
{{end}}

{{define "demote outer calls"}}
update {{table "spans"}} set kind = 'chain', model = null, prompt_tokens = null, completion_tokens = null, total_tokens = null
where {{template "chosen spans" .}}
{{end}}
