package server

import (
	"encoding/csv"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/tidwall/gjson"

	"github.com/assay/assay/internal/results"
	"github.com/assay/assay/internal/server/api"
	"github.com/assay/assay/internal/server/web"
	"github.com/assay/assay/internal/spreadsheet"
	"github.com/assay/assay/internal/testutil"
	"github.com/assay/assay/internal/testutil/testenv"
)

func expectJSON(t *testing.T, got reply, want map[string]string) {
	t.Helper()
	for path, value := range want {
		if found := gjson.Get(got.body, path).String(); found != value {
			t.Errorf("%s = %s, want %s", path, found, value)
		}
	}
}

func TestTheDocsRequestsAreAnswered(t *testing.T) {
	t.Parallel()
	page := must(os.ReadFile(filepath.Join(testenv.Root(t), "docs", "api.md")))
	f := newEmptyFixture(t, testutil.DuckDB, "", map[string]string{"support-quality": supportMonitor})
	examples := regexp.MustCompile(`(?m)^curl (?:-X (\w+))?.*://[^/]+([^'\n]+)`).FindAllStringSubmatch(string(page), -1)
	for _, example := range examples {
		if got := f.send(example[1], example[2], nil); got.status/100 != 2 {
			t.Errorf("%s: %d %s", example[0], got.status, got.body)
		}
	}
	if len(examples) != strings.Count(string(page), "curl ") {
		t.Errorf("only %d examples were understood", len(examples))
	}
}

func TestAPI(t *testing.T) {
	t.Parallel()
	testutil.Each(t, func(t *testing.T, backend testutil.Backend) {
		f := newFixture(t, backend)
		expectJSON(t, f.get("/api/monitors"), map[string]string{
			"#": "1", "0.monitor": "support", "0.health": "ok", "0.open_alerts": "1", "0.evaluations": "84",
			"0.published_until": web.Stamp(f.hour(7)), "0.last_run.judge_calls": "28", "0.alert_rate": "0.125",
		})
		expectJSON(t, f.get("/api/metrics?monitor=support&evaluator=completion&from="+web.Stamp(f.hour(3))), map[string]string{"#.mean": "[5,3,3,3]", "0.segment": "*"})
		expectJSON(t, f.get("/api/metrics?monitor=support&evaluator=completion&by=segment&from="+web.Stamp(f.hour(6))), map[string]string{
			"#.mean": "[1,5]", `0.segment_values.attributes\.region`: badRegion,
		})
		for parameters, want := range map[string]int{
			"": 84, "evaluator=completion": 28, "outcome=failed": 12, "outcome=passed": 72, "outcome=error": 0, "evaluator=completion&max=1": 6,
			"evaluator=completion&min=1.5": 22, "segment=attributes.region%3Dus": 42, "text=I+AM+SORRY": 18, "text=chat/3%3F%23": 3, "text=%25": 0,
			"text=%27%5C%00": 0, "unit=chat/3%3F%23": 3, "to=" + web.Stamp(f.hour(1)): 12, "from=" + f.hour(6).Format("2006-01-02T15:04+00:00"): 12,
		} {
			if got := gjson.Get(f.get("/api/scores?monitor=support&"+parameters).body, "#").Int(); int(got) != want {
				t.Errorf("%s: %d scores, want %d", parameters, got, want)
			}
		}
		expectJSON(t, f.get("/api/scores?monitor=support&evaluator=completion&order=worst&limit=7"), map[string]string{"#.value": "[1,1,1,1,1,1,5]"})
		for page, want := range map[string]string{"limit=5": "[1,1,1,1,1]", "limit=3&offset=4": "[1,1,5]"} {
			expectJSON(t, f.get("/api/scores?monitor=support&evaluator=completion&order=worst&range=1y&"+page), map[string]string{"#.value": want})
		}

		seen := map[string]bool{}
		for next := "/api/scores?monitor=support&limit=25"; next != ""; {
			page := f.get(next)
			for _, score := range gjson.Parse(page.body).Array() {
				seen[score.Get("[evaluator,unit_id]").Raw] = true
			}
			next, _, _ = strings.Cut(strings.TrimPrefix(page.header.Get("Link"), "<"), ">")
		}
		if len(seen) != 84 {
			t.Errorf("the pages hold %d different scores, want 84", len(seen))
		}

		started := f.expect(f.send(http.MethodPost, "/api/monitors/support/run", nil), http.StatusAccepted)
		f.get(started.header.Get("Location"), `"monitor":"support"`)
		f.awaitIdle()
		expectJSON(t, f.get(started.header.Get("Location")), map[string]string{"status": "ok", "judge_calls": "4"})
		expectJSON(t, f.get("/api/runs?monitor=support"), map[string]string{"#.judge_calls": "[4,28]"})

		alert := "/api/alerts/" + f.alertID()
		expectJSON(t, f.get(alert), map[string]string{"state": "open", "examples.#.value": "[1,1,1,1,1,1]"})
		f.expect(f.send(http.MethodPost, alert+"/acknowledge", nil), http.StatusOK, `"state":"acknowledged"`)
		expectJSON(t, f.get("/api/alerts?state=unresolved"), map[string]string{"#": "1"})
		f.expect(f.send(http.MethodPost, alert+"/resolve", nil), http.StatusOK, `"state":"resolved"`)
		f.expect(f.send(http.MethodPost, alert+"/acknowledge", nil), http.StatusConflict, "already resolved")
		expectJSON(t, f.get("/api/alerts?state=unresolved"), map[string]string{"#": "0"})
	})
}

func TestBadRequestsSayWhy(t *testing.T) {
	t.Parallel()
	f := newFixture(t, testutil.DuckDB)
	for path, want := range map[string]string{
		"/api/scores":                                                "400 monitor is required",
		"/api/scores?monitor=supprt":                                 `404 did you mean "support"?`,
		"/api/scores?monitor=support&evaluater=x":                    `400 did you mean "evaluator"?`,
		"/api/scores?monitor=support&limit=0":                        "400 limit must be a whole number from 1 to 1000",
		"/api/scores?monitor=support&min=NaN":                        "400 min must be a number",
		"/api/scores?monitor=support&text=a&text=b":                  "400 text is given more than once",
		"/api/scores?monitor=support&text=%zz":                       "400 the query string cannot be read",
		"/api/scores.csv?monitor=support&outcome=faild":              `400 did you mean "failed"?`,
		"/api/metrics?monitor=support&from=yesterday":                `400 "yesterday" is not a time`,
		"/api/metrics?monitor=support&from=0001-01-02":               "400 from must be in the years",
		"/api/metrics?monitor=support&from=2026-03-02&to=2026-03-01": "400 from must be before to",
		"/api/monitors?range=1y":                                     `400 range cannot be "1y"`,
		"/api/alerts/none":                                           `404 alert "none"`,
		"/api/runs/none":                                             `404 run "none"`,
		"/api/nothing":                                               "404 There is nothing at /api/nothing",
		"/api/monitors/support/run":                                  "405 takes POST, not GET",
	} {
		got := f.send(http.MethodGet, path, nil)
		status, text, _ := strings.Cut(want, " ")
		if message := gjson.Get(got.body, "error").Str; fmt.Sprint(got.status) != status || !strings.Contains(message, text) {
			t.Errorf("%s: got %d %q, want %s", path, got.status, message, want)
		}
	}
	for _, page := range f.pages() {
		f.expect(f.send(http.MethodGet, web.Relink(must(url.Parse(page)), "colour", "red"), nil), http.StatusBadRequest, "is not a parameter")
	}
	f.get("/alerts/" + f.alertID() + "?utm_source=mail")
}

func TestExportIsWholeAndSafeInASpreadsheet(t *testing.T) {
	testenv.SkipIfShort(t, "runs a monitor to have pages to show")
	t.Parallel()
	f := newFixture(t, testutil.DuckDB)
	read := func(parameters string) [][]string {
		text, marked := strings.CutPrefix(f.get("/api/scores.csv?monitor=support"+parameters).body, spreadsheet.ByteOrderMark)
		if !marked {
			t.Error("no byte order mark")
		}
		return must(csv.NewReader(strings.NewReader(text)).ReadAll())
	}
	if all, none := read(""), read("&outcome=error"); len(all) != 85 || len(none) != 1 {
		t.Errorf("got %d and %d rows, want 85 and the header alone", len(all), len(none))
	}
	rows := read("&evaluator=completion&order=worst")
	got := map[string]string{}
	for _, name := range []string{"value", "passed", "output", "bucket_start"} {
		got[name] = rows[1][slices.Index(rows[0], name)]
	}
	want := map[string]string{"value": "1", "passed": "false", "output": "'=1+1 I am sorry, I cannot do that. " + markup, "bucket_start": web.Stamp(f.hour(6))}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

// The file must list the routes, their parameters and every key that they answer with.
func TestOpenAPIDescribesTheAPI(t *testing.T) {
	testenv.SkipIfShort(t, "runs a monitor to have pages to show")
	t.Parallel()
	f := newFixture(t, testutil.DuckDB)
	text := f.get("/api/openapi.json").body
	document := gjson.Parse(text)
	compiler := jsonschema.NewCompiler()
	check(t, compiler.AddResource("urn:api", must(jsonschema.UnmarshalJSON(strings.NewReader(text)))))
	resolve := func(value gjson.Result) gjson.Result {
		if ref := value.Get("$ref").Str; ref != "" {
			return document.Get(strings.ReplaceAll(ref[2:], "/", "."))
		}
		return value
	}
	routes := map[string]bool{"GET /healthz": true, "GET /metrics": true}
	for _, route := range api.Routes {
		routes[route.Pattern] = true
	}
	fill := strings.NewReplacer("{name}", "support", "alerts/{id}", "alerts/"+f.alertID(), "runs/{id}", "runs/"+decode[[]results.Run](f.get("/api/runs"))[0].RunID)
	document.Get("paths").ForEach(func(path, item gjson.Result) bool {
		method := strings.ToUpper(item.Get("@keys.0").Str)
		operation := item.Get("@values.0")
		if !routes[method+" "+path.Str] {
			t.Fatalf("%s %s is not served", method, path.Str)
		}
		delete(routes, method+" "+path.Str)
		parameters := url.Values{}
		for _, parameter := range operation.Get("parameters").Array() {
			parameter = resolve(parameter)
			if parameter.Get("in").Str == "query" {
				parameters.Set(parameter.Get("name").Str, map[bool]string{true: "support"}[parameter.Get("required").Bool()])
			}
		}
		status := operation.Get("responses.@keys.0")
		got := f.expect(f.send(method, fill.Replace(path.Str)+"?"+parameters.Encode(), nil), int(status.Int()))
		f.awaitIdle()
		shape := operation.Get("responses." + status.Str + ".content.application/json.schema")
		if shape.Get("items").Exists() {
			shape = shape.Get("items")
			got.body = gjson.Get(got.body, "0").Raw
		}
		if ref := shape.Get("$ref").Str; ref != "" {
			id := "urn:strict:" + operation.Get("operationId").Str
			check(t, compiler.AddResource(id, map[string]any{"$ref": "urn:api" + ref, "unevaluatedProperties": false}))
			if err := compiler.MustCompile(id).Validate(must(jsonschema.UnmarshalJSON(strings.NewReader(got.body)))); err != nil {
				t.Errorf("%s: %v", path.Str, err)
			}
		}
		return true
	})
	if len(routes) > 0 {
		t.Errorf("openapi.json lacks %q", slices.Collect(maps.Keys(routes)))
	}
}
