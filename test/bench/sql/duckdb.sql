{{/*
The benchmark's backfill as an expert would write it for this data and this
engine alone. It stores nothing, does not stratify, and keeps no failures.
*/}}
{{define "spans"}}
repeated as materialized (select trace_id, span_id, max(rowid) as kept from assay.spans where {{.Window}} group by all having count(*) > 1),
kept as not materialized (
  select s.* from assay.spans s left join repeated r using (trace_id, span_id)
  where {{.Window}} and (r.kept is null or r.kept = s.rowid))
{{end}}

{{define "span"}}with {{template "spans" .}},
units as not materialized (select trace_id || '/' || span_id as id, start_time as time, model, attributes ->> 'region' as region, output from kept){{end}}

{{define "trace"}}with units as not materialized (
  select trace_id as id, min(start_time) as time, arg_max(model, start_time) as model, arg_max(attributes ->> 'region', start_time) as region,
    arg_max(output, end_time) filter (kind <> 'tool') as output
  from assay.spans where {{.Window}} group by trace_id){{end}}

{{define "conversation"}}with units as not materialized (
  select conversation_id as id, max(start_time) filter (kind = 'agent') as time, arg_max(model, start_time) as model,
    arg_max(attributes ->> 'region', start_time) as region, arg_max(output, end_time) filter (kind <> 'tool') as output
  from assay.spans where {{.Window}} group by conversation_id){{end}}

{{define "checks"}}
select count(*), count(*) filter (words <= 85), count(*) filter (characters <= 550), count(*) filter (is_json), count(*) filter (calm),
  avg(words), stddev(words), quantile_cont(words, [0.5, 0.95]), avg(characters), stddev(characters), quantile_cont(characters, [0.5, 0.95])
from (
  select date_trunc('hour', time) as bucket, model, region, length(output) as characters, json_valid(output) as is_json,
    len(list_filter(string_split(replace(replace(replace(output, chr(10), ' '), chr(9), ' '), chr(13), ' '), ' '), lambda w: w <> '')) as words,
    not contains(lower(output), 'sorry') as calm
  from units)
group by grouping sets ((bucket), (bucket, model, region))
{{end}}

{{define "sample"}}, picked as (
  select id from units qualify row_number() over (partition by date_trunc('hour', time) order by md5(id)) <= 100)
select {{.ID}}, input, output from assay.spans where {{.Window}} and {{.ID}} in (select id from picked)
{{end}}
