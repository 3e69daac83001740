{{/*
The benchmark's backfill as an expert would write it for this data and this
engine alone. It stores nothing, does not stratify, and keeps no failures.
*/}}
{{define "span"}}with superseded as (
  select unnest((array_agg(ctid order by end_time desc))[2:]) as place from assay.spans
  where {{.Window}} and (trace_id, span_id) in (select trace_id, span_id from assay.spans where {{.Window}} group by 1, 2 having count(*) > 1)
  group by trace_id, span_id),
units as not materialized (
  select trace_id || '/' || span_id as id, start_time as time, model, attributes ->> 'region' as region, output
  from assay.spans where {{.Window}} and ctid not in (select place from superseded)){{end}}

{{define "trace"}}with units as not materialized (
  select trace_id as id, min(start_time) as time, (array_agg(model order by start_time desc))[1] as model,
    (array_agg(attributes ->> 'region' order by start_time desc))[1] as region,
    (array_agg(output order by end_time desc) filter (where kind <> 'tool'))[1] as output
  from assay.spans where {{.Window}} group by trace_id){{end}}

{{define "conversation"}}with units as not materialized (
  select conversation_id as id, max(start_time) filter (where kind = 'agent') as time, (array_agg(model order by start_time desc))[1] as model,
    (array_agg(attributes ->> 'region' order by start_time desc))[1] as region,
    (array_agg(output order by end_time desc) filter (where kind <> 'tool'))[1] as output
  from assay.spans where {{.Window}} group by conversation_id){{end}}

{{define "checks"}}
select count(*), count(*) filter (where words <= 85), count(*) filter (where characters <= 550), count(*) filter (where is_json), count(*) filter (where calm),
  avg(words), stddev(words), percentile_cont(array[0.5, 0.95]) within group (order by words),
  avg(characters), stddev(characters), percentile_cont(array[0.5, 0.95]) within group (order by characters)
from (
  select date_trunc('hour', time) as bucket, model, region, length(output)::float as characters,
    case when left(output, 1) in ('{', '[') then assay.try_json(output) is not null else false end as is_json,
    (octet_length(replace(replace(' ' || replace(replace(replace(output, chr(10), ' '), chr(9), ' '), chr(13), ' ') || ' ', ' ', E'\t\n'), E'\n\t', ' '))
      - octet_length(output) - 3)::float as words,
    output !~* 'sorry' as calm
  from units offset 0) checked
group by grouping sets ((bucket), (bucket, model, region))
{{end}}

{{define "sample"}}, picked as (
  select id from (select id, row_number() over (partition by date_trunc('hour', time) order by md5(id)) as place from units) ranked where place <= 100)
select {{.ID}}, input, output from assay.spans where {{.Window}} and {{.ID}} in (select id from picked)
{{end}}
