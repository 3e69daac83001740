{{/* The CTEs that end in picked_units: the sample, and a failure of each check from each large segment. */}}
{{define "picks" -}}
{{template "segment sizes" .}},
-- The largest segments are strata of their own; the rest pool into the last one.
segment_strata as (
  select *, {{if .Uniform}}1{{else}}cast(least(size_rank, greatest(1, floor(quota / 10.0))) as {{type "integer"}}){{end}} as stratum
  from (select *, {{.Quota}} as quota from segment_sizes) q
),
-- Half of a stratum's share is even, and half is by population.
stratum_shares as (
  select *, bucket_population + strata * stratum_population as share,
    -- Only the lowest hashes are sorted: twice the quota and 64 more, which falls short less than once in 10^13.
    case
      when stratum_population >= 256 * (2 * quota + 64) then '01'
      when stratum_population >= 16 * (2 * quota + 64) then '1'
      when stratum_population >= 4 * (2 * quota + 64) then '4'
      when stratum_population >= 2 * (2 * quota + 64) then '8'
      else 'g'
    end as cutoff
  from (
    select *,
      sum(population) over (partition by bucket_start, stratum) as stratum_population,
      max(stratum) over (partition by bucket_start) as strata
    from segment_strata
  ) t
),
candidates as (
  select u.bucket_start, u.unit_id, u.unit_time, u.trace_id, {{range .Checks}}u.{{.Column}}, {{if .ErrorSQL}}u.{{.Column}}_error, {{end}}{{end}}z.stratum, z.stratum_population, z.quota, z.share,
    {{if .Segments}}{{template "folded segment" .}}{{else}}'*'{{end}} as segment,
    {{dialect.Bytewise "md5(u.unit_id)"}} < z.cutoff as in_reach
  {{- range .Checks}},
    {{if $.Examples}}case when {{template "is the example" .}} and z.size_rank <= {{$.Examples}} then true else false end{{else}}false{{end}} as {{.Column}}_example
  {{- end}}
  from assay_units u
  join stratum_shares z on z.bucket_start = u.bucket_start{{if .Segments}} and z.segment = u.segment{{end}}
  where u.matched
),
shuffled_units as (
  select *, row_number() over (partition by bucket_start, stratum order by {{dialect.Bytewise "md5(unit_id)"}}{{if ne .Scope "span"}}, unit_time{{end}}) as place
  from candidates
  where in_reach{{template "or an example" .}}
),
-- Strata take turns by their shares, so what a small one cannot use goes to the others.
drawn_units as (
  select *, row_number() over (
    partition by bucket_start
    order by cast(2 * place - 1 as {{type "float"}}) / cast(share as {{type "float"}}), stratum
  ) as draw
  from shuffled_units
  where place <= quota{{template "or an example" .}}
),
picked_units as (
  select * from drawn_units
  where draw <= quota{{template "or an example" .}}
  {{- with .Limit}}
  order by bucket_start desc, draw limit {{.}}{{end}}
)
{{- end}}

{{define "is the example" -}}
u.unit_id {{if .ErrorSQL}}in (z.{{.Column}}_failure, z.{{.Column}}_first_error){{else}}= z.{{.Column}}_failure{{end}}
{{- end}}

{{define "or an example"}}{{range .Checks}} or {{.Column}}_example{{end}}{{end}}

{{/* A row a picked unit. With .WithSpans, there is also a row for each of its spans. */}}
{{define "sample" -}}
with {{template "picks" .}},
{{template "span copies" .}},
{{template "unit fields" .}},
unit_texts as (
  select unit_id, unit_time, 0 as part
  {{- range .SampleChecks}},
    {{.SQL}} as {{.Column}}{{if .ErrorSQL}}, {{.ErrorSQL}} as {{.Column}}_error{{end}}
  {{- end}}
  {{- range .Returned}},
    {{.OfUnit}}
  {{- end}}
  from unit_fields
  {{- if .WithSpans}}
  union all
  select unit_id, unit_time, 1{{range .SampleChecks}}, null{{if .ErrorSQL}}, null{{end}}{{end}}{{range .Returned}}, {{.OfSpan}}{{end}}
  from unit_spans
  {{- end}}
)
select p.bucket_start, p.unit_id, p.unit_time, p.segment,
  p.stratum,
  cast(p.stratum_population as {{type "integer"}}) as stratum_population,
  case when p.draw <= p.quota then p.draw else 0 end as draw, t.part
{{- range .Checks}},
  p.{{.Column}}, {{.Passes}} as {{.Column}}_passed, p.{{.Column}}_example{{if .ErrorSQL}}, p.{{.Column}}_error{{end}}
{{- end}}
{{- range .SampleChecks}},
  {{.Kept}}, {{.Passes}} as {{.Column}}_passed, false as {{.Column}}_example{{if .ErrorSQL}}, t.{{.Column}}_error{{end}}
{{- end}},
  {{range $i, $field := .Returned}}{{if $i}}, {{end}}t.{{$field.Column}}{{end}}
from picked_units p
join unit_texts t on t.unit_id = p.unit_id and t.unit_time = p.unit_time
{{- end}}
