package main

import (
	"encoding/json"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/assay/assay/internal/results"
)

// `alert-id` sets $ALERT to the id of the first alert listed.
func init() {
	scriptCommands["alert-id"] = func(ts *testscript.TestScript, _ bool, _ []string) {
		var alerts []results.Alert
		ts.Check(ts.Exec("assay", "alerts", "--format", "json"))
		ts.Check(json.Unmarshal([]byte(ts.ReadFile("stdout")), &alerts))
		if len(alerts) == 0 {
			ts.Fatalf("there is no alert")
		}
		ts.Setenv("ALERT", alerts[0].AlertID)
	}
}
