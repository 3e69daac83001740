package monitors

import (
	"strings"
	"testing"
)

func TestAlertMistakes(t *testing.T) {
	t.Parallel()
	for keys, want := range map[string]string{
		`op = "<"`:                                                  "alert[0].threshold: is required",
		`op = "=", threshold = 1`:                                   "alert[0].op",
		`evaluator = "jsn", op = "anomalous"`:                       `did you mean "json"?`,
		`metric = "passrate", op = "anomalous"`:                     `did you mean "pass_rate"?`,
		`metric = "pass_rate", op = "<", threshold = 80`:            "write 80% as 0.8",
		`op = "<", threshold = nan`:                                 "alert[0].threshold",
		`op = "<", threshold = 1, for = 0`:                          "alert[0].for: must be between 1 and 168",
		`op = "<", threshold = 1, confidence = 95`:                  "write 95% as 0.95",
		`metric = "max", op = ">", threshold = 1, confidence = 0.9`: "does not apply to max >",
		`op = "<", threshold = 1, sensitivity = "low"`:              "alert[0].sensitivity",
		`op = "anomalous", threshold = 1`:                           "alert[0].threshold: is not used",
		`op = "anomalous", sensitivity = "hihg"`:                    `did you mean "high"?`,
		`op = "anomalous", on = "segments"`:                         "has no segments",
	} {
		var problems Problems
		Parse("m.toml", []byte(`agent = "a"`+"\n"+`check = [{name = "json", type = "json_valid"}]`+"\nalert = [{"+keys+"}]"), &problems)
		if len(problems) != 1 || !strings.Contains(problems.Error(), want) {
			t.Errorf("%s: %v, want %q", keys, problems, want)
		}
	}
}

func TestAThresholdThatCannotBeBreachedIsRefused(t *testing.T) {
	t.Parallel()
	for keys, refused := range map[string]bool{
		`op = "<", threshold = 0.8`: true, `op = "<", threshold = 1`: true, `op = "<=", threshold = 1`: false,
		`op = ">", threshold = 5`: true, `op = ">=", threshold = 5`: false, `op = ">=", threshold = 6, metric = "p95"`: true,
		`op = "<", threshold = 0.8, metric = "pass_rate"`: false, `op = "<", threshold = 0.5, metric = "stddev"`: false, `op = "anomalous"`: false,
	} {
		var problems Problems
		m := Parse("m.toml", []byte("agent = 'a'\njudge = [{name = 'j', prompt = '{{output}}', scale = [1, 5]}]\nalert = [{"+keys+"}]"), &problems)
		m.CheckThresholds("j", 1, 5, problems.In("m.toml"))
		if (len(problems) > 0) != refused {
			t.Errorf("%s: %v", keys, problems)
		}
	}
}
