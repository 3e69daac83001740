package main

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	gocmp "github.com/google/go-cmp/cmp"
	"github.com/tidwall/gjson"

	"github.com/assay/assay/internal/notify/notifytest"
	"github.com/assay/assay/internal/testutil"
	"github.com/assay/assay/internal/testutil/testenv"
)

// serve starts a server on the workspace, and returns its address.
func (w workspace) serve() string {
	cmd := w.command("serve", "--listen=127.0.0.1:0", "--log-format=json")
	log, err := cmd.StderrPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		w.Fatal(err)
	}
	w.Cleanup(func() { _ = cmd.Wait() })
	var line struct{ Msg string }
	lines := json.NewDecoder(log)
	for !strings.HasPrefix(line.Msg, "listening on ") {
		if err := lines.Decode(&line); err != nil {
			w.Fatal(line, err)
		}
	}
	go io.Copy(io.Discard, log) //nolint:errcheck // it only keeps the pipe from filling
	return strings.Fields(line.Msg)[2]
}

// call returns the status and the body of a request, which is a method and a path.
func (w workspace) call(server, request string) (int, string) {
	method, path, _ := strings.Cut(request, " ")
	sent, _ := http.NewRequestWithContext(w.Context(), method, server+path, nil)
	response, err := http.DefaultClient.Do(sent)
	if err != nil {
		w.Fatal(err)
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	return response.StatusCode, string(body)
}

const answersMonitor = `
agent = "bot"
segments = ["model"]
notify = ["ops"]
check = { name = "calm", type = "keywords", forbidden = ["sorry"] }
alert = { name = "low", metric = "pass_rate", op = "<", threshold = 0.9, on = "both", confidence = 0 }`

// timeOfAsking leaves out when a broken file's trouble began, which is when its status is asked for.
var timeOfAsking = gocmp.FilterPath(func(path gocmp.Path) bool { return path.Last().String() == `["since"]` }, gocmp.Ignore())

func TestTheCommandAndTheAPIGiveTheSameAnswers(t *testing.T) {
	testenv.SkipIfShort(t, "runs the program on a lot of data")
	t.Parallel()
	testutil.Each(t, func(t *testing.T, backend testutil.Backend) {
		t.Parallel()
		hook := notifytest.Start(t, "webhook")
		w := newWorkspace(t, backend.New(t), map[string]string{"assay.toml": hook.TOML("ops"), "monitors/m.toml": answersMonitor, "monitors/broken.toml": "agent ="})
		load := func(ids ...string) {
			lines := []string{"span_id,start_time,model,output"}
			for _, id := range ids {
				lines = append(lines, fmt.Sprintf("%s,2026-03-02T10:10:00Z,%c,sorry", id, id[0]))
			}
			w.write("spans.csv", strings.Join(lines, "\n")+"\n")
			w.assay("load", "spans.csv", "--agent=bot")
		}
		load("a1", "a2", "b1")
		w.assay("run", "m", "--now=2026-03-02T11:30:00Z")
		load("a3") // too late to be counted
		ids := gjson.Get(w.assay("alerts", "--format=json"), "#.alert_id").Array()
		if len(ids) != 3 {
			t.Fatalf("the alerts are %v", ids)
		}
		first := ids[0].Str
		second := ids[1].Str
		server := w.serve()

		// Part is where the command's answer is the API's; has shows that the answer is not empty.
		for _, question := range []struct{ command, request, part, has string }{
			{"status", "GET /api/status", "@this", `"rows":1`},
			{"status m", "GET /api/status?monitor=m", "@this", `"open_alerts":3`},
			{"status broken", "GET /api/status?monitor=broken", "@this", `"health":"broken"`},
			{"alerts", "GET /api/alerts", "@this", "model=b"},
			{"alerts --monitor=m --limit=2", "GET /api/alerts?monitor=m&limit=2", "@this", second},
			{"alerts show " + strings.ToUpper(first), "GET /api/alerts/" + strings.ToUpper(first), "0", "contains one of"},
			{"alerts ack " + first, "POST /api/alerts/" + first + "/acknowledge", "0", `"state":"acknowledged"`},
			{"alerts resolve " + second, "POST /api/alerts/" + second + "/resolve", "0", `"resolution":"manual"`},
			{"alerts --state=active", "GET /api/alerts?state=active", "@this", first},
			{"alerts --state=unresolved", "GET /api/alerts?state=unresolved", "@this", first},
			{"alerts --state=resolved", "GET /api/alerts?state=resolved", "@this", second},
			{"alerts --state=all", "GET /api/alerts?state=all", "@this", second},
		} {
			printed := gjson.Get(w.assay(append(strings.Fields(question.command), "--format=json")...), question.part)
			status, body := w.call(server, question.request)
			if diff := gocmp.Diff(printed.Value(), gjson.Parse(body).Value(), timeOfAsking); diff != "" || status != http.StatusOK || !strings.Contains(body, question.has) {
				t.Errorf("%s: status %d, and %s\n-command +API:\n%s", question.request, status, body, diff)
			}
		}

		for command, request := range map[string]string{
			"status nope":           "GET /api/status?monitor=nope",
			"alerts --monitor=nope": "GET /api/alerts?monitor=nope",
			"alerts show nope":      "GET /api/alerts/nope",
			"alerts resolve nope":   "POST /api/alerts/nope/resolve",
			"alerts ack " + second:  "POST /api/alerts/" + second + "/acknowledge",
		} {
			_, printed, err := w.try(strings.Fields(command)...)
			status, body := w.call(server, request)
			if err == nil || status/100 != 4 || printed != "assay: "+gjson.Get(body, "error").Str+"\n" {
				t.Errorf("%s printed %q, and the API answered %d %s", command, printed, status, body)
			}
		}

		// Whichever starts a run, both then know of it.
		_, started := w.call(server, "POST /api/monitors/m/run")
		run := `{"status": "running"}`
		for gjson.Get(run, "status").Str == "running" {
			time.Sleep(50 * time.Millisecond)
			_, run = w.call(server, "GET /api/runs/"+gjson.Get(started, "run_id").Str)
		}
		if diff := gocmp.Diff(gjson.Get(w.assay("status", "m", "--format=json"), "0.last_run").Value(), gjson.Parse(run).Value()); diff != "" {
			t.Errorf("the last run, -command +API:\n%s", diff)
		}
	})
}
