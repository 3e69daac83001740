package doctor

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/assay/assay/internal/config"
	"github.com/assay/assay/monitors"
	"github.com/assay/assay/sql/compile"
)

func projectOf(t *testing.T, settings string) *config.Project {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "assay.toml"), []byte(settings), 0o600); err != nil {
		t.Fatal(err)
	}
	p, err := config.Load(config.Options{Dir: dir})
	if err != nil || p.Problems() != nil {
		t.Fatal(err, p.Problems())
	}
	return p
}

func TestALongReachOverHeavyTrafficIsNamed(t *testing.T) {
	t.Parallel()
	const check = "\nagent = 'a'\ncheck.type = 'json_valid'"
	last := time.Now()
	agent := &Agent{Survey: compile.Survey{Spans: 10_000_000, First: new(last.AddDate(0, 0, -28)), Last: &last}}
	for definition, want := range map[string]string{
		"scope = 'conversation'": "2.5 million spans", "scope = 'conversation'\nmax_duration = '1d'": "", "scope = 'trace'": "", "": "",
	} {
		found := agent.reach(projectOf(t, "").Parse("monitors/m.toml", []byte(definition+check), new(monitors.Problems)))
		if (found == nil) != (want == "") || found != nil && !strings.Contains(found[0].Detail, want) {
			t.Errorf("%s: got %+v", definition, found)
		}
	}
}

func TestAFailureToConnectHoldsNoSecret(t *testing.T) {
	t.Parallel()
	p := projectOf(t, "[warehouse]\nurl = \"postgres://me:hunter22@127.0.0.1/app\"\n")
	findings := Examine(t.Context(), p, func(func(Connected) error) error { return errors.New("hunter22 was refused") })
	if len(findings) != 1 || findings[0].Status != StatusFailed || findings[0].Detail != "[secret] was refused" {
		t.Errorf("got %+v", findings)
	}
}
