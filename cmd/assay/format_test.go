package main

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/assay/assay/dialects"
	"github.com/assay/assay/internal/store"
	"github.com/assay/assay/internal/testutil/testenv"
)

var storedProject = map[string]string{
	"assay.toml": "models.default.provider = 'rule'",
	"monitors/kept.toml": `agent = "support"
scope = "conversation"
segments = ["attributes.region"]
filters = [{ field = "kind", op = "=", value = "llm" }]
judge = [{ name = "completion", template = "task_completion" }]
check = [{ name = "brief", type = "words", max = 8 }]
alert = [{ name = "low", evaluator = "completion", op = "<", threshold = 4 }]`,
	"spans.jsonl": `{"trace_id": "a", "span_id": "1", "conversation_id": "c1", "kind": "llm", "start_time": "2026-03-02T10:10:00Z", "input": "Cancel my order", "output": "I have cancelled your order, and you were not charged.", "attributes": {"region": "eu"}}
{"trace_id": "b", "span_id": "1", "conversation_id": "c2", "kind": "llm", "start_time": "2026-03-02T10:20:00Z", "input": "Where is my parcel? 📦", "output": "Something went wrong.", "attributes": {"region": "us"}}`,
	"labels.csv": "unit_id,evaluator,value,labeler\nc1,completion,5,model\n",
}

var storedRun = []string{"run", "--from=2026-03-02T10:00Z", "--now=2026-03-02T12:00Z", "--format=json"}

// storedRows are the rows of each of users' tables, as JSON values by column.
type storedRows map[string][]map[string]json.RawMessage

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func readStored(t *testing.T, w workspace) storedRows {
	stored := storedRows{}
	for _, table := range []string{"spans", "scores", "metrics", "segment_metrics", "daily_summary", "alerts", "runs", "monitors", "labels", "verdicts"} {
		var rows []map[string]json.RawMessage
		must(t, json.Unmarshal([]byte(w.assay("query", "--format=json", "select * from assay."+table+" order by all")), &rows))
		stored[table] = rows
		if len(rows) == 0 {
			t.Errorf("%s is empty", table)
		}
	}
	return stored
}

func storedWorkspace(t *testing.T) (w workspace, warehouse string) {
	w = newWorkspace(t, dialects.Options{URL: "duckdb:warehouse.duckdb", Schema: "assay"}, storedProject)
	return w, filepath.Join(w.Dir, "warehouse.duckdb")
}

func saveFormat(t *testing.T, path string) {
	w, warehouse := storedWorkspace(t)
	w.assay("load", "spans.jsonl", "--agent=support")
	w.assay(storedRun...)
	w.assay("labels", "import", "labels.csv", "--monitor=kept")
	rows, err := json.MarshalIndent(readStored(t, w), "", " ")
	must(t, err)
	file, err := os.ReadFile(warehouse)
	must(t, err)
	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	_, err = packer.Write(file)
	must(t, errors.Join(err, packer.Close(), os.WriteFile(path+".duckdb.gz", packed.Bytes(), 0o644), os.WriteFile(path+".json", rows, 0o644)))
}

func TestEveryFormatOpensWhole(t *testing.T) {
	testenv.SkipIfShort(t, "runs the program on a lot of data")
	t.Parallel()
	folder := filepath.Join(testenv.Root(t), "testdata", "formats")
	current := filepath.Join(folder, fmt.Sprint(store.Format()))
	if _, err := os.Stat(current + ".json"); errors.Is(err, fs.ErrNotExist) && os.Getenv("UPDATE") != "" {
		saveFormat(t, current)
	} else if err != nil {
		t.Fatalf("this format has no fixture; UPDATE=1 makes one: %v", err)
	}
	fixtures, _ := filepath.Glob(filepath.Join(folder, "*.json"))
	for _, fixture := range fixtures {
		t.Run(filepath.Base(fixture), func(t *testing.T) { openFormat(t, strings.TrimSuffix(fixture, ".json")) })
	}
}

func openFormat(t *testing.T, path string) {
	w, warehouse := storedWorkspace(t)
	packed, err := os.ReadFile(path + ".duckdb.gz")
	must(t, err)
	unpacker, err := gzip.NewReader(bytes.NewReader(packed))
	must(t, err)
	file, err := io.ReadAll(unpacker)
	must(t, errors.Join(err, os.WriteFile(warehouse, file, 0o600)))
	text, err := os.ReadFile(path + ".json")
	var want storedRows
	must(t, errors.Join(err, json.Unmarshal(text, &want)))

	// Later formats may add columns, so only the fixture's are compared.
	got := readStored(t, w)
	for table, rows := range want {
		for i := 0; i < len(rows) && i < len(got[table]); i++ {
			for column := range got[table][i] {
				if rows[i][column] == nil {
					delete(got[table][i], column)
				}
			}
		}
	}
	sameJSON := cmp.Transformer("compact", func(value json.RawMessage) string {
		compact, _ := json.Marshal(value)
		return string(compact)
	})
	if diff := cmp.Diff(want, got, sameJSON); diff != "" {
		t.Errorf("-stored +read:\n%s", diff)
	}

	const series = "select evaluator, version, mean from $.metrics order by 1"
	before := w.rows(series)
	if report := w.assay(storedRun...); !strings.Contains(report, `"judge_calls": 0`) || !strings.Contains(report, `"cache_hits": 2`) {
		t.Errorf("a backfill did not reuse the stored verdicts:\n%s", report)
	}
	if diff := cmp.Diff(before, w.rows(series)); diff != "" {
		t.Errorf("the same monitor now starts another series:\n%s", diff)
	}
}
