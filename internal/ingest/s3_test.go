package ingest

import (
	"fmt"
	"strings"
	"testing"

	"github.com/assay/assay/internal/testutil"
	"github.com/assay/assay/internal/testutil/s3test"
)

func TestS3ReadsOnlyWhatIsNew(t *testing.T) {
	put := s3test.Start(t)
	const objects = 2 * fetchAhead
	for i := range objects {
		put(fmt.Sprintf("otel/hour=10/traces_%d.json", i), line(fmt.Sprint("s", i), "A"))
	}
	put("otel/hour=10/traces_x.binpb.zst", zstded(otlpProtobuf(t)))
	put("otel/broken.json", line("mended", "A")+"{")
	put("otel/_SUCCESS", "")
	put("otel-old/other.json", line("other", "A"))
	s := testutil.DuckDB.Store(t)
	loader := newLoader(s, "a")
	load := func(source, want string) {
		t.Helper()
		summary, err := loader.Load(t.Context(), []string{source})
		if got := fmt.Sprintf("%d read, %d stored, %d unchanged, failed: %v", summary.Files, summary.Stored, summary.Unchanged, summary.Failed); err != nil || !strings.Contains(got, want) {
			t.Errorf("got %s, %v\nwant %s", got, err, want)
		}
	}
	load("s3://traces/otel", "33 read, 33 stored, 0 unchanged, failed: [{s3://traces/otel/broken.json line 2: the file is cut off")
	load("s3://traces/otel/", "0 read, 0 stored, 33 unchanged, failed: [{s3://traces/otel/broken.json")
	put("otel/broken.json", line("mended", "A"))
	put("otel/hour=09/late.json", line("late", "A"))
	put("otel/hour=10/traces_0.json", line("s0", "A")+line("added", "A"))
	load("s3://traces/otel", "3 read, 3 stored, 32 unchanged, failed: []")
	load("s3://traces/*/other.json", "1 read, 1 stored")
	loader.Again = true
	load("s3://traces/otel/broken.json", "1 read, 0 stored")
	load("s3://traces/absent", "no object has this key")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "wrong")
	load("s3://traces", "StatusCode: 403")
	expect(t, s, "select count(*) from SPANS", "37")
}
