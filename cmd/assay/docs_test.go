package main

import (
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/assay/assay/internal/config"
	"github.com/assay/assay/internal/testutil"
	"github.com/assay/assay/internal/testutil/testenv"
	"github.com/assay/assay/monitors"
)

// manual returns each page of the docs, by its path.
func manual(t *testing.T) map[string]string {
	root := testenv.Root(t)
	paths, _ := filepath.Glob(filepath.Join(root, "docs", "*.md"))
	pages := map[string]string{}
	for _, path := range append(paths, filepath.Join(root, "README.md")) {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		pages[path] = string(text)
	}
	return pages
}

func tomlKeys(kind reflect.Type, add func(string)) {
	switch kind.Kind() {
	case reflect.Pointer, reflect.Slice, reflect.Map:
		tomlKeys(kind.Elem(), add)
	case reflect.Struct:
		for _, field := range reflect.VisibleFields(kind) {
			if key := field.Tag.Get("toml"); key != "" && key != "-" {
				add(key)
				tomlKeys(field.Type, add)
			}
		}
	default:
	}
}

func TestEveryKeyCommandFlagAndColumnIsDocumented(t *testing.T) {
	t.Parallel()
	documented := map[string]bool{}
	for _, page := range manual(t) {
		for _, code := range regexp.MustCompile("(?s)```.*?```|`[^`]+`").FindAllString(page, -1) {
			for _, word := range regexp.MustCompile(`[\w-]+`).FindAllString(code, -1) {
				documented[word] = true
			}
		}
	}
	require := func(name string) {
		if !documented[name] {
			t.Errorf("the docs never mention %s", name)
		}
	}
	tomlKeys(reflect.TypeFor[monitors.Monitor](), require)
	tomlKeys(reflect.TypeFor[monitors.Settings](), require)
	var visit func(*cobra.Command)
	visit = func(cmd *cobra.Command) {
		require(cmd.Name())
		cmd.Flags().VisitAll(func(flag *pflag.Flag) { require("--" + flag.Name) })
		for _, sub := range cmd.Commands() {
			visit(sub)
		}
	}
	visit(newApp().rootCommand())
	s := testutil.DuckDB.Store(t)
	for _, table := range []string{"spans", "scores", "metrics", "segment_metrics", "daily_summary", "alerts", "expectations", "runs", "monitors", "labels"} {
		columns, err := s.Database().Describe(t.Context(), "select * from "+s.Schema+"."+table)
		if err != nil {
			t.Fatal(err)
		}
		for _, column := range columns {
			require(column.Name)
		}
	}
}

// The guide's commands are run. Those of the other pages, and of the deployment files, must at least exist with their flags.
func TestTheDocsCommandsExist(t *testing.T) {
	t.Parallel()
	texts := manual(t)
	for file, command := range map[string]string{"Dockerfile": `CMD (.*)`, "assay.service": `ExecStart=\S+(.*)`, "cronjob.yaml": `args: (.*)`} {
		text, _ := os.ReadFile(filepath.Join(testenv.Root(t), "docs", "deploy", file))
		texts[file] = "assay " + regexp.MustCompile(`[][",]`).ReplaceAllString(regexp.MustCompile(command).FindStringSubmatch(string(text))[1], "")
	}
	lines := 0
	for path, text := range texts {
		for _, line := range regexp.MustCompile("(?m)(?:^ *|`)assay +([a-z][^`#\n]*)").FindAllStringSubmatch(strings.ReplaceAll(text, "\\\n", ""), -1) {
			lines++
			words := strings.Fields(line[1])
			cmd, _, err := newApp().rootCommand().Find(words)
			if err != nil {
				t.Errorf("%s: %s: %v", filepath.Base(path), line[1], err)
			}
			for _, word := range words {
				if name, isFlag := strings.CutPrefix(word, "--"); isFlag && cmd.Flag(name) == nil {
					t.Errorf("%s: `%s` has no flag %s", filepath.Base(path), cmd.CommandPath(), word)
				}
			}
		}
	}
	if lines < 100 {
		t.Errorf("found only %d commands", lines)
	}
}

func TestLinksInTheDocsLeadSomewhere(t *testing.T) {
	t.Parallel()
	pages := manual(t)
	for path, page := range pages {
		for _, link := range regexp.MustCompile(`\]\(([\w./-]*)(?:#([\w-]+))?\)`).FindAllStringSubmatch(page, -1) {
			target := path
			if link[1] != "" {
				target = filepath.Join(filepath.Dir(path), link[1])
			}
			heading := regexp.MustCompile(`(?im)^#+ \W*` + strings.ReplaceAll(link[2], "-", `\W+`) + `\W*$`)
			if _, err := os.Stat(target); err != nil || link[2] != "" && !heading.MatchString(pages[target]) {
				t.Errorf("%s: %s", filepath.Base(path), link[0])
			}
		}
	}
}

// An example may be a part of a file, and so may be wrong only by what it leaves out.
func TestTheDocsTOMLIsValid(t *testing.T) {
	t.Parallel()
	examples := 0
	for path, page := range manual(t) {
		for _, block := range regexp.MustCompile("(?s)```toml\n(.*?)```").FindAllStringSubmatch(page, -1) {
			examples++
			var asSettings, asMonitor monitors.Problems
			p := &config.Project{Settings: monitors.ParseSettings([]byte(block[1]), "", func(string) (string, bool) { return "", false }, &asSettings)}
			p.Parse("monitors/example.toml", []byte(block[1]), &asMonitor)
			omission := regexp.MustCompile(`is required|nothing to evaluate|unknown (audience|channel|evaluator|model)|no such file|none is defined`)
			wrong := func(problems monitors.Problems) bool {
				for _, problem := range problems {
					if !omission.MatchString(problem.Message) {
						return true
					}
				}
				return false
			}
			if wrong(asSettings) && wrong(asMonitor) {
				t.Errorf("%s:\n%s\nas assay.toml: %v\nas a monitor: %v", filepath.Base(path), block[1], asSettings, asMonitor)
			}
		}
	}
	if examples == 0 {
		t.Error("found no examples")
	}
}
