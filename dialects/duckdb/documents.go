package duckdb

import (
	"fmt"

	"github.com/assay/assay/dialects"
)

func (d Dialect) JSONAt(json string, path []string) string {
	return fmt.Sprintf("nullif(json_extract(%s, %s), json('null'))", json, d.pointer(path))
}

func (Dialect) Element(json string, index int) string {
	return fmt.Sprintf("nullif(json_extract(%s, '$[%d]'), json('null'))", json, index)
}

func (Dialect) JSONString(json string) string {
	return fmt.Sprintf("case json_type(%[1]s) when 'VARCHAR' then json_extract_string(%[1]s, '') end", json)
}

// Members parses once; each JSON function would parse the whole text again.
func (Dialect) Members(json string) string { return "try_cast(" + json + " as map(varchar, json))" }

func (Dialect) Member(members, key string) string { return members + "[" + key + "]" }

func (Dialect) Elements(json string) string {
	return fmt.Sprintf("coalesce(try_cast(%[1]s as json[]), [%[1]s])", json)
}

func (Dialect) Indexes(members, prefix string) string {
	return fmt.Sprintf("list_sort(list_distinct([try_cast(split_part(substr(each_key, length(%[2]s) + 1), '.', 1) as bigint) for each_key in map_keys(%[1]s) if starts_with(each_key, %[2]s)]))", members, prefix)
}

func (Dialect) Last(list, item, value string, _ dialects.Type) string {
	return fmt.Sprintf("list_filter(list_transform(%s, lambda %s: %s), lambda found: found is not null)[-1]", list, item, value)
}

func (d Dialect) JoinEach(list, item, text, separator string) string {
	return fmt.Sprintf("list_aggregate(list_transform(%s, lambda %s: %s), 'string_agg', %s)", list, item, text, d.String(separator))
}

func (Dialect) FromNanoseconds(count string) string { return "make_timestamp(" + count + " // 1000)" }
