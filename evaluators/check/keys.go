package check

import (
	"fmt"
	"slices"

	"github.com/assay/assay/internal/trace"
	"github.com/assay/assay/internal/trace/rawjson"
)

// NotJSONReason says why a json_keys check failed, or with no keys a json_valid one.
func NotJSONReason(field string, keys []string) string {
	if len(keys) == 0 {
		return field + " is not valid JSON"
	}
	return fmt.Sprintf("%s is not JSON with the keys %q", field, keys)
}

// hasKeys tells whether a document has a value, even null, under each dotted key.
func hasKeys(document rawjson.Value, keys []string) bool {
	for _, key := range keys {
		if !slices.ContainsFunc(trace.KeyPaths(key), document.Has) {
			return false
		}
	}
	return true
}
