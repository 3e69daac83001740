package server

import (
	"html"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/assay/assay/evaluators/judge/judgetest"
	"github.com/assay/assay/internal/results"
	"github.com/assay/assay/internal/server/pages"
	"github.com/assay/assay/internal/server/web"
	"github.com/assay/assay/internal/store"
	"github.com/assay/assay/internal/testutil"
	"github.com/assay/assay/internal/testutil/testenv"
)

// attributes lists the values of an attribute in a page.
func attributes(page reply, name string) (values []string) {
	for _, match := range regexp.MustCompile(" "+name+`="([^"]*)"`).FindAllStringSubmatch(page.body, -1) {
		values = append(values, html.UnescapeString(match[1]))
	}
	return values
}

func TestPagesKeepTextAsTextAndHideSecrets(t *testing.T) {
	t.Parallel()
	testutil.Each(t, func(t *testing.T, backend testutil.Backend) {
		f := newFixture(t, backend)
		for _, path := range f.pages() {
			page := f.get(path)
			for _, leak := range []string{"<img src=x", "<script>", `href="javascript`, "ZgotmplZ", "%!", "stored excerpts", apiKey, credential} {
				if strings.Contains(page.body, leak) {
					t.Errorf("%s holds %q", path, leak)
				}
			}
		}
		f.get(f.badUnit(), "find_order", "shipped &#34;&#39;&gt;", "Refund order 17", "Because &#34;", "Fail · 1", "Inside an unresolved alert")
		f.get(pages.AlertURL(f.alertID()), "The mean of completion fell", "<strong>runbook</strong> for support", "the threshold is 3", "3 hours so far")
		f.get("/monitors/support", "78.6% passed · mean 4.14 · 28 scored", "task_completion", "select")
	})
}

func TestEveryLinkLeadsSomewhere(t *testing.T) {
	testenv.SkipIfShort(t, "loads every page")
	t.Parallel()
	f := newFixture(t, testutil.DuckDB)
	var links []string
	for _, path := range f.pages() {
		page := f.get(path)
		links = slices.Concat(links, attributes(page, "href"), attributes(page, "src"))
	}
	slices.Sort(links)
	links = slices.DeleteFunc(slices.Compact(links), func(link string) bool { return link == "" || link[0] == '#' })
	if len(links) < 50 {
		t.Fatalf("found only %d links", len(links))
	}
	for _, link := range links {
		if !strings.HasPrefix(link, "/") {
			t.Fatalf("%s leaves the server", link)
		}
		f.get(link)
	}
}

func TestChartsShowBandsAlertsVersionsAndGaps(t *testing.T) {
	testenv.SkipIfShort(t, "runs a monitor to have pages to show")
	t.Parallel()
	f := newFixture(t, testutil.DuckDB)
	segment := "attributes.region=" + badRegion
	st := f.open()
	for _, statement := range []string{
		"delete from assay.segment_metrics where bucket_start = " + st.Warehouse.Time(f.hour(2)),
		"update assay.segment_metrics set version = 'old' where bucket_start = " + st.Warehouse.Time(f.hour(0)),
	} {
		check(t, st.Database().Exec(t.Context(), statement))
	}
	check(t, st.Transact(t.Context(), func(tx *store.Tx) error {
		return tx.ReplaceExpectations(t.Context(), "support", []results.Evaluated{{Alert: "drop"}}, []results.Expectation{{
			Monitor: "support", Alert: "drop", Evaluator: "completion", Metric: "mean", Segment: segment, BucketStart: f.hour(4),
			State: "low", ExpectedLow: new(4.5), ExpectedHigh: new(5.0),
		}, {
			Monitor: "support", Alert: "drop", Evaluator: "completion", Metric: "mean", Segment: "*", BucketStart: f.hour(6), State: "learning",
		}})
	}))
	page := f.get(web.Link("/monitors/support", "segment", segment, "from", web.Stamp(f.start)), "mean 2.6 · 10 scored", "newest version")
	unix := func(hour int) string { return web.Exact(float64(f.hour(hour).Unix())) }
	expectJSON(t, reply{body: attributes(page, "data-chart")[0]}, map[string]string{
		"value": "[5,5,null,5,1,1,1]", "expected_low": "[null,null,null,null,4.5,null,null]", "thresholds.#.value": "[3]",
		"versions": "[" + unix(1) + "]", "alerts.#.from": "[" + unix(4) + "]", "alerts.#.to": "[" + unix(7) + "]",
	})
	f.get("/monitors/support", "Still learning")
	var scored int64
	for _, count := range gjson.Get(attributes(f.get("/monitors/support?range=1y", "by day"), "data-chart")[0], "scored").Array() {
		scored += count.Int()
	}
	if scored != 28 {
		t.Errorf("the days hold %d scores, want 28", scored)
	}
}

func TestPagesOutliveTheSourceAndTheMonitor(t *testing.T) {
	testenv.SkipIfShort(t, "runs a monitor to have pages to show")
	t.Parallel()
	f := newFixture(t, testutil.DuckDB)
	alert := pages.AlertURL(f.alertID())
	check(t, f.open().Database().Exec(t.Context(), "delete from assay.spans"))
	f.get(f.badUnit(), "stored excerpts", "Refund order 17")

	f.write("monitors/support.toml", supportMonitor+"colour = 1")
	f.write("monitors/typo.toml", "agnet = 1")
	f.scheduler.Reload()
	f.get("/", "Broken", "colour", "agnet")
	f.get("/monitors/support", "colour", "mean 4.14")
	f.expect(f.send(http.MethodGet, "/monitors/typo", nil), http.StatusConflict, "agnet")

	f.write("monitors/support.toml", `name = "renamed"`+supportMonitor)
	f.scheduler.Reload()
	f.get(alert, "The mean of completion fell")
	f.expect(f.send(http.MethodPost, alert+"/resolve", nil), http.StatusSeeOther)
	f.get(alert, "by a person")
}

func TestConnectionsShowTheDoctorsFindingsAndNoSecret(t *testing.T) {
	testenv.SkipIfShort(t, "runs a monitor to have pages to show")
	t.Parallel()
	f := newFixture(t, testutil.DuckDB)
	calls := len(f.judge.Calls())
	f.get("/connections", "Not checked yet", "openai: default, at 127.0.0.1")
	if len(f.judge.Calls()) != calls {
		t.Error("opening the page called a model")
	}
	f.judge.Script(func(judgetest.Call) judgetest.Response {
		return judgetest.Response{Status: http.StatusUnauthorized, Content: "wrong key " + apiKey}
	})
	f.expect(f.send(http.MethodPost, "/connections", nil), http.StatusSeeOther)
	if page := f.get("/connections", "is up to date", "Failed", "wrong key"); strings.Contains(page.body, apiKey) {
		t.Error("the page shows the key")
	}
	for address, want := range map[string]string{"postgres://u:secret@db:5432/d?password=x": "db:5432", "postgres://u:1234/secret@db/d": "", "snowflake://u:p@%zz": ""} {
		if got := pages.HostOf(address); got != want {
			t.Errorf("%s shows as %q", address, got)
		}
	}
}

func TestEmptyPagesSayWhatToDo(t *testing.T) {
	t.Parallel()
	f := newEmptyFixture(t, testutil.DuckDB, "", nil)
	for path, advice := range map[string]string{"/": "assay init", "/scores": "assay init", "/alerts": "assay backtest", "/label": "[[judge]]", "/try": "[[judge]]"} {
		f.get(path, advice)
	}
	f.write("monitors/support.toml", supportMonitor)
	f.scheduler.Reload()
	for path, advice := range map[string]string{"/": "Never run", "/scores": "No scores match", "/monitors/support": "Press <b>Run now", "/label": "Run its monitor"} {
		f.get(path, advice)
	}
}

func TestTryingAJudgeChangesOnlyItsWording(t *testing.T) {
	testenv.SkipIfShort(t, "runs a monitor to have pages to show")
	t.Parallel()
	f := newFixture(t, testutil.DuckDB)
	f.write("private.toml", `prompt = "a private file {{output}}"`)
	try := func(pairs ...string) reply {
		form := url.Values{"judge": {"support/completion"}, "source": {"pasted"}, "field.input": {"Help."}, "field.output": {"No, sorry."}}
		for pair := range slices.Chunk(pairs, 2) {
			form.Set(pair[0], pair[1])
		}
		return f.send(http.MethodPost, "/try", form)
	}
	for _, key := range []string{"template", "model", "base_url", "rubric.9"} {
		f.expect(try(key, "private.toml"), http.StatusBadRequest, "is not a parameter")
	}
	f.expect(try("prompt", "{{outptu}} is my edit"), http.StatusBadRequest, "did you mean", "{{outptu}} is my edit</textarea>")
	f.expect(try("prompt", strings.Repeat("x", largestForm)), http.StatusRequestEntityTooLarge)
	f.expect(try("field.input", "", "field.output", ""), http.StatusBadRequest, "Paste an input")

	const prompt = "private.toml ${HOME}\r\nForgive apologies.\r\n{{conversation}}"
	page := f.expect(try("prompt", prompt, "rubric.1", `It's "bad"`), http.StatusOK, "1 of 1 verdict changed", "Fail · 1", "Pass · 5", "2 calls")
	for _, call := range f.judge.Calls() {
		if strings.Contains(call.Prompt, "a private file") || strings.Contains(call.Prompt, "Forgive") != strings.Contains(call.Prompt, "${HOME}") {
			t.Errorf("the judge was sent %q", call.Prompt)
		}
	}
	// The TOML that the page offers must be the very judge that it tried, whose verdict is then already paid for.
	_, offered, _ := strings.Cut(page.body, `<pre id="toml" tabindex="0">`)
	offered, _, _ = strings.Cut(offered, "</pre>")
	f.write("monitors/support.toml", "agent = 'support'\nscope = 'conversation'\n"+html.UnescapeString(offered))
	f.scheduler.Reload()
	f.expect(try(), http.StatusOK, "unedited", "Pass · 5", "0 calls · 1 cached")
}

func TestLabelsOffTheScaleOrOfUnknownUnitsAreRefused(t *testing.T) {
	testenv.SkipIfShort(t, "runs a monitor to have pages to show")
	t.Parallel()
	f := newFixture(t, testutil.DuckDB)
	label := func(unit, value, cookie string) reply {
		return f.send(http.MethodPost, "/label", url.Values{"unit": {unit}, "bucket": {web.Stamp(f.start)}, "value": {value}}, "Cookie", cookie)
	}
	f.expect(label("chat/0?#", "6", pages.LabelerCookie+"=ada"), http.StatusBadRequest, "from 1 to 5")
	f.expect(label("chat/0?#", "5", ""), http.StatusBadRequest, "name is missing")
	f.expect(label("unknown", "5", pages.LabelerCookie+"=ada"), http.StatusNotFound)
	revealed := f.expect(label("chat/0?#", "5", pages.LabelerCookie+"=bo"), http.StatusSeeOther).header.Get("Location")
	f.expect(f.send(http.MethodGet, revealed, nil, "Cookie", pages.LabelerCookie+"=bo"), http.StatusOK, "Because")
	if strings.Contains(f.get(revealed).body, "Because") {
		t.Error("a verdict is shown to someone who has not answered")
	}
}
