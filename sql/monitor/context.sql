{{/* The CTEs from bare_copies to span_copies. */}}
{{define "context" -}}
-- A span with no context of its own has what its trace's earlier retrievers returned.
retriever_outputs as (
  select *, row_number() over (partition by trace_id order by start_time, {{dialect.Bytewise "span_id"}}) as place
  from (
    select trace_id, span_id, min(start_time) as start_time, {{.RetrieverOutput}} as output
    from (
      {{.Retrievers}}
    ) s
    where kind = 'retriever'
    group by trace_id, span_id
  ) r
  where output is not null
),
{{template "context readers" .}},
-- How many retrievers have started by the time that each of those spans does.
placed_readers as (
  select trace_id, span_id, start_time, last_place, last_place - last_place % {{.MaxRetrievers}} as last_block
  from (
    select *, sum(is_retriever) over (
      partition by trace_id order by start_time, is_retriever desc rows between unbounded preceding and current row
    ) as last_place
    from (
      select trace_id, span_id, start_time, 0 as is_retriever from context_readers
      union all
      select trace_id, span_id, start_time, 1 from retriever_outputs
    ) e
  ) p
  where is_retriever = 0
),
-- The latest {{.MaxRetrievers}} lie in two blocks of that size, so no span is compared with every retriever.
retrieved_context as (
  select s.trace_id, s.span_id, s.start_time, {{.JoinedOutputs}} as context
  from (
    select *, last_block as block_start from placed_readers
    union all
    select *, last_block - {{.MaxRetrievers}} from placed_readers where last_block > 0
  ) s
  join retriever_outputs r on r.trace_id = s.trace_id and r.place - r.place % {{.MaxRetrievers}} = s.block_start
  where r.place <= s.last_place and r.place > s.last_place - {{.MaxRetrievers}} and r.span_id <> s.span_id
    and s.start_time < {{dialect.AddTime "r.start_time" .TurnLength}}
  group by s.trace_id, s.span_id, s.start_time
),
span_copies as (
  select s.unit_id, s.unit_time,
    {{- range .SpanColumns}}{{if ne . "context"}} s.{{.}},{{end}}{{end}}
    coalesce(s.context, r.context) as context
  from bare_copies s
  left join retrieved_context r
    on r.trace_id = s.trace_id and r.span_id = s.span_id and r.start_time = s.start_time
)
{{- end}}

{{/* The CTEs that end in context_readers: the spans whose context has to be worked out. */}}
{{define "context readers" -}}
{{if .LastContextOnly -}}
-- A group has the context of its last span with one. The spans before one that is sure to have it need none.
sure_readers as (
  select unit_id, unit_time, max(start_time) as start_time
  from (
    select s.unit_id, s.unit_time, min(s.start_time) as start_time
    from bare_copies s
    join retriever_outputs r on r.trace_id = s.trace_id
    where r.place = 1 and r.span_id <> s.span_id
    group by s.unit_id, s.unit_time, s.trace_id, s.span_id, r.start_time
    having min(s.start_time) >= r.start_time and max(s.start_time) < {{dialect.AddTime "r.start_time" .TurnLength}}
  ) s
  group by unit_id, unit_time
),
{{end -}}
context_readers as (
  select distinct s.trace_id, s.span_id, s.start_time
  from bare_copies s
  {{- if .LastContextOnly}}
  left join sure_readers z on z.unit_id = s.unit_id and z.unit_time = s.unit_time
  {{- end}}
  where s.context is null{{if .LastContextOnly}} and s.start_time >= coalesce(z.start_time, s.start_time){{end}}
)
{{- end}}
