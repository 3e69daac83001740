package main

import (
	"fmt"
	"sync"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/tidwall/gjson"

	"github.com/assay/assay/internal/notify/notifytest"
)

func init() { scriptCommands["slack"] = slackCommand }

var scriptSlacks sync.Map

// slackCommand drives a Slack webhook on loopback:
//
//	slack start       starts it, and sets $SLACK_URL
//	slack down        makes it fail, until `slack up`
//	slack messages    prints the text of every message so far
func slackCommand(ts *testscript.TestScript, _ bool, args []string) {
	if args[0] == "start" {
		service := notifytest.Start(scriptCleanup{ts}, "slack")
		scriptSlacks.Store(ts, service)
		ts.Setenv("SLACK_URL", service.URL)
		return
	}
	started, _ := scriptSlacks.Load(ts)
	switch service := started.(*notifytest.Service); args[0] {
	case "down":
		service.Fail(404)
	case "up":
		service.Intercept(nil)
	default:
		fmt.Fprintln(ts.Stdout(), len(service.Accepted()), "messages")
		for _, request := range service.Accepted() {
			for _, text := range gjson.Get(request.Body, "blocks.#.text.text").Array() {
				fmt.Fprintln(ts.Stdout(), text)
			}
		}
	}
}
