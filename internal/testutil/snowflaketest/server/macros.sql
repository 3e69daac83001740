-- A VARIANT string loses its quotes, a whole float its ".0", and a timestamp all but its milliseconds.
create macro sf_text(x) as case typeof(x)
  when 'JSON' then json_extract_string(cast(x as varchar), '$')
  when 'DOUBLE' then regexp_replace(cast(x as varchar), '\.0$', '')
  when 'TIMESTAMP' then strftime(cast(cast(x as varchar) as timestamp), '%Y-%m-%d %H:%M:%S.%g')
  else cast(x as varchar) end;

-- Only a float divides exactly; other numbers keep six more decimals.
create macro sf_quotient(quotient, operand) as
  round(quotient, case when typeof(operand) in ('DOUBLE', 'FLOAT') then 400 else 6 end);

create macro sf_divide(a, b) as
  sf_quotient(a / case when b = 0 and a is not null then error('Division by zero') else b end, a + b);

create macro sf_strictly(result, arguments) as case when list_count(arguments) = len(arguments) then result end;

-- Snowflake also parses single quotes and bare keys. DuckDB already takes NaN and spare commas.
create macro sf_lenient_json(x) as coalesce(
  try_cast(cast(x as varchar) as json),
  try_cast(regexp_replace(replace(x, '''', '"'), '([{,]\s*)([A-Za-z_]\w*)\s*:', '\1"\2":', 'g') as json));

-- DuckDB's now() stands still during a transaction.
create macro sf_now() as make_timestamp(getvariable('statement_start'));

-- A macro repeats its argument at each use. A lambda does not, so nested calls stay small.
create macro sf_if_type(x, kind) as list_transform([x], lambda sf_x: case when json_type(sf_x) = kind then sf_x end)[1];
create macro sf_strip_null(x) as list_transform([x], lambda sf_x: case when json_type(sf_x) <> 'NULL' then sf_x end)[1];
create macro sf_items(x) as json_extract(sf_if_type(x, 'ARRAY'), '$[*]');
create macro sf_to_array(x) as list_transform([x], lambda sf_x:
  case json_type(sf_x) when 'ARRAY' then sf_x when 'NULL' then null else case when sf_x is not null then json_array(sf_x) end end)[1];
create macro sf_join(texts, separator) as list_transform([texts], lambda sf_x:
  case when len(sf_x) = 0 then '' else list_aggregate(sf_x, 'string_agg', separator) end)[1];
create macro sf_member(x, key) as json_extract(sf_if_type(x, 'OBJECT'), '/' || replace(replace(key, '~', '~0'), '/', '~1'));
