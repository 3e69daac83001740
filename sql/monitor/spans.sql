{{/*
The CTEs that end in span_copies: every stored copy of every span of the units
in question, beside its unit's id and time. With .Picked, those units are the
ones in picked_units; otherwise they are all that fall in the buckets.
*/}}
{{define "span copies" -}}
{{if eq .Scope "span"}}{{template "single spans" .}}
{{- else if eq .Scope "conversation"}}{{template "conversation spans" .}}
{{- else}}{{template "group spans" .}}{{end}}
{{- if .FillsContext}},
{{template "context" .}}{{end}}
{{- end}}

{{define "single spans" -}}
{{.CopiesName}} as (
  select {{dialect.Bytewise .UnitID}} as unit_id, s.start_time as unit_time, s.*
  from (
    {{.Spans}}
  ) s
  {{- if .Picked}}
  where {{dialect.Bytewise .UnitID}} in (select unit_id from picked_units)
  {{- else if .IDs}}
  where {{.UnitID}} in ({{strs .IDs}})
  {{- end}}
)
{{- end}}

{{define "group spans" -}}
{{if not .Picked -}}
-- A group falls in the bucket of its first span, so earlier spans are looked for too.
group_ids as (
  select {{.UnitID}} as unit_id, s.trace_id, min(s.start_time) as unit_time, max(s.start_time) as last_start
  from (
    {{.GroupStarts}}
  ) s
  {{- if .IDs}}
  where {{.UnitID}} in ({{strs .IDs}})
  {{- end}}
  group by s.trace_id{{if ne .Scope "trace"}}, s.{{.Scope}}{{end}}
),
first_spans as (
  select unit_id, trace_id, unit_time from group_ids
  where {{.InBuckets "unit_time"}}
  union all
  -- An id starts another group after a silence of max_duration. Few ids last that long, and only their spans are sorted.
  select unit_id, trace_id, start_time
  from (
    select g.unit_id, g.trace_id, s.start_time,
      lag(s.start_time) over (partition by g.trace_id, g.unit_id order by s.start_time) as previous_start
    from (
      {{.GroupStarts}}
    ) s
    join group_ids g on g.trace_id = s.trace_id{{if ne .Scope "trace"}} and g.unit_id = {{.UnitID}}{{end}}
    where g.last_start >= {{dialect.AddTime "g.unit_time" .MaxDuration}}
  ) r
  where {{.InBuckets "start_time"}} and start_time >= {{dialect.AddTime "previous_start" .MaxDuration}}
),
{{end -}}
{{.CopiesName}} as {{with .Rescanned}}{{.}} {{end}}(
  select {{dialect.Bytewise "g.unit_id"}} as unit_id, g.unit_time, s.*
  from (
    {{.Spans}}
  ) s
  join {{if .Picked}}picked_units{{else}}first_spans{{end}} g
    on g.trace_id = s.trace_id{{if ne .Scope "trace"}} and g.unit_id = {{.UnitID}}{{end}}
  where s.start_time >= g.unit_time and s.start_time < {{dialect.AddTime "g.unit_time" .MaxDuration}}
)
{{- end}}

{{define "conversation spans" -}}
{{if not .Picked -}}
-- A conversation falls in the bucket of its last turn, so later turns are looked for too.
recent_turns as (
  select max({{dialect.Bytewise "s.conversation_id"}}) as conversation_id, min(s.start_time) as turn_time
  from (
    {{.RecentTurns}}
  ) s
  group by s.trace_id
),
last_turns as (
  select conversation_id as unit_id, turn_time as unit_time
  from (
    select conversation_id, turn_time,
      lead(turn_time) over (partition by conversation_id order by turn_time) as next_turn_time
    from recent_turns
    where conversation_id {{if .IDs}}in ({{strs .IDs}}){{else}}is not null{{end}}
  ) t
  where {{.InBuckets "turn_time"}}
    and (next_turn_time is null or next_turn_time > {{dialect.AddTime "turn_time" .MaxDuration}})
),
{{end -}}
-- A conversation's id on any span of a trace covers the trace.
conversation_traces as (
  select c.unit_id, c.unit_time, s.trace_id, {{dialect.AddTime "min(s.start_time)" .TurnBack}} as not_before
  from (
    {{.EarlierTurns}}
  ) s
  join {{if .Picked}}picked_units{{else}}last_turns{{end}} c on c.unit_id = s.conversation_id
  where s.start_time >= {{dialect.AddTime "c.unit_time" .ReadBack}}
    and s.start_time < {{dialect.AddTime "c.unit_time" .TurnLength}}
  group by c.unit_id, c.unit_time, s.trace_id
),
{{.CopiesName}} as {{with .Rescanned}}{{.}} {{end}}(
  select {{dialect.Bytewise "c.unit_id"}} as unit_id, c.unit_time, s.*
  from (
    {{.Spans}}
  ) s
  join conversation_traces c on c.trace_id = s.trace_id
  where s.start_time >= c.not_before and s.start_time < {{dialect.AddTime "c.unit_time" .TurnLength}}
)
{{- end}}
