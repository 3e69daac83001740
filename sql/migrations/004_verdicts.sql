{{- $text := type "text"}}{{$integer := type "integer"}}{{$float := type "float"}}
{{- $boolean := type "boolean"}}{{$time := type "timestamp"}}
-- Every call to a model: the cache, the record of what the judge saw, and the bill.
create table if not exists {{table "verdicts"}} (
  verdict_key {{$text}} not null, case_key {{$text}} not null, status {{$text}} not null, reusable {{$boolean}} not null,
  monitor {{$text}}, evaluator {{$text}}, unit_id {{$text}}, run_id {{$text}}, model {{$text}} not null,
  instructions {{$text}}, prompt {{$text}} {{dialect.StoreTraits.LongText}}, shortened {{$boolean}} not null, reply {{$text}}, chances {{$text}}, message {{$text}},
  estimated_tokens {{$integer}} not null, prompt_tokens {{$integer}} not null, cached_tokens {{$integer}} not null,
  completion_tokens {{$integer}} not null, cost_usd {{$float}}, reserved {{$boolean}} not null,
  latency_ms {{$float}} not null, batch_tag {{$text}}, created_at {{$time}} not null
);
{{indexOn "verdicts" "case_key"}};
{{indexOn "verdicts" "verdict_key"}};
{{indexOn "verdicts" "created_at"}};

-- Money set aside under usd_per_day before it is spent, and given back if it was not.
create table if not exists {{table "reservations"}} (
  day {{$time}} not null, monitor {{$text}}, run_id {{$text}}, usd {{$float}} not null
);

create table if not exists {{table "batches"}} (
  batch_tag {{$text}} not null, batch_id {{$text}}, state {{$text}} not null, monitor {{$text}}, model {{$text}} not null,
  requests {{$integer}} not null, reserved_usd {{$float}} not null, created_at {{$time}} not null
);
