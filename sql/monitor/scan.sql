{{/*
The statistics and the sample of a batch. As one statement they see the same rows on
every engine, and need no temporary table. Each row is NULL in the other kind's columns.
*/}}
{{define "scan" -}}
-- A row a unit, with its bucket, segment and checks.
with assay_units as (
{{template "units" .Units}}
),
{{- if .StatisticColumns}}
-- The statistics of each bucket and segment.
assay_statistics as (
{{template "statistics" .Units}}
),
{{- end}}
-- The sample, and some failures of each check, with their text.
assay_picks as (
{{template "sample" .Sample}}
)
select * from (
  select 1 as is_pick, p.*{{range .StatisticColumns}}, null as statistic_{{.}}{{end}} from assay_picks p
{{- if .StatisticColumns}}
  union all
  select 0{{range .PickColumns}}, null{{end}}, s.* from assay_statistics s
{{- end}}
) scanned
order by is_pick, bucket_start desc, draw{{if .Sample.WithSpans}}, part, start_time, end_time desc nulls last, {{dialect.Bytewise "span_id"}}{{end}}
{{- end}}
