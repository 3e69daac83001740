{{/* Spans whose fields the trace conventions give. Each inner select names what the next one reads. */}}
{{define "recorded fields" -}}
select
{{- range $i, $field := .Fields}}{{if $i}},{{end}}
      {{$field}}
{{- end}}
    from ({{range .Inward}}select *{{range .}},
      {{.}}{{end}}
    from ({{end}}{{template "source" .Base}}
    {{- if .Stages}} {{dialect.Traits.Fence}}{{end}}
    {{- range $i, $_ := .Stages}}) stage_{{$i}} {{dialect.Traits.Fence}}{{end}}) spans
{{- end}}

{{define "recorded source" -}}
{{if not .Merges}}{{template "recorded fields" .}}{{else -}}
with recorded_spans as (
    {{template "recorded fields" .}}
    ),
    -- One model call can be recorded as several nested spans. The innermost stands for it.
    links as (
      select trace_id, span_id, max(case when kind = 'llm' then span_id end) as call_id,
        max(case when kind in ('llm', 'chain', 'other') then parent_span_id end) as parent_id
      from recorded_spans group by trace_id, span_id
    ),
    ancestors as (
      select up_0.trace_id, up_0.call_id{{range .Reach}}, up_{{.}}.call_id as outer_{{.}}{{end}}
      from links up_0
      {{- range $i, $up := .Reach}}
      left join links up_{{$up}} on up_{{$up}}.trace_id = up_0.trace_id and up_{{$up}}.span_id = up_{{$i}}.parent_id
      {{- end}}
    ),
    nested_calls as (
      {{- range $i, $up := .Reach}}{{if $i}}
      union all{{end}}
      select trace_id, call_id as inner_id, case when call_id <> outer_{{$up}} then outer_{{$up}} end as outer_id, {{$up}} as distance from ancestors
      {{- end}}
    ),
    outer_calls as (select distinct trace_id, outer_id as span_id from nested_calls)
    {{- if .Inherited}},
    -- It takes what it lacks from an outer span that holds no other call.
    only_inner_calls as (
      select n.trace_id, n.outer_id, max(n.distance) as distance,
        case when count(case when o.span_id is null then 1 end) = 1 then max(case when o.span_id is null then n.inner_id end) end as span_id
      from nested_calls n
      left join outer_calls o on o.trace_id = n.trace_id and o.span_id = n.inner_id
      group by n.trace_id, n.outer_id
    ),
    inherited as (
      select h.trace_id, h.span_id{{range .Inherited}}, {{dialect.First (print "s." .) $.Nearest}} as {{.}}{{end}}
      from only_inner_calls h
      left join recorded_spans s on s.trace_id = h.trace_id and s.span_id = h.outer_id
      group by h.trace_id, h.span_id
    )
    {{- end}}
    select
    {{- range $i, $field := .Final}}{{if $i}},{{end}}
      {{$field}}
    {{- end}}
    from recorded_spans s
    left join outer_calls o on o.trace_id = s.trace_id and o.span_id = s.span_id
    {{- if .Inherited}}
    left join inherited i on i.trace_id = s.trace_id and i.span_id = s.span_id
    {{- end}}
    {{- with .Within}}
    where {{.}}
    {{- end}}
{{- end}}
{{- end}}
