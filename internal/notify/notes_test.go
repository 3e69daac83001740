package notify

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/assay/assay/internal/prose"
	"github.com/assay/assay/internal/testutil/testenv"
)

func TestNotesInSlackAndAsPlainText(t *testing.T) {
	t.Parallel()
	for _, c := range [][3]string{
		{"# Steps\n\n2. *look*\n3. run `a<b`\n   - again", "*Steps*\n\n2. _look_\n3. run `a&lt;b`\n    • again", "Steps\n\n2. look\n3. run a<b\n    • again"},
		{"<@U12AB> <@U12AB|ana> @U12AB <#C1|ops>", "<@U12AB> <@U12AB> <@U12AB> <#C1>", "@U12AB @ana @U12AB #ops"},
		{"<!here> and <!subteam^S1|@leads>, @S0AB1 or @channel!", "<!here> and <!subteam^S1>, <!subteam^S0AB1> or <!channel>!", "@here and @leads, @S0AB1 or @channel!"},
		{"ana@here.com `@here` \\*a\\* &amp; b_c_d", "ana@here.com `@here` *a* &amp; b_c_d", "ana@here.com @here *a* & b_c_d"},
		{"See https://w.example/a_b?x=1&y=2.", "See <https://w.example/a_b?x=1&amp;y=2|https://w.example/a_b?x=1&amp;y=2>.", "See https://w.example/a_b?x=1&y=2."},
		{"[x](javascript:alert(1)) <b>y</b>", "x &lt;b&gt;y&lt;/b&gt;", "x <b>y</b>"},
		{"```\nkubectl undo\n```", "`kubectl undo`", "kubectl undo"},
	} {
		body := parseMarkdown(c[0])
		var sections []string
		for _, p := range body {
			sections = append(sections, slackSections(p)...)
		}
		if got := strings.Join(sections, "\n\n"); got != c[1] {
			t.Errorf("%q in Slack is %q, want %q", c[0], got, c[1])
		}
		if got := plainText(body); got != c[2] {
			t.Errorf("%q as text is %q, want %q", c[0], got, c[2])
		}
	}
}

func TestAuthorsComeFromKeysOrGit(t *testing.T) {
	t.Parallel()
	if _, err := exec.LookPath("git"); err != nil {
		testenv.Missing(t, "git")
	}
	const notes = "notes = '{{created_by}}, {{updated_by}}, {{updated_at}}'\n"
	dir := t.TempDir()
	expect := func(keys, want string) {
		t.Helper()
		o := origin(t, "", notes+keys)
		o.Dir = dir
		if got := plainText(parseMarkdown(o.Notes(t.Context(), "", "", ""))); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	expect("", "unknown, unknown, unknown")
	git := func(args ...string) {
		cmd := exec.Command("git", append([]string{"-C", dir, "-c", "user.name=x", "-c", "user.email=x@example.com"}, args...)...)
		cmd.Env = append(os.Environ(), "GIT_CONFIG_GLOBAL="+os.DevNull)
		must(t, cmd.Run())
	}
	git("init")
	must(t, os.Mkdir(filepath.Join(dir, "monitors"), 0o755))
	for _, author := range []string{"Ana Silva", "[bot](https://e.example) @channel"} {
		must(t, os.WriteFile(filepath.Join(dir, "monitors", "quality.toml"), []byte(author), 0o600))
		git("add", ".")
		git("commit", "-m", "x", "--author", author+" <a@example.com>", "--date", "2026-02-03T12:00:00Z")
	}
	expect("", "Ana Silva, [bot](https://e.example) channel, 2026-02-03")
	expect("updated_by = 'Bo'\nupdated_at = 2026-03-01", "Ana Silva, Bo, 2026-03-01")
}

func FuzzNotes(f *testing.F) {
	f.Add("# a\n> *b* [c](https://d) <@U1|e>\n\n1. `f`\n\n<div>\n")
	f.Fuzz(func(t *testing.T, notes string) {
		for _, block := range slackPayload(&Message{Event: MonitorFailing, Failure: "run", Notes: prose.Clip(notes, notesLength)}).Blocks {
			if length := utf8.RuneCountInString(block.Text.Text); length == 0 || length > slackSectionLength {
				t.Fatalf("a section has %d characters", length)
			}
		}
	})
}
