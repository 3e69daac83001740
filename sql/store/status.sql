{{define "done buckets"}}
select monitor, bucket_start, bucket_end, source_rows from {{table "buckets"}}
where state = 'done' and (false
{{- range .}}
  or monitor in ({{strs .Monitors}}) and bucket_start >= {{ts .Start}} and bucket_end < {{ts .End}}
{{- end}})
{{end}}

{{define "leftovers"}}
with left_open as (
  select monitor, sum(alerts) as open_alerts
  from (
    select monitor, 1 as alerts from {{table "alerts"}} where state <> 'resolved'
    union all
    select monitor, 0 from {{table "troubles"}} where told
    union all
    select monitor, 0
    from (
      select monitor, still_open, row_number() over (partition by monitor, channel, topic order by ordinal desc) as age
      from {{table "outbox"}} where topic like 'alert:%' and channel in ({{strs .Channels}}){{with .Except}} and monitor not in ({{strs .}}){{end}}
    ) told
    where age = 1 and still_open <> ''
  ) each_one
  {{with .Except}}where monitor not in ({{strs .}}){{end}}
  group by monitor
)
select o.monitor, cast(o.open_alerts as {{type "integer"}}) as open_alerts, max(r.started_at) as last_run, m.definition
from left_open o
join (
  select monitor, started_at from {{table "runs"}}
  union all
  select monitor, since from {{table "troubles"}} where kind = 'file'
) r on r.monitor = o.monitor
left join {{table "monitors"}} m on m.monitor = o.monitor
group by o.monitor, o.open_alerts, m.definition
order by o.monitor
{{end}}
