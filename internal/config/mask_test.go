package config

import (
	"os"
	"testing"
	"testing/fstest"
)

func load(t *testing.T, files map[string]string) *Project {
	t.Helper()
	folder := fstest.MapFS{}
	for name, text := range files {
		folder[name] = &fstest.MapFile{Data: []byte(text)}
	}
	dir := t.TempDir()
	if err := os.CopyFS(dir, folder); err != nil {
		t.Fatal(err)
	}
	p, err := Load(Options{Dir: dir})
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func TestMaskHidesWhatAnyPartOfTheProjectNames(t *testing.T) {
	t.Parallel()
	p := load(t, map[string]string{
		"assay.toml":           "redact = 'card'\n[warehouse]\nurl = 'postgres://app:opensesame@db/x'",
		"monitors/good.toml":   "agent = 'a'\nredact = 'email'\n[[check]]\nname = 'c'\ntype = 'sql'\nsql = 'true'",
		"monitors/broken.toml": `redact = [{ pattern = 'ACCT-\d+' }]`,
	})
	if len(p.Monitors) != 1 || len(p.Broken) != 1 {
		t.Fatalf("want one good monitor and one broken, got %v", p.Problems())
	}
	got := p.Mask("opensesame, 4111 1111 1111 1111, ann@example.com, ACCT-77, sk-a1B2c3D4e5F6g7H8i9J0, +1 415 555 0100")
	want := "[secret], [masked card], [masked email], [masked], [masked credential], +1 415 555 0100"
	if got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestMaskHidesWhatIsLeftOfACutValue(t *testing.T) {
	t.Parallel()
	p := load(t, nil)
	for text, want := range map[string]string{
		`"pay with 4111 1111 11…" is not a time`: `"pay with [masked]…" is not a time`,
		`"write to ann@exam…" is not a time`:     `"write to [masked]…" is not a time`,
		`Error: wait a little... or not…`:        `Error: wait a little... or not…`,
	} {
		if got := p.Mask(text); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}
