//go:build fault

package fault

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/assay/assay/evaluators/judge/judgetest"
	"github.com/assay/assay/internal/notify/notifytest"
	"github.com/assay/assay/internal/testutil"
)

// Each private text in the traces has "zq" and a digit, and each private id has "person" and a digit.
var (
	privateText     = regexp.MustCompile(`(?i).{0,80}(?:\bzq\d|4111 1111).{0,40}`)
	privateTextOrID = regexp.MustCompile(`(?i).{0,80}(?:\bzq\d|4111 1111|person\d).{0,40}`)
)

const privateWords = "zq1@example.com, sk-zq2AAAAbbbb1111CCCCdddd, 4111 1111 1111 1111, ACCT-zq3, DB_PASS=zq4 <password>zq5</password>"

// privateMonitor redacts by itself, so that what is masked elsewhere must have come from a monitor's setting.
const privateMonitor = `agent = "a"
scope = "conversation"
wait = "0s"
notify = ["all"]
notify_failures = true
redact = ["email", "card", { pattern = 'ACCT-\w+' }]
segments = ["attributes.user"]
[[judge]]
name = "quality"
prompt = "How good is this?\n{{conversation}}\n{{attributes.user}}\n{{attributes.api_key}}"
scale = [1, 5]
canary = { size = 10 }
[[check]]
type = "json_schema"
field = "attributes.reply"
schema = '{"type": "object", "additionalProperties": {"enum": ["a"], "pattern": "^a$"}}'
[[alert]]
evaluator = "quality"
metric = "mean"
op = "<"
threshold = 3
`

// failingMonitors have the warehouse quote a private text in an error, from each place that takes SQL.
var failingMonitors = map[string]string{
	"check":   "[[check]]\ntype = 'sql'\nsql = 'cast({{output}} as integer) < 3'",
	"filter":  "filters = [{ sql = 'cast({{output}} as integer) < 3' }]\n[[check]]\ntype = 'json_valid'",
	"segment": "segments = [{ name = 'n', sql = 'cast({{output}} as date)' }]\n[[check]]\ntype = 'json_valid'",
}

func privateSpans(t *testing.T, start time.Time) string {
	var lines strings.Builder
	for i := range 12 {
		span := map[string]any{
			"trace_id": fmt.Sprint("t", i), "span_id": "s", "conversation_id": fmt.Sprintf("person%d@example.org", i), "kind": "llm", "start_time": start,
			"system_prompt": privateWords, "input": fmt.Sprint(privateWords, " #", i), "output": privateWords + " [[verdict=1]]",
			"attributes": map[string]string{
				"user": fmt.Sprintf("zq%d@example.net", i%2), "api_key": "zq6abcdef123456", "reply": fmt.Sprintf(`{"zq7@example.com": %q}`, privateWords),
			},
		}
		must(t, json.NewEncoder(&lines).Encode(span))
	}
	return lines.String()
}

// audit is a project whose traces hold private text, and all that its text can leave to.
type audit struct {
	*site
	model    *judgetest.Server
	mail     *notifytest.MailServer
	services []*notifytest.Service
	bucket   time.Time
}

func newAudit(t *testing.T, backend testutil.Backend) *audit {
	a := &audit{site: newSite(t, backend), model: judgetest.New(t), mail: notifytest.StartMail(t, nil, false)}
	a.bucket = time.Now().UTC().Truncate(time.Hour).Add(-2 * time.Hour)
	settings := []string{a.model.Settings("default"), a.mail.TOML("email", "ana@example.com")}
	for _, name := range []string{"slack", "teams", "pagerduty", "webhook"} {
		service := notifytest.Start(t, name)
		a.services = append(a.services, service)
		settings = append(settings, service.TOML(name))
	}
	a.write("assay.toml", strings.Join(settings, "")+"[audiences]\nall = ['slack', 'teams', 'pagerduty', 'webhook', 'email']\n")
	a.write("monitors/m.toml", privateMonitor)
	for name, tables := range failingMonitors {
		a.write("monitors/"+name+".toml", "agent = 'a'\nnotify = ['all']\nnotify_failures = true\nredact = ['email', 'card', { pattern = 'ACCT-\\w+' }]\n"+tables)
	}
	a.write("spans.jsonl", privateSpans(t, a.bucket))
	a.assay("load", "spans.jsonl", "--agent", "a")
	return a
}

func (a *audit) search(private *regexp.Regexp, where, text string) {
	a.t.Helper()
	if found := private.FindString(text); found != "" {
		a.t.Errorf("%s has private text: %s", where, found)
	}
}

// use runs commands, which may fail, and searches what they print.
func (a *audit) use(private *regexp.Regexp, commands ...string) string {
	a.t.Helper()
	var printed strings.Builder
	for _, command := range commands {
		p := a.start(launch{}, strings.Fields(command)...)
		p.wait()
		if strings.Contains(p.String(), "--help`") {
			a.t.Errorf("assay %s was not understood: %s", command, p)
		}
		a.search(private, "assay "+command, p.String())
		printed.WriteString(p.String())
	}
	return printed.String()
}

// TestPrivateTextLeavesNowhere plants credentials and personal data in traces, uses
// the whole product on them, and searches all that it sends, prints, serves and stores.
func TestPrivateTextLeavesNowhere(t *testing.T) {
	eachServer(t, func(t *testing.T, backend testutil.Backend) {
		a := newAudit(t, backend)
		a.useCommands()
		a.useLabelsAndGate()
		a.useServer()
		a.searchWhatWasSent()
		a.searchTables()
	})
}

func (a *audit) alertID() string {
	return a.sql("select alert_id from %s.alerts where monitor = 'm' and segment = '*'", a.Schema)[0]
}

func (a *audit) useCommands() {
	printed := a.use(privateTextOrID, "run --dry-run", "run", "run --format json", "status", "status --format json", "doctor", "doctor --format json", "agents")
	if !strings.Contains(printed, "[masked email]") {
		a.t.Errorf("no warehouse's error was shown, so nothing was tested:\n%s", printed)
	}
	a.use(privateText, "preview m", "preview m --format json", "preview check", "preview filter", "preview segment --format json",
		"alerts", "alerts --format json", "explain "+a.alertID(), "explain --format json "+a.alertID(), "backtest m")
	a.write("bad.jsonl", fmt.Sprintf(`{"span_id": "s", "start_time": %[1]q}`+"\n"+`{"span_id": %[1]s}`, privateWords))
	a.use(privateText, "load bad.jsonl --agent b", "load bad.jsonl --agent b --format json")
}

func (a *audit) useLabelsAndGate() {
	a.use(privateTextOrID, "dataset m --format csv", "dataset m --generate 2", "dataset filter")
	exported := a.use(privateTextOrID, "dataset m")
	exported = exported[:strings.LastIndex(exported, "}")+1]
	a.write("labels.jsonl", strings.ReplaceAll(exported, `"value":null`, fmt.Sprintf(`"value":5,"note":%q`, privateWords)))
	if printed := a.assay("labels", "import", "labels.jsonl", "--monitor", "m"); !strings.Contains(printed, "Imported 12 labels") {
		a.t.Errorf("the dataset's units were not all found again: %s", printed)
	}
	a.use(privateText, "align m quality", "align m quality --format json", "tune m quality")

	a.write("cases.jsonl", fmt.Sprintf(`{"input": %[1]q, "output": "%[2]s [[verdict=1]]", "user": "zq1@example.net", "api_key": "zq6abcdef123456"}`, privateWords, privateWords))
	for _, format := range []string{"table", "json", "markdown", "junit"} {
		printed := a.use(privateText, "gate m --cases cases.jsonl --evaluator quality --min quality=5 --format "+format)
		if format == "json" && !strings.Contains(printed, "[masked card]") {
			a.t.Errorf("the gate showed no case: %s", printed)
		}
	}
	p := a.start(launch{}, "gate", "m", "--cases", "cases.jsonl", "--exec", "cat >&2; exit 1")
	p.wait()
	a.search(privateTextOrID, "the gate of an agent that fails", p.String())
}

func (a *audit) useServer() {
	server, address := a.serve(launch{})
	for name := range failingMonitors {
		request(a.t, http.MethodPost, address+"/api/monitors/"+name+"/run", "", "")
	}
	eventually(a.t, "the server has run a monitor", func() bool { return strings.Contains(server.String(), "filter: ") })
	get := func(private *regexp.Regexp, page string) {
		status, text := request(a.t, http.MethodGet, address+page, "", "")
		a.search(private, page, text)
		if status != http.StatusOK {
			a.t.Errorf("%s: status %d", page, status)
		}
	}
	unit := url.Values{"monitor": {"m"}, "id": {"person1@example.org"}, "bucket": {a.bucket.Format(time.RFC3339)}}
	for page := range strings.FieldsSeq("/ /monitors/m /monitors/check /monitors/filter /scores?monitor=m /scores?monitor=check /alerts /connections /try /label " +
		"/api/monitors /api/monitors/filter /api/monitors/filter/progress /api/runs /api/alerts /api/scores?monitor=m /api/metrics?monitor=m " +
		"/alerts/" + a.alertID() + " /api/alerts/" + a.alertID() + " /unit?" + unit.Encode()) {
		get(privateText, page)
	}
	get(privateTextOrID, "/api/scores.csv?monitor=m")
	get(privateTextOrID, "/metrics")
	stopCleanly(a.t, server)
	a.search(privateTextOrID, "the server's log", server.String())
}

func (a *audit) searchWhatWasSent() {
	if len(a.model.Calls()) < 12 || len(a.mail.Letters()) == 0 {
		a.t.Errorf("only %d calls were made and %d letters sent", len(a.model.Calls()), len(a.mail.Letters()))
	}
	var prompts strings.Builder
	for _, call := range a.model.Calls() {
		fmt.Fprintln(&prompts, call.Instructions, call.Prompt)
	}
	a.search(privateTextOrID, "a prompt", prompts.String())
	a.search(privateTextOrID, "a letter", fmt.Sprint(a.mail.Letters()))
	for _, service := range a.services {
		if len(service.Accepted()) == 0 {
			a.t.Errorf("%s was sent nothing", service.Type)
		}
		a.search(privateTextOrID, "a message to "+service.Type, fmt.Sprint(service.Accepted()))
	}
}

func (a *audit) searchTables() {
	for _, table := range a.sql("select table_name from information_schema.tables where table_schema = '%s' and table_name <> 'spans'", a.Schema) {
		private := privateText // an id is the key of a result
		if slices.Contains([]string{"runs", "alerts", "outbox"}, table) {
			private = privateTextOrID
		}
		a.search(private, "the table "+table, strings.Join(a.sql("select * from %s.%s", a.Schema, table), "\n"))
	}
}
