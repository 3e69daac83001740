{{define "label columns"}}monitor, evaluator, unit_id, labeler, value, note, labeled_at, at_random{{end}}

{{define "stage labels"}}
create temporary table {{.}} as select * from {{table "labels"}} where 1 = 0
{{end}}

{{define "delete relabelled"}}
delete from {{table "labels"}} using {{.}} as staged
where labels.monitor = staged.monitor and labels.evaluator = staged.evaluator
  and labels.unit_id = staged.unit_id and labels.labeler = staged.labeler
{{end}}

{{define "insert staged labels"}}insert into {{table "labels"}} select * from {{.}}{{end}}

{{define "delete labels"}}
delete from {{table "labels"}}
where monitor = {{str .Monitor}} and evaluator = {{str .Evaluator}} and labeler = {{str .Labeler}}
  {{- if .UnitID}} and unit_id = {{str .UnitID}}{{end}}
{{end}}

{{define "labels"}}
select {{template "label columns"}}, cast(fields as {{type "text"}}) as fields
from {{table "labels"}}
where monitor = {{str .Monitor}} and evaluator = {{str .Evaluator}}
order by {{dialect.Bytewise "unit_id"}}, {{dialect.Bytewise "labeler"}}
{{end}}

{{/* A conversation that resumed can have a score in two buckets; the later one counts. */}}
{{define "labelled scores"}}
select unit_id, version, bucket_start, value, passed, weight, reasoning
from (
  select unit_id, version, bucket_start, value, passed, weight, reasoning,
    row_number() over (partition by unit_id order by bucket_start desc) as recency
  from {{table "scores"}}
  where monitor = {{str .Monitor}} and evaluator = {{str .Evaluator}} and status = 'ok'
    and unit_id in (select unit_id from {{table "labels"}} where monitor = {{str .Monitor}} and evaluator = {{str .Evaluator}})
) as labelled
where recency = 1
order by bucket_start, {{dialect.Bytewise "unit_id"}}
{{end}}

{{define "judged rate"}}
select coalesce(sum(weight), 0) as weight, coalesce(sum(passed_sum), 0) as passed_sum,
  coalesce(sum(weight * weight / effective_n), 0) as squared_weights
from {{table "metrics"}}
where monitor = {{str .Monitor}} and evaluator = {{str .Evaluator}} and version = {{str .Version}}
  and bucket_start between {{ts .First}} and {{ts .Last}} and effective_n > 0
{{end}}
