{{/*
A week of spans with outputs of about 500 bytes, a fifth of them JSON, in 12
segments. A trace is a root, a model call, a tool call and a model call; a
conversation is three traces. One span in a thousand is stored twice.
*/}}
insert into assay.spans (trace_id, span_id, conversation_id, agent, name, kind, task, start_time, end_time, status, model, input, output, prompt_tokens, attributes)
select md5('t' || i / 4), substr(md5('s' || i), 1, 16), substr(md5('c' || i / 12), 1, 20), 'bench', 'step',
  case i % 4 when 0 then 'agent' when 2 then 'tool' else 'llm' end, 'task' || i % 2,
  started, started + interval '1 second' * case when i % 4 = 0 then 30 else 1 end, 'ok', 'model' || (i / 12) % 3,
  substr(words, cast(1 + i * 31 % 3000 as integer), 120),
  case when i % 5 = 0 then '{"answer": "' || replace(said, chr(10), ' ') || '"}' else said end,
  100 + i % 900, cast('{"region": "r' || (i / 12) % 4 || '", "user": ' || i % 5000 || '}' as {{.JSON}})
from (
  select i, words, substr(words, cast(1 + i % 3400 * 7919 % 3400 as integer), cast(400 + i * 13 % 200 as integer)) || ' ' || i as said,
    {{.Start}} + interval '1 millisecond' * (i * {{.Micros}} / 1000) as started
  from (select n - n / 1001 as i from generate_series(cast(0 as bigint), {{.Spans}} - 1) g(n)) numbers, (select {{.Words}} as words) w
) made
