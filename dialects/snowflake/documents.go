package snowflake

import (
	"fmt"

	"github.com/assay/assay/dialects"
)

func (d Dialect) JSONAt(json string, path []string) string {
	return "strip_null_value(" + d.get(json, path) + ")"
}

// Element reverses the array to count from its end, since GET takes no negative index.
func (Dialect) Element(json string, index int) string {
	if index >= 0 {
		return fmt.Sprintf("strip_null_value(get(%s, %d))", json, index)
	}
	reversed := fmt.Sprintf("case when get(%[1]s, 0) is not null then array_reverse(to_array(%[1]s)) end", json)
	return fmt.Sprintf("strip_null_value(get(%s, %d))", reversed, -index-1)
}

func (Dialect) JSONString(json string) string { return "as_varchar(" + json + ")" }

func (Dialect) Members(json string) string { return "as_object(" + json + ")" }

func (Dialect) Member(members, key string) string {
	return fmt.Sprintf("strip_null_value(get(%s, %s))", members, key)
}

func (Dialect) Elements(json string) string { return "to_array(" + json + ")" }

func (Dialect) Indexes(members, prefix string) string {
	return fmt.Sprintf("array_sort(array_distinct(array_compact(transform(object_keys(%[1]s), each_key -> iff(startswith(cast(each_key as varchar), %[2]s),"+
		" try_to_number(split_part(substr(cast(each_key as varchar), length(%[2]s) + 1), '.', 1)), null)))))", members, prefix)
}

func (d Dialect) Last(list, item, value string, of dialects.Type) string {
	return fmt.Sprintf("cast(get(array_reverse(array_compact(transform(%s, %s -> %s))), 0) as %s)", list, item, value, d.Type(of))
}

// JoinEach passes the texts through a list of one, to name them: ARRAY_TO_STRING is empty, not NULL, for none.
func (d Dialect) JoinEach(list, item, text, separator string) string {
	texts := fmt.Sprintf("array_construct(array_compact(transform(%s, %s -> %s)))", list, item, text)
	return fmt.Sprintf("cast(get(transform(%[1]s, %[2]s_texts -> iff(array_size(%[2]s_texts) > 0, array_to_string(to_array(%[2]s_texts), %[3]s), null)), 0) as varchar)", texts, item, d.String(separator))
}

func (Dialect) FromNanoseconds(count string) string {
	return "cast(to_timestamp_ntz(" + count + ", 9) as timestamp_ntz(6))"
}
