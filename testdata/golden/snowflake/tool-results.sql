-- Which buckets have changed?
with span_copies as (
  select collate(s.trace_id || '/' || s.span_id, '') as unit_id, s.start_time as unit_time, s.*
  from (
    select
      trace_id,
      span_id,
      start_time,
      end_time,
      kind,
      name,
      status,
      output,
      input
    from assay.spans
    where agent = 'support'
      and start_time >= cast('2026-02-13 05:00:00' as timestamp_ntz) and start_time < cast('2026-03-09 04:00:00' as timestamp_ntz)
  ) s
)
select bucket_start, count(*) as source_rows, cast(null as varchar) as checksum, cast(null as timestamp_ntz) as earliest
from (
  select case when start_time < cast('2026-03-08 05:00:00' as timestamp_ntz) then dateadd(second, -mod(datediff(second, cast('2026-02-13 05:00:00' as timestamp_ntz), start_time), 86400), date_trunc(second, start_time))
      else dateadd(second, -mod(datediff(second, cast('2026-03-08 05:00:00' as timestamp_ntz), start_time), 82800), date_trunc(second, start_time)) end as bucket_start
  from (
    select
      start_time
    from assay.spans
    where agent = 'support'
      and start_time >= cast('2026-02-13 05:00:00' as timestamp_ntz) and start_time < cast('2026-03-09 04:00:00' as timestamp_ntz)
  ) s
) b
group by bucket_start
union all
select bucket_start, 0, cast(sum(span_hash) as varchar), min(start_time)
from (
  select case when unit_time < cast('2026-03-08 05:00:00' as timestamp_ntz) then dateadd(second, -mod(datediff(second, cast('2026-02-13 05:00:00' as timestamp_ntz), unit_time), 86400), date_trunc(second, unit_time))
      else dateadd(second, -mod(datediff(second, cast('2026-03-08 05:00:00' as timestamp_ntz), unit_time), 82800), date_trunc(second, unit_time)) end as bucket_start, start_time, hash(trace_id, span_id, start_time, end_time, kind, name, status, output, input) as span_hash
  from span_copies
) b
group by bucket_start;

-- A row a unit, with its bucket, segment and checks.
with assay_units as (
with span_copies as (
  select collate(s.trace_id || '/' || s.span_id, '') as unit_id, s.start_time as unit_time, s.*
  from (
    select
      trace_id,
      span_id,
      start_time,
      end_time,
      kind,
      name,
      status,
      output,
      input
    from assay.spans
    where agent = 'support'
      and start_time >= cast('2026-02-13 05:00:00' as timestamp_ntz) and start_time < cast('2026-03-09 04:00:00' as timestamp_ntz)
  ) s
),
evaluated_units as (
  select unit_id, unit_time, trace_id, matched,
    case when unit_time < cast('2026-03-08 05:00:00' as timestamp_ntz) then dateadd(second, -mod(datediff(second, cast('2026-02-13 05:00:00' as timestamp_ntz), unit_time), 86400), date_trunc(second, unit_time))
      else dateadd(second, -mod(datediff(second, cast('2026-03-08 05:00:00' as timestamp_ntz), unit_time), 82800), date_trunc(second, unit_time)) end as bucket_start,
    end_time, length(output) as output_length,
    case when matched then left(name, 200) end as segment_0,
    case when matched then cast((status <> 'error') as integer) end as check_0,
    case when matched then cast(case when try_parse_json(output, 'd') is not null then regexp_like(regexp_replace(collate(output, ''), '"([^"\\\\\x01-\x1f]|\\\\["\\\\/bfnrt]|\\\\u[0-9a-fA-F]{4})*"', '""') || ',', '([ \t\n\r]*(""[ \t\n\r]*:[ \t\n\r]*)?(\\[[ \t\n\r]*|\\{[ \t\n\r]*""[ \t\n\r]*:[ \t\n\r]*)*(""|-?(0|[1-9][0-9]*)([.][0-9]+)?([eE][+-]?[0-9]+)?|true|false|null|\\[[ \t\n\r]*\\]|\\{[ \t\n\r]*\\})([ \t\n\r]*(\\]|\\}))*[ \t\n\r]*,)+') when output is not null then false end as integer) end as check_1,
    case when matched then cast(case when case when try_parse_json(input, 'd') is not null then regexp_like(regexp_replace(collate(input, ''), '"([^"\\\\\x01-\x1f]|\\\\["\\\\/bfnrt]|\\\\u[0-9a-fA-F]{4})*"', '""') || ',', '([ \t\n\r]*(""[ \t\n\r]*:[ \t\n\r]*)?(\\[[ \t\n\r]*|\\{[ \t\n\r]*""[ \t\n\r]*:[ \t\n\r]*)*(""|-?(0|[1-9][0-9]*)([.][0-9]+)?([eE][+-]?[0-9]+)?|true|false|null|\\[[ \t\n\r]*\\]|\\{[ \t\n\r]*\\})([ \t\n\r]*(\\]|\\}))*[ \t\n\r]*,)+') when input is not null then false end then (get(try_parse_json(input, 'd'), 'user_id') is not null) when input is not null then false end as integer) end as check_2
  from (
    select *, case when kind = 'tool' then true else false end as matched
    from span_copies
  ) u
)
select bucket_start, unit_id, unit_time, trace_id, matched,
  case when matched then 'name=' || coalesce(segment_0, '(none)') end as segment, segment_0,
  check_0,
  check_1,
  check_2
from (
  -- Of two copies of a span, the one that ends later counts.
  select *, row_number() over (
    partition by unit_id, bucket_start
    order by end_time desc nulls last, unit_time desc, output_length desc nulls last
  ) as copy_number
  from evaluated_units
) c
where copy_number = 1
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
  -- succeeded
  count(check_0) as check_0_scored,
  count(case when (check_0 = 1) then 1 end) as check_0_passed,
  -- is-json
  count(check_1) as check_1_scored,
  count(case when (check_1 = 1) then 1 end) as check_1_passed,
  -- names-a-user
  count(check_2) as check_2_scored,
  count(case when (check_2 = 1) then 1 end) as check_2_passed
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
    min(case when not (check_0 = 1) then unit_id end) as check_0_failure,
    min(case when not (check_1 = 1) then unit_id end) as check_1_failure,
    min(case when not (check_2 = 1) then unit_id end) as check_2_failure
  from assay_units
  where matched
  group by bucket_start, segment
),
-- The largest segments are strata of their own; the rest pool into the last one.
segment_strata as (
  select *, cast(least(size_rank, greatest(1, floor(quota / 10.0))) as bigint) as stratum
  from (select *, least(bucket_population, 100) as quota from segment_sizes) q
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
  select u.bucket_start, u.unit_id, u.unit_time, u.trace_id, u.check_0, u.check_1, u.check_2, z.stratum, z.stratum_population, z.quota, z.share,
    case when z.size_rank > 1000 then '(other)' else u.segment end as segment,
    collate(md5(u.unit_id), '') < z.cutoff as in_reach,
    case when u.unit_id = z.check_0_failure and z.size_rank <= 50 then true else false end as check_0_example,
    case when u.unit_id = z.check_1_failure and z.size_rank <= 50 then true else false end as check_1_example,
    case when u.unit_id = z.check_2_failure and z.size_rank <= 50 then true else false end as check_2_example
  from assay_units u
  join stratum_shares z on z.bucket_start = u.bucket_start and z.segment = u.segment
  where u.matched
),
shuffled_units as (
  select *, row_number() over (partition by bucket_start, stratum order by collate(md5(unit_id), '')) as place
  from candidates
  where in_reach or check_0_example or check_1_example or check_2_example
),
-- Strata take turns by their shares, so what a small one cannot use goes to the others.
drawn_units as (
  select *, row_number() over (
    partition by bucket_start
    order by cast(2 * place - 1 as double) / cast(share as double), stratum
  ) as draw
  from shuffled_units
  where place <= quota or check_0_example or check_1_example or check_2_example
),
picked_units as (
  select * from drawn_units
  where draw <= quota or check_0_example or check_1_example or check_2_example
),
span_copies as (
  select collate(s.trace_id || '/' || s.span_id, '') as unit_id, s.start_time as unit_time, s.*
  from (
    select
      trace_id,
      span_id,
      start_time,
      end_time,
      conversation_id,
      input,
      output
    from assay.spans
    where agent = 'support'
      and start_time >= cast('2026-02-13 05:00:00' as timestamp_ntz) and start_time < cast('2026-03-09 04:00:00' as timestamp_ntz)
      and trace_id in (select trace_id from picked_units)
  ) s
  where collate(s.trace_id || '/' || s.span_id, '') in (select unit_id from picked_units)
),
-- Of two copies of a span, the one that ends later counts.
unit_fields as (
  select *
  from (
    select *, row_number() over (
      partition by unit_id, unit_time
      order by end_time desc nulls last, length(output) desc nulls last
    ) as copy_number
    from span_copies s
  ) c
  where copy_number = 1
),
unit_texts as (
  select unit_id, unit_time, 0 as part,
    trace_id,
    conversation_id,
    input,
    left(output, 2000) as output,
    span_id
  from unit_fields
)
select p.bucket_start, p.unit_id, p.unit_time, p.segment,
  p.stratum,
  cast(p.stratum_population as bigint) as stratum_population,
  case when p.draw <= p.quota then p.draw else 0 end as draw, t.part,
  p.check_0, (check_0 = 1) as check_0_passed, p.check_0_example,
  p.check_1, (check_1 = 1) as check_1_passed, p.check_1_example,
  p.check_2, (check_2 = 1) as check_2_passed, p.check_2_example,
  t.trace_id, t.conversation_id, t.input, t.output, t.span_id
from picked_units p
join unit_texts t on t.unit_id = p.unit_id and t.unit_time = p.unit_time
)
select * from (
  select 1 as is_pick, p.*, null as statistic_0, null as statistic_1, null as statistic_2, null as statistic_3, null as statistic_4, null as statistic_5, null as statistic_6, null as statistic_7, null as statistic_8, null as statistic_9, null as statistic_10 from assay_picks p
  union all
  select 0, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, s.* from assay_statistics s
) scanned
order by is_pick, bucket_start desc, draw;
