package monitors

import (
	"strings"
	"testing"
)

func TestAScheduledMonitorThatTellsNobodyIsKnown(t *testing.T) {
	t.Parallel()
	var problems Problems
	settings := ParseSettings([]byte(`
channels.ops = { type = "webhook", url = "https://example.com/hook" }
channels.unset = { type = "slack", url = "${SLACK_WEBHOOK}" }
audiences = { nobody = [], oncall = ["ops", "unset"] }`), "", func(string) (string, bool) { return "", false }, &problems)
	const scheduled = "schedule = '@hourly'\n"
	const told = scheduled + "notify = 'ops'\n"
	const check = "check = { type = 'words' }\n"
	const alert = "alert = { op = 'anomalous', min_count = 500 }\n"
	for definition, want := range map[string]string{
		check:                     "",
		told + check + alert:      "",
		scheduled + check + alert: "it has no notify",
		scheduled + check + alert + "notify = ['nobody', 'oncall']": "",
		scheduled + check + alert + "notify = 'nobody'":             "no channel is in nobody",
		scheduled + check + alert + "notify = 'unset'":              "a variable that is not set",
		told + check: "has no alert",
		told + alert + "check = { type = 'words', on = 'sample' }": "min_count of 500 is more than the 100 units",
	} {
		m := Parse("monitors/m.toml", []byte("agent = 'a'\n"+definition), &problems)
		if problems != nil {
			t.Fatal(problems)
		}
		found := m.Mute(settings)
		if want == "" && len(found) > 0 || want != "" && (len(found) != 1 || !strings.Contains(found[0].Reason, want)) {
			t.Errorf("%s\ngot %+v, want %q", definition, found, want)
		}
	}
}
