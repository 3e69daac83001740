{{- $text := type "text"}}{{$integer := type "integer"}}{{$time := type "timestamp"}}
-- What keeps each monitor from doing its job, as its last run with work to do found.
create table if not exists {{table "troubles"}} (
  monitor {{$text}} not null, kind {{$text}} not null, evaluator {{$text}} not null, cause {{$text}} not null,
  since {{$time}} not null, reason {{$text}} not null, next_step {{$text}} not null, told {{type "boolean"}} not null,
  seen_at {{$time}} not null, usual {{type "float"}} not null
);

-- A thin sample of the past, from which an anomaly condition learns before its version has a history.
create table if not exists {{table "baselines"}} (
  monitor {{$text}} not null, evaluator {{$text}} not null, bucket_start {{$time}} not null,
  segment {{$text}} not null, segment_values {{type "json"}}, {{template "metric columns"}}
);
{{indexOn "baselines" "monitor" "bucket_start"}};

-- The project that last ran the monitor, and what it read.
alter table {{table "leases"}} add column if not exists project {{$text}};
alter table {{table "leases"}} add column if not exists agent {{$text}};
alter table {{table "leases"}} add column if not exists source {{$text}};
-- How many runs in a row have begun and not come to an end of their own.
alter table {{table "leases"}} add column if not exists unfinished_runs {{$integer}};

-- The source and versions that the bucket was published from, and the time that its run went by.
alter table {{table "buckets"}} add column if not exists source {{$text}};
alter table {{table "buckets"}} add column if not exists versions {{$text}};
alter table {{table "buckets"}} add column if not exists published_at {{$time}};
-- While a bucket waits for the judges: since when, and how many of its units have verdicts.
alter table {{table "buckets"}} add column if not exists waiting_since {{$time}};
alter table {{table "buckets"}} add column if not exists judged {{$integer}};

alter table {{table "outbox"}} add column if not exists project {{$text}};

-- Versions depend on the project's files, so each monitor's next run finishes this migration.
update {{table "leases"}} set tested_definition = 'format 8' where project is null;

-- A failure that channels hold open becomes a trouble, whose cause is its monitor alone.
insert into {{table "troubles"}} (monitor, kind, evaluator, cause, since, reason, next_step, told, seen_at, usual)
select monitor, replace(topic, 'failure:', ''), '', monitor, min(created_at),
  'It was failing when Assay was upgraded.', 'Its next run says more.', true, min(created_at), 0.2
from (
  select monitor, topic, still_open, created_at,
    row_number() over (partition by monitor, channel, topic order by ordinal desc) as age
  from {{table "outbox"}}
  where topic in ('failure:run', 'failure:judge', 'failure:silence')
) latest
where age = 1 and still_open <> '' and monitor not in (select monitor from {{table "troubles"}})
group by monitor, topic;
update {{table "outbox"}} set topic = topic || ':' || monitor where topic in ('failure:run', 'failure:judge', 'failure:silence');

{{dialect.CommentColumns "table" (table "alerts")
  "resolution" "recovered, revised (by late rows), manual, superseded (by a further drop) or retired (its monitor, condition or segment is gone)."}}
