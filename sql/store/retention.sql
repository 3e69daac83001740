{{define "prune scores"}}
delete from {{table "scores"}}
where monitor = {{str .Monitor}} and bucket_start < {{ts .Before}} and bucket_start not in (
  select b.bucket_start
  from {{table "buckets"}} b
  left join (
    select distinct first_bucket from {{table "alerts"}} where monitor = {{str .Monitor}} and state <> 'resolved'
  ) a on b.bucket_start >= {{dialect.AddTime "a.first_bucket" .BeforeAlerts}} and b.bucket_start < {{dialect.AddTime "a.first_bucket" .AroundAlerts}}
  where b.monitor = {{str .Monitor}} and b.bucket_start < {{ts .Before}}
    and (b.published_at >= {{ts .Before}} or a.first_bucket is not null))
{{end}}

{{define "prune verdicts"}}
delete from {{table "verdicts"}}
where created_at < {{ts .Before}} and coalesce(monitor, '') not in (
  select monitor from {{table "leases"}} where taken_at >= {{ts .Unused}} and monitor not in ({{strs .Own}}))
{{end}}
