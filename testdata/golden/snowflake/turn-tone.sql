-- Which buckets have changed?
with -- A group falls in the bucket of its first span, so earlier spans are looked for too.
group_ids as (
  select s.trace_id as unit_id, s.trace_id, min(s.start_time) as unit_time, max(s.start_time) as last_start
  from (
    select
      trace_id,
      start_time
    from assay.spans
    where agent = 'support'
      and start_time >= cast('2026-03-08 06:00:00' as timestamp_ntz) and start_time < cast('2026-03-09 12:00:00' as timestamp_ntz)
  ) s
  group by s.trace_id
),
first_spans as (
  select unit_id, trace_id, unit_time from group_ids
  where unit_time >= cast('2026-03-08 12:00:00' as timestamp_ntz) and unit_time < cast('2026-03-09 12:00:00' as timestamp_ntz)
  union all
  -- An id starts another group after a silence of max_duration. Few ids last that long, and only their spans are sorted.
  select unit_id, trace_id, start_time
  from (
    select g.unit_id, g.trace_id, s.start_time,
      lag(s.start_time) over (partition by g.trace_id, g.unit_id order by s.start_time) as previous_start
    from (
      select
      trace_id,
      start_time
    from assay.spans
    where agent = 'support'
      and start_time >= cast('2026-03-08 06:00:00' as timestamp_ntz) and start_time < cast('2026-03-09 12:00:00' as timestamp_ntz)
    ) s
    join group_ids g on g.trace_id = s.trace_id
    where g.last_start >= dateadd(second, 21600, g.unit_time)
  ) r
  where start_time >= cast('2026-03-08 12:00:00' as timestamp_ntz) and start_time < cast('2026-03-09 12:00:00' as timestamp_ntz) and start_time >= dateadd(second, 21600, previous_start)
),
span_copies as (
  select collate(g.unit_id, '') as unit_id, g.unit_time, s.*
  from (
    select
      trace_id,
      span_id,
      start_time,
      end_time,
      kind,
      parent_span_id,
      input,
      output
    from assay.spans
    where agent = 'support'
      and start_time >= cast('2026-03-08 12:00:00' as timestamp_ntz) and start_time < cast('2026-03-09 18:00:00' as timestamp_ntz)
  ) s
  join first_spans g
    on g.trace_id = s.trace_id
  where s.start_time >= g.unit_time and s.start_time < dateadd(second, 21600, g.unit_time)
)
select bucket_start, count(*) as source_rows, cast(null as varchar) as checksum, cast(null as timestamp_ntz) as earliest
from (
  select dateadd(second, -mod(datediff(second, cast('2026-03-08 12:00:00' as timestamp_ntz), start_time), 3600), date_trunc(second, start_time)) as bucket_start
  from (
    select
      start_time
    from assay.spans
    where agent = 'support'
      and start_time >= cast('2026-03-08 12:00:00' as timestamp_ntz) and start_time < cast('2026-03-09 12:00:00' as timestamp_ntz)
  ) s
) b
group by bucket_start
union all
select bucket_start, 0, cast(sum(span_hash) as varchar), min(start_time)
from (
  select dateadd(second, -mod(datediff(second, cast('2026-03-08 12:00:00' as timestamp_ntz), unit_time), 3600), date_trunc(second, unit_time)) as bucket_start, start_time, hash(trace_id, span_id, start_time, end_time, kind, parent_span_id, input, output) as span_hash
  from span_copies
) b
group by bucket_start;

-- A row a unit, with its bucket, segment and checks.
with assay_units as (
with -- A group falls in the bucket of its first span, so earlier spans are looked for too.
group_ids as (
  select s.trace_id as unit_id, s.trace_id, min(s.start_time) as unit_time, max(s.start_time) as last_start
  from (
    select
      trace_id,
      start_time
    from assay.spans
    where agent = 'support'
      and start_time >= cast('2026-03-08 06:00:00' as timestamp_ntz) and start_time < cast('2026-03-09 12:00:00' as timestamp_ntz)
  ) s
  group by s.trace_id
),
first_spans as (
  select unit_id, trace_id, unit_time from group_ids
  where unit_time >= cast('2026-03-08 12:00:00' as timestamp_ntz) and unit_time < cast('2026-03-09 12:00:00' as timestamp_ntz)
  union all
  -- An id starts another group after a silence of max_duration. Few ids last that long, and only their spans are sorted.
  select unit_id, trace_id, start_time
  from (
    select g.unit_id, g.trace_id, s.start_time,
      lag(s.start_time) over (partition by g.trace_id, g.unit_id order by s.start_time) as previous_start
    from (
      select
      trace_id,
      start_time
    from assay.spans
    where agent = 'support'
      and start_time >= cast('2026-03-08 06:00:00' as timestamp_ntz) and start_time < cast('2026-03-09 12:00:00' as timestamp_ntz)
    ) s
    join group_ids g on g.trace_id = s.trace_id
    where g.last_start >= dateadd(second, 21600, g.unit_time)
  ) r
  where start_time >= cast('2026-03-08 12:00:00' as timestamp_ntz) and start_time < cast('2026-03-09 12:00:00' as timestamp_ntz) and start_time >= dateadd(second, 21600, previous_start)
),
span_copies as (
  select collate(g.unit_id, '') as unit_id, g.unit_time, s.*
  from (
    select
      trace_id,
      span_id,
      start_time,
      end_time,
      kind
    from assay.spans
    where agent = 'support'
      and start_time >= cast('2026-03-08 12:00:00' as timestamp_ntz) and start_time < cast('2026-03-09 18:00:00' as timestamp_ntz)
  ) s
  join first_spans g
    on g.trace_id = s.trace_id
  where s.start_time >= g.unit_time and s.start_time < dateadd(second, 21600, g.unit_time)
),
-- Of two copies of a span, the one that ends later counts.
unit_spans as (
  select *, kind = 'tool' as span_matches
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
    min(s.trace_id) as trace_id,
    count(case when s.span_matches then 1 end) > 0 as spans_match
  from unit_spans s
  group by s.unit_id, s.unit_time
),
evaluated_units as (
  select unit_id, unit_time, trace_id, matched,
    dateadd(second, -mod(datediff(second, cast('2026-03-08 12:00:00' as timestamp_ntz), unit_time), 3600), date_trunc(second, unit_time)) as bucket_start
  from (
    select *, case when spans_match then true else false end as matched
    from unit_fields
  ) u
)
select bucket_start, unit_id, unit_time, trace_id, matched
from evaluated_units
),
-- The statistics of each bucket and segment.
assay_statistics as (
select bucket_start,
  count(*) as in_window,
  count(case when matched then 1 end) as population
from assay_units
group by bucket_start
),
-- The sample, and some failures of each check, with their text.
assay_picks as (
with segment_sizes as (
  select bucket_start, count(*) as population,
    sum(count(*)) over (partition by bucket_start) as bucket_population,
    row_number() over (
      partition by bucket_start order by count(*) desc
    ) as size_rank
  from assay_units
  where matched
  group by bucket_start
),
-- The largest segments are strata of their own; the rest pool into the last one.
segment_strata as (
  select *, cast(least(size_rank, greatest(1, floor(quota / 10.0))) as bigint) as stratum
  from (select *, least(bucket_population, 40, ceil(cast(bucket_population as double) * 100000 / 1000000)) as quota from segment_sizes) q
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
  select u.bucket_start, u.unit_id, u.unit_time, u.trace_id, z.stratum, z.stratum_population, z.quota, z.share,
    '*' as segment,
    collate(md5(u.unit_id), '') < z.cutoff as in_reach
  from assay_units u
  join stratum_shares z on z.bucket_start = u.bucket_start
  where u.matched
),
shuffled_units as (
  select *, row_number() over (partition by bucket_start, stratum order by collate(md5(unit_id), ''), unit_time) as place
  from candidates
  where in_reach
),
-- Strata take turns by their shares, so what a small one cannot use goes to the others.
drawn_units as (
  select *, row_number() over (
    partition by bucket_start
    order by cast(2 * place - 1 as double) / cast(share as double), stratum
  ) as draw
  from shuffled_units
  where place <= quota
),
picked_units as (
  select * from drawn_units
  where draw <= quota
),
span_copies as (
  select collate(g.unit_id, '') as unit_id, g.unit_time, s.*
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
      output
    from assay.spans
    where agent = 'support'
      and start_time >= cast('2026-03-08 12:00:00' as timestamp_ntz) and start_time < cast('2026-03-09 18:00:00' as timestamp_ntz)
      and trace_id in (select trace_id from picked_units)
  ) s
  join picked_units g
    on g.trace_id = s.trace_id
  where s.start_time >= g.unit_time and s.start_time < dateadd(second, 21600, g.unit_time)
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
    min(s.trace_id) as trace_id,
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
    output
  from unit_fields
)
select p.bucket_start, p.unit_id, p.unit_time, p.segment,
  p.stratum,
  cast(p.stratum_population as bigint) as stratum_population,
  case when p.draw <= p.quota then p.draw else 0 end as draw, t.part,
  t.trace_id, t.conversation_id, t.input, t.output
from picked_units p
join unit_texts t on t.unit_id = p.unit_id and t.unit_time = p.unit_time
)
select * from (
  select 1 as is_pick, p.*, null as statistic_0, null as statistic_1, null as statistic_2 from assay_picks p
  union all
  select 0, null, null, null, null, null, null, null, null, null, null, null, null, s.* from assay_statistics s
) scanned
order by is_pick, bucket_start desc, draw;
