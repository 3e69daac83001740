//go:build fault

package fault

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/assay/assay/evaluators/judge/judgetest"
	"github.com/assay/assay/internal/notify/notifytest"
	"github.com/assay/assay/internal/testutil"
	"github.com/assay/assay/monitors"
)

// Every planted secret has the word in it, or else is its base64.
var leak = regexp.MustCompile(`(?i).{0,120}(planted|` + strings.TrimPrefix(notifytest.SigningSecret, "whsec_") + `|` +
	base64.RawStdEncoding.EncodeToString([]byte("public:plantedLangfuseKey")) + `).{0,80}`)

const plantedToken = "plantedServerToken"

// echo is what a careless service puts in an error: each word of each header.
func echo(header http.Header) string {
	return "refused: " + strings.Join(strings.Fields(fmt.Sprint(header.Values("Authorization"), header.Values("X-Team"), header.Values("X-Api-Key"), header.Values("X-Goog-Api-Key"))), ",")
}

// TestSecretsAppearNowhere uses the product with a secret in every
// setting that takes one, first with services that work and then with ones that
// repeat what they are sent, and searches all that it prints, serves and stores.
func TestSecretsAppearNowhere(t *testing.T) {
	s := newSite(t, testutil.Postgres)
	model := judgetest.New(t)
	mail := notifytest.StartMail(t, nil, false)
	s.insertBadHour()
	careless := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(http.StatusUnauthorized)
		fmt.Fprintf(w, `{"message":%q,"error":{"code":401,"message":%[1]q}}`, echo(r.Header))
	}))
	defer careless.Close()
	if !strings.Contains(s.URL, "assay@") {
		t.Skip("skipped: needs the tests' own Postgres, which ignores passwords")
	}
	s.URL = strings.Replace(s.URL, "assay@", "assay:plantedWarehousePassword@", 1)
	settings := agentTable + fmt.Sprintf("[warehouse]\nurl = %q\n[server]\ntoken = %q\n", s.URL, plantedToken) +
		fmt.Sprintf("[langfuse]\nurl = %q\npublic_key = 'public'\nsecret_key = 'plantedLangfuseKey'\n", careless.URL) +
		model.Settings("default") + "api_key = '${MODEL_KEY}'\nheaders.X-Team = 'Token ${TEAM_KEY}'\n" + mail.TOML("email", "ana@example.com")
	var tables []string
	for _, provider := range []string{"anthropic", "gemini", "azure"} {
		tables = append(tables, fmt.Sprintf("[models.%s]\nprovider = %[1]q\nmodel = 'm'\nbase_url = %q\napi_key = 'plantedKeyFor%[1]s'\n", provider, careless.URL))
		s.write("monitors/"+provider+".toml", "notify = ['all']\nnotify_failures = true"+strings.Replace(monitorTables, "scale =", "model = '"+provider+"'\nscale =", 1))
	}
	var services []*notifytest.Service
	for _, name := range []string{"slack", "teams", "pagerduty", "webhook"} {
		services = append(services, notifytest.Start(t, name))
		tables = append(tables, services[len(services)-1].TOML(name))
	}
	settings += strings.Join(tables, "") + "headers.Authorization = 'Bearer plantedTicketToken'\n[audiences]\nall = ['slack', 'teams', 'pagerduty', 'webhook', 'email']\n"
	checkEverySecretIsPlanted(t, settings)
	s.write("assay.toml", settings)
	const keys = "notify = ['all']\nnotify_failures = true\nexport = ['langfuse']"
	s.write("monitors/m.toml", keys+monitorTables)

	search := func(where, text string) {
		t.Helper()
		if found := leak.FindString(text); found != "" {
			t.Errorf("%s has a secret: %s", where, found)
		}
	}
	how := launch{variables: []string{"MODEL_KEY=plantedModelKey", "TEAM_KEY=plantedTeamKey"}}
	use := func(commands ...string) (printed string) {
		for _, command := range commands {
			p := s.start(how, strings.Fields(command)...)
			p.wait()
			if strings.Contains(p.String(), "--help`") {
				t.Errorf("assay %s was not understood: %s", command, p)
			}
			search("assay "+command, p.String())
			printed += p.String()
		}
		return printed
	}
	use("run m")
	alert := s.sql("select alert_id from assay.alerts where segment = '*'")[0]
	if len(mail.Letters()) != 1 {
		t.Fatalf("%d letters were sent", len(mail.Letters()))
	}
	model.Script(func(call judgetest.Call) judgetest.Response {
		return judgetest.Response{Status: http.StatusBadRequest, Content: echo(call.Header)}
	})
	s.write("monitors/m.toml", keys+strings.Replace(monitorTables, "How good", "How bad", 1))
	use("run anthropic")
	for _, service := range services {
		service.Fail(http.StatusForbidden)
	}
	s.insert([]string{"('late', 's', 'model-a', now() - interval '80 minutes', now(), 'reply late')"})
	printed := use("explain "+alert, "run", "run --format json", "run --dry-run", "--help", "serve --help", "validate", "doctor", "doctor --format json",
		"agents", "compile m", "preview m", "preview gemini --format json", "status", "status --format json", "alerts", "backtest m", "dataset m",
		"alerts resolve "+alert, "load langfuse:// --agent other")
	if !strings.Contains(printed, "refused: ") || !strings.Contains(printed, "403 Forbidden") {
		t.Errorf("the services' errors were never shown, so nothing was tested:\n%s", printed)
	}

	server, address := s.serve(how)
	request(t, http.MethodPost, address+"/api/monitors/azure/run", plantedToken, "")
	request(t, http.MethodPost, address+"/connections", plantedToken, "")
	eventually(t, "the server has run the monitor", func() bool { return strings.Contains(server.String(), "azure: failed") })
	for page := range strings.FieldsSeq("/ /monitors/m /monitors/azure /scores?monitor=m /alerts /alerts/" + alert + " /connections /try /metrics /healthz " +
		"/api/monitors /api/monitors/azure /api/monitors/azure/progress /api/runs /api/alerts /api/scores?monitor=m /api/metrics?monitor=m") {
		status, text := request(t, http.MethodGet, address+page, plantedToken, "")
		search(page, text)
		if status != http.StatusOK {
			t.Errorf("%s: status %d", page, status)
		}
	}
	stopCleanly(t, server)
	search("the server's log", server.String())
	for _, table := range s.sql("select table_name from information_schema.tables where table_schema = 'assay'") {
		search("the table "+table, strings.Join(s.sql("select * from assay.%s", table), "\n"))
	}
	for _, service := range services {
		for _, sent := range service.Accepted() {
			search("a message to "+service.Type, strings.Replace(sent.Body, `"routing_key":"`+notifytest.RoutingKey, "", 1))
		}
	}

	// Mistakes in and beside a secret are reported without it.
	for _, url := range []string{"postgres://assay:plantedWrong@/x?host=" + s.Dir, "postgres://assay:planted%zz@/x?host=" + s.Dir, "postgress://assay:plantedWrong@/x"} {
		use("status --warehouse " + url)
	}
	for _, text := range []string{"[server]\ntoken = plantedBare", "[server]\ntoken = 'plantedOpen", "[server]\ntokn = 'plantedTypo'", "[server]\ntoken = ['plantedList']"} {
		s.write("assay.toml", text)
		use("validate")
	}
}

// checkEverySecretIsPlanted fails when a secret setting is added that this test does not use.
func checkEverySecretIsPlanted(t *testing.T, text string) {
	var problems monitors.Problems
	settings := monitors.ParseSettings([]byte(text), "", func(string) (string, bool) { return "planted", true }, &problems)
	must(t, problems.Err())
	planted := map[string]bool{}
	var walk func(reflect.Value)
	walk = func(value reflect.Value) {
		value = reflect.Indirect(value)
		switch value.Kind() {
		case reflect.Map:
			for _, entry := range value.Seq2() {
				walk(entry)
			}
		case reflect.Struct:
			for field, inner := range value.Fields() {
				if name := value.Type().Name() + "." + field.Name; field.Tag.Get("secret") != "" {
					planted[name] = planted[name] || leak.MatchString(fmt.Sprint(inner))
				} else if field.IsExported() {
					walk(inner)
				}
			}
		default:
		}
	}
	walk(reflect.ValueOf(settings))
	for name, found := range planted {
		if !found {
			t.Errorf("no secret is planted in %s", name)
		}
	}
}
