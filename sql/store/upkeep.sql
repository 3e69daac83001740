{{define "completed runs"}}
select r.monitor, r.as_of, l.project, l.agent, l.source
from (
  select monitor, max(as_of) as as_of from {{table "runs"}}
  where status in ('ok', 'budget') and as_of >= {{ts .From}} and as_of <= {{ts .To}}
  group by monitor
) r
left join {{table "leases"}} l on l.monitor = r.monitor
{{end}}
