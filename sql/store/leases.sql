{{define "position"}}
select l.revision, {{template "holder"}}, l.project, l.agent, l.source,
  l.followed_until, l.published_until, l.untested_from, l.tested_definition, coalesce(l.unfinished_runs, 0) as unfinished_runs,
  o.undelivered, t.troubles,
  b.bucket_start, b.bucket_end, b.state, coalesce(b.source_rows, 0) as source_rows, b.checksum, b.basis,
  b.source as bucket_source, b.versions, b.published_at, b.waiting_since, coalesce(b.judged, 0) as judged
from {{table "leases"}} l
cross join (select count(*) as undelivered from {{table "outbox"}} where state in ('pending', 'refused')) o
cross join (select count(*) as troubles from {{table "troubles"}} where monitor = {{str .Monitor}}) t
cross join (
  select coalesce(max(bucket_start), {{ts .EmptySince}}) as last_rows from {{table "buckets"}}
  where monitor = {{str .Monitor}} and bucket_start > {{ts .EmptySince}} and source_rows > 0
) e
left join {{table "buckets"}} b on b.monitor = l.monitor and (
  b.state <> 'done' or b.bucket_end > {{ts .Since}} or b.bucket_start > e.last_rows
  or l.followed_until is null or b.bucket_end > {{dialect.AddTime "l.followed_until" .Overlap}})
where l.monitor = {{str .Monitor}}
{{end}}

{{define "holder" -}}
l.run_id, l.machine, coalesce(l.process_id, 0) as process_id,
  case when l.expires_at > {{dialect.Now}} then true else false end as unexpired
{{- end}}

{{define "create lease"}}
insert into {{table "leases"}} (monitor, revision)
select {{str .}}, 0 from (select count(*) as found from {{table "leases"}} where monitor = {{str .}}) l where found = 0
{{end}}

{{/* The revision moves with every change, so the taker's plan is still good if it is the same. */}}
{{define "take lease"}}
update {{table "leases"}}
set revision = revision + 1, run_id = {{str .RunID}}, machine = {{str .Machine}}, process_id = {{.ProcessID}},
  taken_at = {{ts .StartedAt}}, expires_at = {{dialect.AddTime dialect.Now .Length}}, unfinished_runs = coalesce(unfinished_runs, 0) + 1,
  project = {{str (print .Project)}}, agent = {{str (print .Agent)}}, source = {{str (print .Source)}}
where monitor = {{str .Monitor}} and revision = {{.Revision}}
{{end}}

{{define "held by this run"}}where monitor = {{str .Monitor}} and run_id = {{str .RunID}}{{end}}

{{define "extend"}}revision = revision + 1, expires_at = {{dialect.AddTime dialect.Now .Length}}{{end}}

{{define "renew lease"}}update {{table "leases"}} set {{template "extend" .}} {{template "held by this run" .}}{{end}}

{{define "fence publication"}}
update {{table "leases"}} set {{template "extend" .Lease}}
{{- if not .FollowedUntil.IsZero}}, followed_until = {{ts .FollowedUntil}}{{end}}
{{- if .Replaced}}
  {{- $start := ts .Span.Start}}{{$end := ts .Span.End}},
  untested_from = least(coalesce(untested_from, {{$start}}), {{$start}}),
  published_until = greatest(coalesce(published_until, {{$end}}), {{$end}})
{{- end}}
{{template "held by this run" .Lease}}
{{end}}

{{define "fence baseline"}}
update {{table "leases"}} set {{template "extend" .Lease}}, untested_from = least(coalesce(untested_from, {{ts .EvaluateFrom}}), {{ts .EvaluateFrom}})
{{template "held by this run" .Lease}}
{{end}}

{{define "fence rewind"}}
update {{table "leases"}} set {{template "extend" .Lease}}, followed_until = {{ts .To}}, published_until = {{ts .To}}
{{template "held by this run" .Lease}}
{{end}}

{{define "fence evaluation"}}
update {{table "leases"}} set {{template "extend" .}}, untested_from = null {{template "held by this run" .}}
{{end}}

{{define "release lease"}}
update {{table "leases"}} set revision = revision + 1, run_id = null, expires_at = null
{{- if not .Interrupted}}, unfinished_runs = 0{{end}}
{{- with .Evaluated}}, untested_from = null, tested_definition = {{str .}}{{end}}
{{template "held by this run" .Lease}}
{{end}}
