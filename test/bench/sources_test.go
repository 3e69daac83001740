//go:build bench

package bench

import (
	"bytes"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/assay/assay/internal/testutil"
	"github.com/assay/assay/internal/testutil/s3test"
)

// eachSize measures a few spans, where starting is all the cost, and many.
func eachSize(b *testing.B, many int, measure func(b *testing.B, spans int)) {
	b.Run("small", func(b *testing.B) { measure(b, 100) })
	b.Run("large", func(b *testing.B) { measure(b, scaled(many)) })
}

// reportLoad loads a source into a warehouse that has its tables already.
func reportLoad(b *testing.B, spans int, source string) {
	w := newWorkspace(b, testutil.DuckDB)
	w.write("none.jsonl", "")
	w.assay("load", "none.jsonl")
	used := w.load(spans, source)
	b.ReportMetric(float64(spans)/used.wall.Seconds(), "spans/s")
	b.ReportMetric(used.wall.Seconds(), "s")
	b.ReportMetric(used.cpu.Seconds(), "cpu-s")
	b.ReportMetric(used.peakMB, "peak-MB")
}

// BenchmarkLoadFormats loads the same rows from each kind of file, and over HTTP.
func BenchmarkLoadFormats(b *testing.B) {
	eachSize(b, 150_000, func(b *testing.B, spans int) {
		w := newWorkspace(b, testutil.DuckDB)
		path, _ := w.stream("spans.jsonl", columnRows(spans, 700))
		duck := testutil.DuckDB.Store(b)
		w.check(duck.Database().Exec(b.Context(), fmt.Sprintf(duckDBLoad, duck.Schema, path)))
		for _, format := range []string{"jsonl", "jsonl.gz", "jsonl.zst", "csv", "parquet"} {
			b.Run(format, func(b *testing.B) {
				file := filepath.Join(w.Dir, "copy."+format)
				w.check(duck.Database().Exec(b.Context(), fmt.Sprintf("copy (select %s from %s.spans) to '%s'", loadedColumns, duck.Schema, file)))
				reportLoad(b, spans, file)
			})
		}
		b.Run("http", func(b *testing.B) {
			server := httptest.NewServer(http.FileServer(http.Dir(w.Dir)))
			defer server.Close()
			reportLoad(b, spans, server.URL+"/spans.jsonl")
		})
	})
}

// otlpRequests are the batches of otlpBatches, each apart.
func otlpRequests(spans int, encode func(ptrace.Traces) []byte) (requests [][]byte) {
	otlpBatches(spans, func(batch ptrace.Traces) []byte {
		requests = append(requests, encode(batch))
		return nil
	})(io.Discard)
	return requests
}

// BenchmarkLoadS3 loads an object for each batch, as the Collector's exporter writes them.
func BenchmarkLoadS3(b *testing.B) {
	put := s3test.Start(b)
	eachSize(b, 50_000, func(b *testing.B, spans int) {
		for i, request := range otlpRequests(spans, otlpJSON) {
			put(fmt.Sprintf("%d/traces_%d.json", spans, i), string(request))
		}
		reportLoad(b, spans, fmt.Sprint("s3://traces/", spans))
	})
}

// BenchmarkLoadLangfuse pages through observations from a server that answers at once.
func BenchmarkLoadLangfuse(b *testing.B) {
	b.Setenv("LANGFUSE_PUBLIC_KEY", "public")
	b.Setenv("LANGFUSE_SECRET_KEY", "secret")
	eachSize(b, 50_000, func(b *testing.B, spans int) {
		p := newProse()
		observations := make([]string, spans)
		for i := range observations {
			observations[i] = fmt.Sprintf(`{"id":"o%d","traceId":"t%d","type":"GENERATION","name":"chat","startTime":%q,"model":"m","sessionId":"c%d","input":%q,"output":%q,"usageDetails":{"input":%d}}`,
				i, i/3, loadStart.Add(time.Duration(i)*time.Second).Format(time.RFC3339), i/12, fmt.Sprintf(`[{"role":"user","content":%q}]`, p.text(500)), p.text(1000), p.IntN(900))
		}
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			from, _ := strconv.Atoi(r.FormValue("cursor"))
			limit, _ := strconv.Atoi(r.FormValue("limit"))
			cursor := ""
			if from+limit < spans {
				cursor = strconv.Itoa(from + limit)
			}
			fmt.Fprintf(w, `{"data":[%s],"meta":{"cursor":%q}}`, strings.Join(observations[from:min(from+limit, spans)], ","), cursor)
		}))
		defer server.Close()
		reportLoad(b, spans, "langfuse://"+server.Listener.Addr().String())
	})
}

// BenchmarkReceiver has four exporters send batches of 512 spans, each waiting for its answer.
func BenchmarkReceiver(b *testing.B) {
	for contentType, encode := range map[string]func(ptrace.Traces) []byte{"application/json": otlpJSON, "application/x-protobuf": otlpProtobuf} {
		b.Run(strings.TrimPrefix(contentType, "application/"), func(b *testing.B) {
			eachSize(b, 50_000, func(b *testing.B, spans int) {
				const exporters = 4
				w := newWorkspace(b, testutil.DuckDB)
				requests := otlpRequests(spans, encode)
				server, address := w.receiver()
				wait := w.capped(server)
				var sending sync.WaitGroup
				took := timed(func() {
					for first := range exporters {
						sending.Go(func() {
							for i := first; i < len(requests); i += exporters {
								if answer := export(address, contentType, requests[i]); !strings.HasPrefix(answer, "200") {
									b.Error(answer)
								}
							}
						})
					}
					sending.Wait()
				})
				w.check(server.Process.Signal(os.Interrupt))
				wait()
				if stored := w.assay("query", "select count(*) from assay.spans", "--format", "csv").stdout; !strings.HasSuffix(stored, fmt.Sprintln(spans)) {
					b.Errorf("stored %s of %d spans", stored, spans)
				}
				b.ReportMetric(float64(spans)/took.Seconds(), "spans/s")
				b.ReportMetric(took.Seconds(), "s")
			})
		})
	}
}

// receiver starts `assay serve`, and returns once it listens.
func (w workspace) receiver() (server *exec.Cmd, address string) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	w.check(err)
	address = listener.Addr().String()
	w.check(listener.Close())
	w.write("assay.toml", "")
	server = w.command("serve", "--listen", address)
	w.check(server.Start())
	for deadline := time.Now().Add(time.Minute); !strings.HasPrefix(export(address, "application/json", []byte("{}")), "200"); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			w.b.Fatal("the receiver does not answer")
		}
	}
	return server, address
}

// export sends an OTLP request, and gives the status and the body of the answer, or the error.
func export(address, contentType string, request []byte) string {
	response, err := http.Post("http://"+address+"/v1/traces?agent=a", contentType, bytes.NewReader(request))
	if err != nil {
		return err.Error()
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	return fmt.Sprintf("%d %s", response.StatusCode, body)
}
