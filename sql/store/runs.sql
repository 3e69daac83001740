{{define "finish run"}}
update {{table "runs"}}
set finished_at = {{ts .FinishedAt.UTC}}, status = {{str .Status}}, buckets = {{.Buckets}},
  in_window = {{.InWindow}}, matched = {{.Matched}}, sampled = {{.Sampled}},
  scored = {{.Scored}}, not_applicable = {{.NotApplicable}}, errors = {{.Errors}},
  judge_calls = {{.JudgeCalls}}, cache_hits = {{.CacheHits}}, cost_usd = {{num .CostUSD}},
  message = nullif({{str (print .Message)}}, '')
where monitor = {{str .Monitor}} and started_at = {{ts .StartedAt}} and run_id = {{str .RunID}}
{{end}}

{{define "abandon runs"}}
update {{table "runs"}}
set status = 'interrupted', finished_at = {{ts .StartedAt}}, message = 'its runner died or stalled; a later run took over'
where monitor = {{str .Monitor}} and status = 'running'
{{end}}

{{define "lease states"}}
select l.monitor, l.taken_at, l.published_until, l.project, l.agent, l.source, {{template "holder"}}
from {{table "leases"}} l
{{end}}

{{/* The last run is the last since the lease was taken. The times are spelled out so that a planner uses the index. */}}
{{define "last runs"}}
select run_id, monitor, started_at, finished_at, as_of, status, buckets, in_window, matched, sampled,
  scored, not_applicable, errors, judge_calls, cache_hits, cost_usd, message
from (
  select *, row_number() over (partition by monitor order by started_at desc, run_id desc) as recency
  from {{table "runs"}}
  where status <> 'skipped' and (1 = 0
  {{- range .}}
    or monitor = {{str .Monitor}}{{with .TakenAt}} and started_at >= {{ts .UTC}}{{end}}
  {{- end}})
) r
where recency = 1
{{end}}

{{define "count active alerts"}}
select monitor, count(*) as active from {{table "alerts"}} where state <> 'resolved' group by monitor
{{end}}
