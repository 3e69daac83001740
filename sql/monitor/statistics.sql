{{define "segment sizes" -}}
segment_sizes as (
  select bucket_start,{{if .Segments}} segment,{{end}} count(*) as population,
    sum(count(*)) over (partition by bucket_start) as bucket_population,
    row_number() over (
      partition by bucket_start order by count(*) desc{{if .Segments}}, {{dialect.Bytewise "segment"}}{{end}}
    ) as size_rank
  {{- if and .Picked .Examples}}{{range .Checks}},
    min(case when not {{.Passes}} then unit_id end) as {{.Column}}_failure
    {{- if .ErrorSQL}},
    min(case when {{.Column}}_error is not null then unit_id end) as {{.Column}}_first_error{{end}}
  {{- end}}{{end}}
  from assay_units
  where matched
  group by bucket_start{{if .Segments}}, segment{{end}}
)
{{- end}}

{{define "folded segment"}}case when z.size_rank > {{.MaxSegments}} then {{str .OtherSegment}} else u.segment end{{end}}

{{/* A row a bucket, with no segment, and a row for each of its segments. */}}
{{define "statistics" -}}
{{if .Segments -}}
with {{template "segment sizes" .}},
segmented_units as (
  select u.*, {{template "folded segment" .}} as shown_segment
  from assay_units u
  left join segment_sizes z on z.bucket_start = u.bucket_start and z.segment = u.segment and z.size_rank > {{.MaxSegments}}
)
{{end -}}
select bucket_start,{{if .Segments}} shown_segment,{{end}}
  count(*) as in_window,
  count(case when matched then 1 end) as population
{{- range .Segments}},
  min({{.Column}}) as {{.Column}}
{{- end}}
{{- range .Checks}},
  -- {{.Name}}
  count({{.Column}}) as {{.Column}}_scored,
  count(case when {{.Passes}} then 1 end) as {{.Column}}_passed
  {{- if .ErrorSQL}},
  count({{.Column}}_error) as {{.Column}}_errors{{end}}
  {{- if .Numeric}},
  sum({{.Column}}) as {{.Column}}_sum,
  stddev_samp({{.Column}}) as {{.Column}}_stddev,
  min({{.Column}}) as {{.Column}}_min,
  max({{.Column}}) as {{.Column}}_max,
  percentile_cont(0.5) within group (order by {{.Column}}) as {{.Column}}_p50,
  percentile_cont(0.95) within group (order by {{.Column}}) as {{.Column}}_p95
  {{- end}}
{{- end}}
{{- if .Segments}}
from segmented_units
group by grouping sets ((bucket_start), (bucket_start, shown_segment))
having grouping(shown_segment) = 1 or shown_segment is not null
{{- else}}
from assay_units
group by bucket_start
{{- end}}
{{- end}}
