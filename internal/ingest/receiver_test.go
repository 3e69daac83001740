package ingest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/sdk/resource"
	sdk "go.opentelemetry.io/otel/sdk/trace"
	otel "go.opentelemetry.io/otel/trace"

	"github.com/assay/assay/internal/store"
	"github.com/assay/assay/internal/testutil"
)

// receiving serves a receiver, which calls before each time that it borrows the store.
func receiving(t *testing.T, s *store.Store, before func() error) (*Receiver, string) {
	receiver := NewReceiver(func(_ context.Context, use func(*store.Store) error) error {
		if err := before(); err != nil {
			return err
		}
		return use(s)
	}, func(error) {})
	server := httptest.NewServer(receiver)
	t.Cleanup(server.Close)
	return receiver, server.URL + "/v1/traces"
}

func post(t *testing.T, url, body string, header ...string) string {
	request, _ := http.NewRequest(http.MethodPost, url, strings.NewReader(body))
	request.Header.Set("Content-Type", "application/json; charset=utf-8")
	for i := 0; i < len(header); i += 2 {
		request.Header.Set(header[i], header[i+1])
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Error(err)
		return ""
	}
	defer response.Body.Close()
	reply, _ := io.ReadAll(response.Body)
	return fmt.Sprintf("%d %s %s", response.StatusCode, response.Header.Get("Content-Type"), reply)
}

func TestTheSDKsExporterLosesNothingToAnOutage(t *testing.T) {
	t.Parallel()
	testutil.Each(t, func(t *testing.T, backend testutil.Backend) {
		t.Parallel()
		s := backend.Store(t)
		var borrowed atomic.Int32
		_, url := receiving(t, s, func() error {
			if borrowed.Add(1) == 1 {
				return errors.New("the warehouse is away")
			}
			return nil
		})
		exporter, err := otlptracehttp.New(t.Context(), otlptracehttp.WithEndpointURL(url), otlptracehttp.WithCompression(otlptracehttp.GzipCompression),
			otlptracehttp.WithRetry(otlptracehttp.RetryConfig{Enabled: true, InitialInterval: time.Millisecond, MaxInterval: time.Second, MaxElapsedTime: time.Minute}))
		check(t, err)
		provider := sdk.NewTracerProvider(sdk.WithSyncer(exporter), sdk.WithResource(resource.NewSchemaless(attribute.String("service.name", "shop"))))
		tracer := provider.Tracer("test")
		chat := otel.WithAttributes(attribute.String("gen_ai.operation.name", "chat"), attribute.Int("gen_ai.usage.input_tokens", 5))
		ctx, outer := tracer.Start(t.Context(), "framework", chat)
		_, inner := tracer.Start(ctx, "client", chat)
		inner.AddEvent("gen_ai.user.message", otel.WithAttributes(attribute.String("content", "Q")))
		inner.AddEvent("gen_ai.choice", otel.WithAttributes(attribute.String("message.content", "A")))
		inner.SetStatus(codes.Error, "cut short")
		inner.End()
		outer.End()
		check(t, provider.Shutdown(t.Context()))
		expect(t, s, "select agent, name, kind, status, input, output, total_tokens from SPANS order by name",
			"shop|client|llm|error|Q|A|5", "shop|framework|chain|ok|<nil>|<nil>|<nil>")
	})
}

func TestReplies(t *testing.T) {
	t.Parallel()
	s := testutil.DuckDB.Store(t)
	receiver, url := receiving(t, s, func() error { return nil })
	oneBad := strings.Replace(otlpRequest, otlpSpan, otlpSpan+","+strings.Replace(otlpSpan, spanHex, "", 1), 1)
	for _, c := range []struct {
		body, want string
		header     []string
	}{
		{otlpRequest, "200 application/json {", nil},
		{"{}", "200 application/json {", nil},
		{"", "200 application/x-protobuf ", []string{"Content-Type", protobufType}},
		{oneBad, `200 application/json {"partialSuccess":{"rejectedSpans":"1","errorMessage":"span_id is missing"}}`, []string{AgentHeader, "named"}},
		{otlpRequest[:99], `400 application/json {"code":3,"message":"line 1: the file is cut off`, nil},
		{"span_id,start_time\na,2026-03-02", `400 application/json {"code":3,"message":"the body is not an OTLP request`, nil},
		{"nonsense", "400 application/x-protobuf \x08\x03\x12", []string{"Content-Type", protobufType}},
		{otlpRequest, "415", []string{"Content-Type", "text/plain"}},
		{otlpRequest, "415", []string{"Content-Encoding", "br"}},
		{zstded(strings.Repeat(" ", MaxRequest+1)), `413 application/json {"code":3,"message":"the request is over the limit of 64 MiB`, []string{"Content-Encoding", "zstd"}},
		{strings.NewReplacer("shop", strings.Repeat("x", 1<<20), otlpSpan, strings.Repeat(otlpSpan+",", 600)+otlpSpan).Replace(otlpRequest), "413", nil},
	} {
		if got := post(t, url, c.body, c.header...); !strings.HasPrefix(got, c.want) {
			t.Errorf("%.60q: got %q, want %q", c.body, got, c.want)
		}
	}
	expect(t, s, "select agent from SPANS order by 1", "named", "shop")
	if !receiver.room.TryAcquire(maxHeld) {
		t.Error("some request kept its room")
	}
}

func TestNo200UntilStoredAnd503WhenBehind(t *testing.T) {
	t.Parallel()
	s := testutil.DuckDB.Store(t)
	var writes atomic.Int32
	stuck := make(chan struct{})
	receiver, url := receiving(t, s, func() error {
		writes.Add(1)
		<-stuck
		return nil
	})
	request := func(i int) string { return strings.Replace(otlpRequest, spanHex, fmt.Sprintf("%016x", i+1), 1) }
	receiver.wait = time.Millisecond
	var senders sync.WaitGroup
	for i := range 8 {
		senders.Go(func() {
			if got := post(t, url, request(i)); !strings.HasPrefix(got, "503") {
				t.Errorf("with the warehouse stuck: %s", got)
			}
		})
	}
	senders.Wait()
	receiver.wait = time.Minute
	const rest = maxHeld - 8*int64(len(otlpRequest))
	check(t, receiver.room.Acquire(t.Context(), rest))
	if got := post(t, url, request(8)); !strings.HasPrefix(got, "503") {
		t.Errorf("with no room: %s", got)
	}
	receiver.room.Release(rest)
	close(stuck)
	if got := post(t, url, request(0)); !strings.HasPrefix(got, "200") || writes.Load() > 3 {
		t.Errorf("afterwards: %s, in %d writes", got, writes.Load())
	}
	expect(t, s, "select count(*) from SPANS", "8")
}
