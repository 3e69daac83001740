{{/* One monitor's messages are queued one transaction at a time, so their ordinals rise. */}}
{{define "queue messages"}}
insert into {{table "outbox"}} (message_id, ordinal, channel, monitor, topic, event, incident, still_open, payload, project,
  state, attempts, created_at, held_until, retry_at)
select message_id, latest + place, channel, monitor, topic, event, incident, still_open, payload, project,
  'pending', 0, {{dialect.Now}}, {{dialect.Now}}, {{dialect.Now}}
from ({{range $i, $m := .}}{{if $i}}
  union all{{end}}
  select {{$i}} as place, {{str .MessageID}} as message_id, {{str .Channel}} as channel, {{str .Monitor}} as monitor,
    {{str .Topic}} as topic, {{str .Event}} as event, {{str .Incident}} as incident, {{str .StillOpen}} as still_open,
    {{str .Payload}} as payload, {{str (print .Project)}} as project{{end}}
) fresh
cross join (select coalesce(max(ordinal), 0) + 1 as latest from {{table "outbox"}}) queued
{{end}}

{{define "open threads"}}
select channel, monitor, topic, incident, still_open
from (
  select channel, monitor, topic, incident, still_open,
    row_number() over (partition by channel, topic order by ordinal desc) as age
  from {{table "outbox"}} where monitor = {{str .}} and topic like 'alert:%'
) told
where age = 1 and still_open <> ''
order by channel, topic
{{end}}

{{define "last messages"}}
select channel, monitor, topic, incident, still_open, payload
from (
  select channel, monitor, topic, incident, still_open, payload,
    row_number() over (partition by channel, topic order by ordinal desc) as age
  from {{table "outbox"}} where topic in ({{strs .}})
) told
where age = 1
order by channel, topic
{{end}}

{{define "undelivered messages"}}
select message_id, channel, monitor, topic, event, incident, still_open, payload, project,
  state, attempts, last_error, created_at, held_until, retry_at, {{dialect.Now}} as read_at
from {{table "outbox"}} where state in ('pending', 'refused')
order by ordinal
{{end}}

{{/* The count of attempts tells one claim from the next. */}}
{{define "claim message"}}
update {{table "outbox"}} set attempts = attempts + 1, held_until = {{dialect.AddTime dialect.Now .Hold}}
where message_id = {{str .MessageID}} and state in ('pending', 'refused')
  and attempts = {{.Attempts}} and held_until <= {{dialect.Now}}
{{end}}

{{define "settle message"}}
update {{table "outbox"}} set state = {{str .State}}, last_error = nullif({{str .Error}}, ''),
  {{if eq .State "sent"}}sent_at = {{dialect.Now}},{{end}}
  held_until = {{dialect.AddTime dialect.Now .Hold}}, retry_at = {{dialect.AddTime dialect.Now .Retry}}
where message_id = {{str .MessageID}} and state in ('pending', 'refused')
  {{if ne .State "sent"}}and attempts = {{.Attempts}}{{end}}
{{end}}
