package main

import (
	"encoding/csv"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/assay/assay/evaluators/judge/judgetest"
	"github.com/assay/assay/internal/testutil/testenv"
)

// The guide's reader wants a reply to say when; its first rubric does not ask for that.
const (
	clearReply = "Your refund will arrive within five days."
	vagueReply = "Thank you for writing; we are looking into it."
	rudeReply  = "Not my problem."
)

// guideModel passes a vague reply until the rubric says not to.
func guideModel(call judgetest.Call) judgetest.Response {
	reply := func(format string, args ...any) judgetest.Response {
		return judgetest.Response{Content: fmt.Sprintf(format, args...)}
	}
	switch shape := call.Body.Get("response_format.json_schema.schema.properties"); {
	case shape.Get("rubric").Exists() && strings.Contains(call.Prompt, "gives no date"):
		return reply(`{"analysis": "", "rubric": "A helpful reply says when.\n2: Polite, with no date."}`)
	case shape.Get("cases").Exists():
		return reply(`{"cases": [{"input": "Is refund %d late?"}, {"input": "Was refund %[1]d lost?"}]}`, call.Number)
	case !shape.Get("score").Exists():
		return judgetest.Response{}
	case strings.Contains(call.Prompt, rudeReply), strings.Contains(call.Prompt, vagueReply) && strings.Contains(call.Instructions, "says when"):
		return reply(`{"reasoning": "It does not help.", "score": 2}`)
	}
	return reply(`{"reasoning": "It helps.", "score": 5}`)
}

// guideTraces makes 30 replies an hour. From a second prompt version, every one is vague.
func guideTraces(firstHour, lastHour int, versions ...string) string {
	var file strings.Builder
	for hour := firstHour; hour <= lastHour; hour++ {
		for i := range 30 {
			version := versions[i%len(versions)]
			output := clearReply
			if version != "v1" || i%10 < 2 {
				output = vagueReply
			} else if i%10 == 2 {
				output = rudeReply
			}
			start := time.Now().UTC().Truncate(time.Hour).Add(time.Duration(hour)*time.Hour + time.Duration(i)*time.Minute)
			fmt.Fprintf(&file, `{"trace_id": "t%d.%d", "span_id": "s", "kind": "llm", "start_time": %q, "input": "Where is refund %[1]d.%[2]d?", "output": %[4]q, "attributes": {"prompt_version": %q}}`+"\n",
				-hour, i, start.Format(time.RFC3339), output, version)
		}
	}
	return file.String()
}

// reader follows the guide in a folder.
type reader struct {
	*testing.T
	dir, alert string
}

func (r *reader) write(name, text string) {
	path := filepath.Join(r.dir, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil || os.WriteFile(path, []byte(text), 0o700) != nil {
		r.Fatal("cannot write", name)
	}
}

func (r *reader) read(name string) string {
	text, err := os.ReadFile(filepath.Join(r.dir, name))
	if err != nil {
		r.Fatal(err)
	}
	return string(text)
}

func (r *reader) run(command string, status int) string {
	var stderr strings.Builder
	cmd := exec.CommandContext(r.Context(), "sh", "-ec", command)
	cmd.Dir = r.dir
	cmd.Stderr = &stderr
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "GITHUB_STEP_SUMMARY=summary.md", "ALERT_ID=" + r.alert}
	stdout, _ := cmd.Output()
	r.Logf("$ %s\n%s%s", command, stdout, &stderr)
	if cmd.ProcessState.ExitCode() != status {
		r.Fatalf("%v, want status %d", cmd.ProcessState, status)
	}
	return string(stdout)
}

func (r *reader) fillInTheSheet() {
	rows, err := csv.NewReader(strings.NewReader(r.read("to-label.csv"))).ReadAll()
	if err != nil {
		r.Fatal(err)
	}
	value := slices.Index(rows[0], "value")
	note := slices.Index(rows[0], "note")
	output := slices.Index(rows[0], "output")
	for _, row := range rows[1:] {
		row[value] = "pass"
		if row[output] != clearReply {
			row[value], row[note] = "fail", "gives no date"
		}
	}
	var sheet strings.Builder
	if err := csv.NewWriter(&sheet).WriteAll(rows); err != nil {
		r.Fatal(err)
	}
	r.write("to-label.csv", sheet.String())
}

func (r *reader) setAgent(answer string) { r.write("agent", "#!/bin/sh\necho '"+answer+"'\n") }

func (r *reader) runWorkflow(workflow string) {
	_, command, _ := strings.Cut(workflow, "run: |\n")
	r.run(command, 0)
	r.setAgent(vagueReply)
	r.run(command, exitFlagged)
	if summary := r.read("summary.md"); !strings.Contains(summary, "Cases that got worse") || !strings.Contains(r.read("gate.xml"), `failures="1"`) {
		r.Errorf("the summary of a blocked gate:\n%s", summary)
	}
	r.setAgent(clearReply)
}

func TestGuide(t *testing.T) {
	testenv.SkipIfShort(t, "runs the program on a lot of data")
	t.Parallel()
	guide, err := os.ReadFile(filepath.Join(testenv.Root(t), "docs", "guide.md"))
	if err != nil {
		t.Fatal(err)
	}
	model := judgetest.New(t)
	r := &reader{T: t, dir: t.TempDir()}
	model.Script(guideModel)
	r.write("traces.jsonl", guideTraces(-16, -7, "v1"))
	r.write("more-traces.jsonl", guideTraces(-6, -3, "v1", "v2", "v2"))
	r.setAgent(clearReply)
	var printed strings.Builder
	for _, block := range regexp.MustCompile("(?s)```(\\w+)\n(.*?)```").FindAllStringSubmatch(string(guide), -1) {
		switch first, _, _ := strings.Cut(block[2], "\n"); {
		case first == "# assay.toml":
			r.write("assay.toml", fmt.Sprintf("%sbase_url = %q\n", block[2], model.URL))
		case block[1] == "toml":
			r.write(strings.TrimPrefix(first, "# "), block[2])
		case block[1] == "yaml":
			r.runWorkflow(block[2])
		case strings.Contains(first, "labels import"):
			r.fillInTheSheet()
		case strings.Contains(first, "explain"):
			var alerts []struct {
				ID string `json:"alert_id"`
			}
			if err := json.Unmarshal([]byte(r.run("assay alerts --format json", 0)), &alerts); err != nil || len(alerts) != 1 {
				t.Fatalf("want one alert, got %v: %v", alerts, err)
			}
			r.alert = alerts[0].ID
		}
		if block[1] == "sh" {
			printed.WriteString(r.run(block[2], 0))
		}
	}
	inOrder := `(?s)Imported 120 labels: 120 on units drawn at random.*agrees (at best moderately|poorly).*\+A helpful reply says when.*No file was changed` +
		`.*Wrote monitors/support.toml.*Gate passed.*agrees well.*corrected +70\.0%.*unhelpful.*canary.*prompt_version.*v2.*Gate passed: support, on 20 cases`
	if !regexp.MustCompile(inOrder).MatchString(printed.String()) {
		t.Errorf("the commands did not print %s", inOrder)
	}
}
