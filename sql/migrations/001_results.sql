{{- $text := type "text"}}{{$integer := type "integer"}}{{$float := type "float"}}
{{- $boolean := type "boolean"}}{{$time := type "timestamp"}}{{$json := type "json"}}{{$long := dialect.StoreTraits.LongText}}
create table if not exists {{table "spans"}} (
  trace_id {{$text}} not null, span_id {{$text}} not null, parent_span_id {{$text}}, conversation_id {{$text}},
  agent {{$text}}, name {{$text}}, kind {{$text}}, workflow {{$text}}, task {{$text}},
  start_time {{$time}} not null, end_time {{$time}}, status {{$text}}, model {{$text}},
  input {{$text}} {{$long}}, output {{$text}} {{$long}}, system_prompt {{$text}}, context {{$text}} {{$long}}, expected {{$text}},
  prompt_tokens {{$integer}}, completion_tokens {{$integer}}, attributes {{$json}} {{$long}},
  latency_ms {{$float}}, total_tokens {{$integer}}
);
{{indexOn "spans" "agent" "start_time"}};
{{indexOn "spans" "trace_id"}};
{{indexOn "spans" "conversation_id"}};

create table if not exists {{table "scores"}} (
  monitor {{$text}} not null, evaluator {{$text}} not null, bucket_start {{$time}} not null, unit_id {{$text}} not null,
  version {{$text}} not null, segment {{$text}} not null, unit_time {{$time}} not null,
  trace_id {{$text}}, span_id {{$text}}, conversation_id {{$text}},
  status {{$text}} not null, value {{$float}}, score {{$float}}, passed {{$boolean}}, label {{$text}}, weight {{$float}} not null,
  reasoning {{$text}}, details {{$json}}, input {{$text}} {{$long}}, output {{$text}} {{$long}},
  model {{$text}}, prompt_tokens {{$integer}}, completion_tokens {{$integer}}, cost_usd {{$float}},
  verdict_key {{$text}}, run_id {{$text}} not null, scored_at {{$time}} not null
);
{{indexOn "scores" "monitor" "bucket_start"}};

{{define "metric columns"}}{{$integer := type "integer"}}{{$float := type "float"}}
  version {{type "text"}} not null, bucket_end {{type "timestamp"}} not null,
  population {{$integer}} not null, scored {{$integer}} not null, not_applicable {{$integer}} not null, errors {{$integer}} not null,
  mean {{$float}}, stddev {{$float}}, min_value {{$float}}, max_value {{$float}}, p50 {{$float}}, p95 {{$float}},
  mean_score {{$float}}, pass_rate {{$float}}, ci_low {{$float}}, ci_high {{$float}}, effective_n {{$float}} not null,
  weight {{$float}} not null, value_sum {{$float}} not null, passed_sum {{$float}} not null, cost_usd {{$float}} not null
{{end}}
create table if not exists {{table "metrics"}} (
  monitor {{$text}} not null, evaluator {{$text}} not null, bucket_start {{$time}} not null,
  day {{$text}} not null, {{template "metric columns"}}
);
{{indexOn "metrics" "monitor" "bucket_start"}};

create table if not exists {{table "segment_metrics"}} (
  monitor {{$text}} not null, evaluator {{$text}} not null, bucket_start {{$time}} not null,
  segment {{$text}} not null, segment_values {{$json}}, {{template "metric columns"}}
);
{{indexOn "segment_metrics" "monitor" "bucket_start"}};

create table if not exists {{table "runs"}} (
  run_id {{$text}} not null, monitor {{$text}} not null, started_at {{$time}} not null, finished_at {{$time}},
  as_of {{$time}} not null, status {{$text}} not null, buckets {{$integer}} not null,
  in_window {{$integer}} not null, matched {{$integer}} not null, sampled {{$integer}} not null,
  scored {{$integer}} not null, not_applicable {{$integer}} not null, errors {{$integer}} not null,
  judge_calls {{$integer}} not null, cache_hits {{$integer}} not null, cost_usd {{$float}} not null, message {{$text}}
);
{{indexOn "runs" "monitor" "started_at"}};

create table if not exists {{table "monitors"}} (
  monitor {{$text}} not null, description {{$text}}, agent {{$text}}, scope {{$text}}, priority {{$text}},
  tags {{$json}}, definition {{$text}}, updated_at {{$time}} not null
);

-- Which buckets are finished, and what their data looked like then.
create table if not exists {{table "buckets"}} (
  monitor {{$text}} not null, bucket_start {{$time}} not null, bucket_end {{$time}} not null,
  state {{$text}} not null, source_rows {{$integer}} not null, checksum {{$text}}, basis {{$text}}
);
{{indexOn "buckets" "monitor" "bucket_start"}};

-- A row a monitor: who is running it, and how far it has got.
create table if not exists {{table "leases"}} (
  monitor {{$text}} not null, revision {{$integer}} not null,
  run_id {{$text}}, machine {{$text}}, process_id {{$integer}}, taken_at {{$time}}, expires_at {{$time}},
  followed_until {{$time}}, published_until {{$time}}, untested_from {{$time}}, tested_definition {{$text}}
);
