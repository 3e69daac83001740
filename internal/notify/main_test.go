package notify

import (
	"context"
	"crypto/tls"
	"encoding/pem"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/assay/assay/internal/alert"
	"github.com/assay/assay/internal/results"
	"github.com/assay/assay/internal/testutil/testenv"
	"github.com/assay/assay/monitors"
)

// certificate is for 127.0.0.1, and is trusted as a company's own authority would be.
var certificate *tls.Config

func TestMain(m *testing.M) {
	server := httptest.NewTLSServer(nil)
	server.Close()
	certificate = &tls.Config{Certificates: server.TLS.Certificates}
	dir, _ := os.MkdirTemp("", "assay-ca")
	defer os.RemoveAll(dir)
	if err := os.WriteFile(filepath.Join(dir, "ca.pem"), pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600); err != nil {
		panic(err)
	}
	os.Setenv("SSL_CERT_FILE", filepath.Join(dir, "ca.pem"))
	testenv.Main(m)
}

var noon = time.Date(2026, 3, 2, 12, 0, 0, 0, time.UTC)

func parse(settings, keys string) (Origin, monitors.Problems) {
	var problems monitors.Problems
	o := Origin{Settings: monitors.ParseSettings([]byte(settings), "", os.LookupEnv, &problems)}
	o.Mask = o.Settings.Scrub
	o.Monitor = monitors.Parse("monitors/quality.toml", []byte("agent = 'support'\n"+keys+"\n[[check]]\nname = 'is_json'\ntype = 'json_valid'"), &problems)
	o.Monitor.CheckAgainst(o.Settings, &problems)
	return o, problems
}

func origin(t testing.TB, settings, keys string) Origin {
	t.Helper()
	o, problems := parse(settings, keys)
	must(t, problems.Err())
	return o
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func contains(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}

func opened(condition, id string) alert.Change {
	return alert.Change{Event: alert.Opened, Send: true, Alert: results.Alert{
		AlertID: id, Monitor: "quality", Alert: condition, Evaluator: "is_json", Segment: "model=" + id, Metric: "pass_rate",
		Summary: "pass_rate of is_json fell to 0.41, from 0.9.", FirstBucket: noon, LastBucket: noon,
	}}
}

func resolved(condition, id string) alert.Change {
	change := opened(condition, id)
	change.Event = alert.Resolved
	change.Resolution = results.ResolvedByRecovery
	return change
}

// messageWith has the same text wherever a trace can put any.
func messageWith(o Origin, text string, alerts int) *Message {
	a := opened("low-json", "a1")
	a.Segment = text
	a.Summary = results.Text(text)
	a.Cause = results.Text(text)
	a.JudgeNote = results.Text(text)
	s := results.Score{TraceID: results.Text(text), Label: results.Text(text), Reasoning: results.Text(text), Input: &text, Output: &text}
	for _, id := range []string{"1", "2", "3", "4"} {
		s.UnitID = id + text
		a.Examples = append(a.Examples, s)
	}
	m := o.alertMessage(context.Background(), AlertOpened, slices.Repeat([]alert.Change{a}, alerts), noon)
	m.ID = "msg_1"
	m.Incident = "inc_1"
	return m
}
