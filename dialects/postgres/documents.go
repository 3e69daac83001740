package postgres

import (
	"fmt"

	"github.com/assay/assay/dialects"
)

func (d Dialect) JSONAt(json string, path []string) string {
	return fmt.Sprintf("nullif(%s #> %s, 'null')", json, d.path(path))
}

// Element does not use ->, which takes a scalar for an array of one.
func (Dialect) Element(json string, index int) string {
	subscript := fmt.Sprint(index)
	if index < 0 {
		subscript = fmt.Sprintf("last - %d", -index-1)
	}
	return fmt.Sprintf("nullif(jsonb_path_query_first(%s, 'strict $[%s]', '{}', true), 'null')", json, subscript)
}

func (Dialect) JSONString(json string) string {
	return fmt.Sprintf(`(jsonb_path_query_first(%s, 'strict $ ? (@.type() == "string")') #>> '{}')`, json)
}

// Members copies the object, or each look-up would fetch and decompress it again.
func (Dialect) Members(json string) string {
	return fmt.Sprintf(`jsonb_path_query_first(%s, 'strict $ ? (@.type() == "object")')`, json)
}

func (Dialect) Member(members, key string) string {
	return fmt.Sprintf("nullif(%s -> %s, 'null')", members, key)
}

func (Dialect) Elements(json string) string { return "jsonb_path_query(" + json + ", 'lax $[*]')" }

func (Dialect) Indexes(members, prefix string) string {
	return fmt.Sprintf("unnest(array(select distinct cast(digits as bigint) from jsonb_object_keys(%[1]s) each_key,"+
		" split_part(substr(each_key, length(%[2]s) + 1), '.', 1) digits where starts_with(each_key, %[2]s) and digits ~ '^[0-9]{1,18}$' order by 1))", members, prefix)
}

// Last works from the end, and stops at the first value that it finds.
func (Dialect) Last(list, item, value string, _ dialects.Type) string {
	return fmt.Sprintf("(select found from (select %[3]s as found from %[1]s with ordinality %[2]s_list(%[2]s, place) order by place desc offset 0) each_item where found is not null limit 1)", list, item, value)
}

func (d Dialect) JoinEach(list, item, text, separator string) string {
	return fmt.Sprintf("array_to_string(nullif(array_remove(array(select %[3]s from %[1]s %[2]s_list(%[2]s)), null), '{}'), %[4]s)", list, item, text, d.String(separator))
}

func (Dialect) FromNanoseconds(count string) string {
	return "(timestamptz 'epoch' + " + count + " / 1000 * interval '1 microsecond')"
}
