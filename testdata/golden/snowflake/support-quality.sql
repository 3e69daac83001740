-- Which buckets have changed?
with -- A conversation falls in the bucket of its last turn, so later turns are looked for too.
recent_turns as (
  select max(collate(s.conversation_id, '')) as conversation_id, min(s.start_time) as turn_time
  from (
    select
      trace_id,
      conversation_id,
      start_time
    from assay.spans
    where agent = 'support'
      and start_time >= cast('2026-03-08 05:00:00' as timestamp_ntz) and start_time < cast('2026-03-16 17:00:00' as timestamp_ntz)
  ) s
  group by s.trace_id
),
last_turns as (
  select conversation_id as unit_id, turn_time as unit_time
  from (
    select conversation_id, turn_time,
      lead(turn_time) over (partition by conversation_id order by turn_time) as next_turn_time
    from recent_turns
    where conversation_id is not null
  ) t
  where turn_time >= cast('2026-03-08 11:00:00' as timestamp_ntz) and turn_time < cast('2026-03-09 11:00:00' as timestamp_ntz)
    and (next_turn_time is null or next_turn_time > dateadd(second, 604800, turn_time))
),
-- A conversation's id on any span of a trace covers the trace.
conversation_traces as (
  select c.unit_id, c.unit_time, s.trace_id, dateadd(second, -21600, min(s.start_time)) as not_before
  from (
    select
      trace_id,
      conversation_id,
      start_time
    from assay.spans
    where agent = 'support'
      and start_time >= cast('2026-03-01 11:00:00' as timestamp_ntz) and start_time < cast('2026-03-09 17:00:00' as timestamp_ntz)
  ) s
  join last_turns c on c.unit_id = s.conversation_id
  where s.start_time >= dateadd(second, -604800, c.unit_time)
    and s.start_time < dateadd(second, 21600, c.unit_time)
  group by c.unit_id, c.unit_time, s.trace_id
),
span_copies as (
  select collate(c.unit_id, '') as unit_id, c.unit_time, s.*
  from (
    select
      trace_id,
      span_id,
      start_time,
      end_time,
      kind,
      parent_span_id,
      cast(get(attributes, 'region') as varchar) as attr_region,
      conversation_id,
      name,
      status,
      model,
      input,
      output,
      system_prompt,
      attributes
    from assay.spans
    where agent = 'support'
      and start_time >= cast('2026-03-01 05:00:00' as timestamp_ntz) and start_time < cast('2026-03-09 17:00:00' as timestamp_ntz)
  ) s
  join conversation_traces c on c.trace_id = s.trace_id
  where s.start_time >= c.not_before and s.start_time < dateadd(second, 21600, c.unit_time)
)
select bucket_start, count(*) as source_rows, cast(null as varchar) as checksum, cast(null as timestamp_ntz) as earliest
from (
  select dateadd(second, -mod(datediff(second, cast('2026-03-08 11:00:00' as timestamp_ntz), start_time), 3600), date_trunc(second, start_time)) as bucket_start
  from (
    select
      start_time
    from assay.spans
    where agent = 'support'
      and start_time >= cast('2026-03-08 11:00:00' as timestamp_ntz) and start_time < cast('2026-03-09 11:00:00' as timestamp_ntz)
  ) s
) b
group by bucket_start
union all
select bucket_start, 0, cast(sum(span_hash) as varchar), min(start_time)
from (
  select dateadd(second, -mod(datediff(second, cast('2026-03-08 11:00:00' as timestamp_ntz), unit_time), 3600), date_trunc(second, unit_time)) as bucket_start, start_time, hash(trace_id, span_id, start_time, end_time, kind, parent_span_id, attr_region, conversation_id, name, status, model, input, output, system_prompt, attributes) as span_hash
  from span_copies
) b
group by bucket_start;

-- A row a unit, with its bucket, segment and checks.
with assay_units as (
with -- A conversation falls in the bucket of its last turn, so later turns are looked for too.
recent_turns as (
  select max(collate(s.conversation_id, '')) as conversation_id, min(s.start_time) as turn_time
  from (
    select
      trace_id,
      conversation_id,
      start_time
    from assay.spans
    where agent = 'support'
      and start_time >= cast('2026-03-08 05:00:00' as timestamp_ntz) and start_time < cast('2026-03-16 17:00:00' as timestamp_ntz)
  ) s
  group by s.trace_id
),
last_turns as (
  select conversation_id as unit_id, turn_time as unit_time
  from (
    select conversation_id, turn_time,
      lead(turn_time) over (partition by conversation_id order by turn_time) as next_turn_time
    from recent_turns
    where conversation_id is not null
  ) t
  where turn_time >= cast('2026-03-08 11:00:00' as timestamp_ntz) and turn_time < cast('2026-03-09 11:00:00' as timestamp_ntz)
    and (next_turn_time is null or next_turn_time > dateadd(second, 604800, turn_time))
),
-- A conversation's id on any span of a trace covers the trace.
conversation_traces as (
  select c.unit_id, c.unit_time, s.trace_id, dateadd(second, -21600, min(s.start_time)) as not_before
  from (
    select
      trace_id,
      conversation_id,
      start_time
    from assay.spans
    where agent = 'support'
      and start_time >= cast('2026-03-01 11:00:00' as timestamp_ntz) and start_time < cast('2026-03-09 17:00:00' as timestamp_ntz)
  ) s
  join last_turns c on c.unit_id = s.conversation_id
  where s.start_time >= dateadd(second, -604800, c.unit_time)
    and s.start_time < dateadd(second, 21600, c.unit_time)
  group by c.unit_id, c.unit_time, s.trace_id
),
span_copies as (
  select collate(c.unit_id, '') as unit_id, c.unit_time, s.*
  from (
    select
      trace_id,
      span_id,
      start_time,
      end_time,
      cast(get(attributes, 'region') as varchar) as attr_region
    from assay.spans
    where agent = 'support'
      and start_time >= cast('2026-03-01 05:00:00' as timestamp_ntz) and start_time < cast('2026-03-09 17:00:00' as timestamp_ntz)
  ) s
  join conversation_traces c on c.trace_id = s.trace_id
  where s.start_time >= c.not_before and s.start_time < dateadd(second, 21600, c.unit_time)
),
-- Of two copies of a span, the one that ends later counts.
unit_spans as (
  select *
  from (
    select *, row_number() over (
      partition by unit_id, unit_time, collate(trace_id, ''), collate(span_id, '')
      order by end_time desc nulls last
    ) as copy_number
    from span_copies s
  ) c
  where copy_number = 1
),
unit_fields as (
  select s.unit_id, s.unit_time,
    max_by(s.trace_id, case when s.trace_id is not null then cast(50000000000000000000 + date_part(epoch_microsecond, s.start_time) as varchar) || collate(s.span_id, '') || chr(1) end) as trace_id,
    max_by(s.attr_region, case when s.attr_region is not null then cast(50000000000000000000 + date_part(epoch_microsecond, s.start_time) as varchar) || collate(s.span_id, '') || chr(1) end) as attr_region,
    count(distinct s.trace_id) as turns
  from unit_spans s
  group by s.unit_id, s.unit_time
),
evaluated_units as (
  select unit_id, unit_time, trace_id, matched,
    dateadd(second, -mod(datediff(second, cast('2026-03-08 11:00:00' as timestamp_ntz), unit_time), 3600), date_trunc(second, unit_time)) as bucket_start,
    case when matched then left(attr_region, 200) end as segment_0,
    case when matched then cast(turns as double) end as check_0
  from (
    select *, true as matched
    from unit_fields
  ) u
)
select bucket_start, unit_id, unit_time, trace_id, matched,
  case when matched then 'attributes.region=' || coalesce(segment_0, '(none)') end as segment, segment_0,
  case when abs(check_0) < 1e30 then check_0 end as check_0
from evaluated_units
),
-- The statistics of each bucket and segment.
assay_statistics as (
with segment_sizes as (
  select bucket_start, segment, count(*) as population,
    sum(count(*)) over (partition by bucket_start) as bucket_population,
    row_number() over (
      partition by bucket_start order by count(*) desc, collate(segment, '')
    ) as size_rank
  from assay_units
  where matched
  group by bucket_start, segment
),
segmented_units as (
  select u.*, case when z.size_rank > 1000 then '(other)' else u.segment end as shown_segment
  from assay_units u
  left join segment_sizes z on z.bucket_start = u.bucket_start and z.segment = u.segment and z.size_rank > 1000
)
select bucket_start, shown_segment,
  count(*) as in_window,
  count(case when matched then 1 end) as population,
  min(segment_0) as segment_0,
  -- few-turns
  count(check_0) as check_0_scored,
  count(case when (check_0 <= 12) then 1 end) as check_0_passed,
  sum(check_0) as check_0_sum,
  stddev_samp(check_0) as check_0_stddev,
  min(check_0) as check_0_min,
  max(check_0) as check_0_max,
  percentile_cont(0.5) within group (order by check_0) as check_0_p50,
  percentile_cont(0.95) within group (order by check_0) as check_0_p95
from segmented_units
group by grouping sets ((bucket_start), (bucket_start, shown_segment))
having grouping(shown_segment) = 1 or shown_segment is not null
),
-- The sample, and some failures of each check, with their text.
assay_picks as (
with segment_sizes as (
  select bucket_start, segment, count(*) as population,
    sum(count(*)) over (partition by bucket_start) as bucket_population,
    row_number() over (
      partition by bucket_start order by count(*) desc, collate(segment, '')
    ) as size_rank,
    min(case when not (check_0 <= 12) then unit_id end) as check_0_failure
  from assay_units
  where matched
  group by bucket_start, segment
),
-- The largest segments are strata of their own; the rest pool into the last one.
segment_strata as (
  select *, cast(least(size_rank, greatest(1, floor(quota / 10.0))) as bigint) as stratum
  from (select *, least(bucket_population, 50) as quota from segment_sizes) q
),
-- Half of a stratum's share is even, and half is by population.
stratum_shares as (
  select *, bucket_population + strata * stratum_population as share,
    -- Only the lowest hashes are sorted: twice the quota and 64 more, which falls short less than once in 10^13.
    case
      when stratum_population >= 256 * (2 * quota + 64) then '01'
      when stratum_population >= 16 * (2 * quota + 64) then '1'
      when stratum_population >= 4 * (2 * quota + 64) then '4'
      when stratum_population >= 2 * (2 * quota + 64) then '8'
      else 'g'
    end as cutoff
  from (
    select *,
      sum(population) over (partition by bucket_start, stratum) as stratum_population,
      max(stratum) over (partition by bucket_start) as strata
    from segment_strata
  ) t
),
candidates as (
  select u.bucket_start, u.unit_id, u.unit_time, u.trace_id, u.check_0, z.stratum, z.stratum_population, z.quota, z.share,
    case when z.size_rank > 1000 then '(other)' else u.segment end as segment,
    collate(md5(u.unit_id), '') < z.cutoff as in_reach,
    case when u.unit_id = z.check_0_failure and z.size_rank <= 50 then true else false end as check_0_example
  from assay_units u
  join stratum_shares z on z.bucket_start = u.bucket_start and z.segment = u.segment
  where u.matched
),
shuffled_units as (
  select *, row_number() over (partition by bucket_start, stratum order by collate(md5(unit_id), ''), unit_time) as place
  from candidates
  where in_reach or check_0_example
),
-- Strata take turns by their shares, so what a small one cannot use goes to the others.
drawn_units as (
  select *, row_number() over (
    partition by bucket_start
    order by cast(2 * place - 1 as double) / cast(share as double), stratum
  ) as draw
  from shuffled_units
  where place <= quota or check_0_example
),
picked_units as (
  select * from drawn_units
  where draw <= quota or check_0_example
),
-- A conversation's id on any span of a trace covers the trace.
conversation_traces as (
  select c.unit_id, c.unit_time, s.trace_id, dateadd(second, -21600, min(s.start_time)) as not_before
  from (
    select
      trace_id,
      conversation_id,
      start_time
    from assay.spans
    where agent = 'support'
      and start_time >= cast('2026-03-01 11:00:00' as timestamp_ntz) and start_time < cast('2026-03-09 17:00:00' as timestamp_ntz)
  ) s
  join picked_units c on c.unit_id = s.conversation_id
  where s.start_time >= dateadd(second, -604800, c.unit_time)
    and s.start_time < dateadd(second, 21600, c.unit_time)
  group by c.unit_id, c.unit_time, s.trace_id
),
span_copies as (
  select collate(c.unit_id, '') as unit_id, c.unit_time, s.*
  from (
    select
      trace_id,
      span_id,
      start_time,
      end_time,
      kind,
      parent_span_id,
      conversation_id,
      input,
      output,
      name,
      status,
      model,
      system_prompt,
      attributes
    from assay.spans
    where agent = 'support'
      and start_time >= cast('2026-03-01 05:00:00' as timestamp_ntz) and start_time < cast('2026-03-09 17:00:00' as timestamp_ntz)
      and trace_id in (select trace_id from conversation_traces)
  ) s
  join conversation_traces c on c.trace_id = s.trace_id
  where s.start_time >= c.not_before and s.start_time < dateadd(second, 21600, c.unit_time)
),
-- Of two copies of a span, the one that ends later counts.
unit_spans as (
  select *
  from (
    select *, row_number() over (
      partition by unit_id, unit_time, collate(trace_id, ''), collate(span_id, '')
      order by end_time desc nulls last, length(output) desc nulls last
    ) as copy_number
    from span_copies s
  ) c
  where copy_number = 1
),
unit_fields as (
  select s.unit_id, s.unit_time,
    max_by(s.trace_id, case when s.trace_id is not null then cast(50000000000000000000 + date_part(epoch_microsecond, s.start_time) as varchar) || collate(s.span_id, '') || chr(1) end) as trace_id,
    max_by(s.conversation_id, case when s.conversation_id is not null then cast(50000000000000000000 + date_part(epoch_microsecond, s.start_time) as varchar) || collate(s.span_id, '') || chr(1) end) as conversation_id,
    coalesce(
      min_by(case when s.input <> '' and coalesce(s.kind, '') not in ('tool', 'retriever') then s.input end, case when case when s.input <> '' and coalesce(s.kind, '') not in ('tool', 'retriever') then s.input end is not null then cast(50000000000000000000 + date_part(epoch_microsecond, s.start_time) as varchar) || cast(50000000000000000000 - date_part(epoch_microsecond, coalesce(s.end_time, s.start_time)) as varchar) || collate(s.span_id, '') || chr(1) end),
      max(case when s.kind = 'llm' and s.input = '' then '' end)) as input,
    coalesce(
      max_by(case when s.output <> '' and coalesce(s.kind, '') not in ('tool', 'retriever') then s.output end, case when case when s.output <> '' and coalesce(s.kind, '') not in ('tool', 'retriever') then s.output end is not null then cast(50000000000000000000 + date_part(epoch_microsecond, coalesce(s.end_time, s.start_time)) as varchar) || cast(50000000000000000000 - date_part(epoch_microsecond, s.start_time) as varchar) || cast(50000000000000000000 - cast(case when s.kind = 'llm' then 1 else 0 end + case when s.parent_span_id <> '' then 2 else 0 end as bigint) as varchar) || collate(s.span_id, '') || chr(1) end),
      max(case when s.kind = 'llm' and s.output = '' then '' end)) as output
  from unit_spans s
  group by s.unit_id, s.unit_time
),
unit_texts as (
  select unit_id, unit_time, 0 as part,
    trace_id,
    conversation_id,
    input,
    output,
    null as span_id,
    null as parent_span_id,
    null as name,
    null as kind,
    null as start_time,
    null as end_time,
    null as status,
    null as model,
    null as system_prompt,
    null as attributes
  from unit_fields
  union all
  select unit_id, unit_time, 1, trace_id, conversation_id, input, output, span_id, parent_span_id, name, kind, start_time, end_time, status, model, system_prompt, cast(attributes as varchar)
  from unit_spans
)
select p.bucket_start, p.unit_id, p.unit_time, p.segment,
  p.stratum,
  cast(p.stratum_population as bigint) as stratum_population,
  case when p.draw <= p.quota then p.draw else 0 end as draw, t.part,
  p.check_0, (check_0 <= 12) as check_0_passed, p.check_0_example,
  t.trace_id, t.conversation_id, t.input, t.output, t.span_id, t.parent_span_id, t.name, t.kind, t.start_time, t.end_time, t.status, t.model, t.system_prompt, t.attributes
from picked_units p
join unit_texts t on t.unit_id = p.unit_id and t.unit_time = p.unit_time
)
select * from (
  select 1 as is_pick, p.*, null as statistic_0, null as statistic_1, null as statistic_2, null as statistic_3, null as statistic_4, null as statistic_5, null as statistic_6, null as statistic_7, null as statistic_8, null as statistic_9, null as statistic_10, null as statistic_11, null as statistic_12 from assay_picks p
  union all
  select 0, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, s.* from assay_statistics s
) scanned
order by is_pick, bucket_start desc, draw, part, start_time, end_time desc nulls last, collate(span_id, '');
