package scoring_test

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/assay/assay/evaluators/judge/judgetest"
	"github.com/assay/assay/internal/testutil"
	"github.com/assay/assay/internal/testutil/testenv"
	"github.com/assay/assay/runner/scoring"
)

// batchServer follows the batch APIs of OpenAI and Anthropic. The requests for units 3 and 4 fail.
type batchServer struct {
	sync.Mutex
	upload        []gjson.Result
	batches       []heldBatch
	ended, garble bool
	// createStatus, if set, answers the next submission. After a 5xx the batch exists all the same.
	createStatus int
	direct       int
}

type heldBatch struct {
	requests []gjson.Result
	metadata string
}

func message(params gjson.Result) string {
	text := judgetest.Answer(params.Get("output_config.format.schema"), params.Get("messages.0.content.0.text").Str)
	return fmt.Sprintf(`{"type":"message","role":"assistant","model":"m","content":[{"type":"text","text":%q}],"stop_reason":"end_turn","usage":{"input_tokens":100,"output_tokens":10}}`, text)
}

func (s *batchServer) describe(id int) string {
	status, processing := "in_progress", "in_progress"
	if s.ended {
		status = "completed"
		processing = "ended"
	}
	return fmt.Sprintf(`{"id":"%d","status":%q,"processing_status":%q,"metadata":%s,"output_file_id":"out-%[1]d","error_file_id":"err-%[1]d","request_counts":{"processing":%[5]d},"created_at":`,
		id, status, processing, s.batches[id].metadata, len(s.batches[id].requests))
}

func (s *batchServer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.Lock()
	defer s.Unlock()
	w.Header().Set("Content-Type", "application/json")
	path, isAnthropic := strings.CutPrefix(strings.TrimPrefix(r.URL.Path, "/v1"), "/messages")
	created := fmt.Sprint(time.Now().Unix(), "}")
	if isAnthropic {
		created = fmt.Sprintf("%q}", time.Now().Format(time.RFC3339))
	}
	var body []byte
	if file, _, err := r.FormFile("file"); err == nil && r.FormValue("purpose") == "batch" {
		body, _ = io.ReadAll(file)
	} else {
		body, _ = io.ReadAll(r.Body)
	}
	var id int
	_, _ = fmt.Sscan(strings.Trim(path, "/abcdefghijklmnopqrstuvwxyz-"), &id)
	switch sent := gjson.ParseBytes(body); {
	case s.garble:
		fmt.Fprint(w, `{"choices":[{"message":{"content":"?"}}],"content":[]}`)
	case path == "":
		s.direct++
		fmt.Fprint(w, message(sent))
	case path == "/chat/completions":
		s.direct++
		fmt.Fprint(w, judgetest.ReadCall(sent).Completion(response{}))
	case path == "/files":
		s.upload = gjson.Parse("[" + strings.ReplaceAll(strings.TrimSpace(string(body)), "\n", ",") + "]").Array()
		fmt.Fprint(w, `{"id":"file"}`)
	case path == "/batches" && r.Method == http.MethodPost:
		status := s.createStatus
		s.createStatus = 0
		if status == 0 || status >= 500 {
			s.batches = append(s.batches, heldBatch{append(sent.Get("requests").Array(), s.upload...), cmp.Or(sent.Get("metadata").Raw, "{}")})
		}
		if status != 0 {
			http.Error(w, `{"error":{"message":"no"}}`, status)
			return
		}
		fmt.Fprint(w, s.describe(len(s.batches)-1), created)
	case path == "/batches":
		fmt.Fprintf(w, `{"data":[%s],"has_more":false}`, s.describe(len(s.batches)-1)+created)
	case strings.HasSuffix(path, "/results"), strings.HasSuffix(path, "/content"):
		s.writeResults(w, s.batches[id], isAnthropic, strings.Contains(path, "err-"))
	default:
		fmt.Fprint(w, s.describe(id), created)
	}
}

func (s *batchServer) writeResults(w io.Writer, batch heldBatch, isAnthropic, errorFile bool) {
	for _, i := range rand.Perm(len(batch.requests)) {
		request := batch.requests[i]
		fails := strings.Contains(request.Raw, "unit 3.") || strings.Contains(request.Raw, "unit 4.")
		id := request.Get("custom_id").Raw
		switch {
		case isAnthropic && fails:
			fmt.Fprintf(w, `{"custom_id":%s,"result":{"type":"errored","error":{"type":"error","error":{"type":"api_error","message":"x"}}}}`+"\n", id)
		case isAnthropic:
			fmt.Fprintf(w, `{"custom_id":%s,"result":{"type":"succeeded","message":%s}}`+"\n", id, message(request.Get("params")))
		case fails && errorFile:
			fmt.Fprintf(w, `{"custom_id":%s,"response":null,"error":{"code":"batch_expired","message":"x"}}`+"\n", id)
		case !fails && !errorFile:
			fmt.Fprintf(w, `{"custom_id":%s,"response":{"status_code":200,"body":%s},"error":null}`+"\n", id, judgetest.ReadCall(request.Get("body")).Completion(response{}))
		}
	}
}

func TestBatches(t *testing.T) {
	testenv.SkipIfShort(t, "waits in real time")
	t.Parallel()
	submitOnce := func(t *testing.T, backend testutil.Backend, provider string, createStatus int) {
		s := &batchServer{createStatus: createStatus}
		listener := httptest.NewServer(s)
		defer listener.Close()
		r := rigWith(t, backend.Store(t), fmt.Sprintf("[models.default]\nprovider = %q\nmodel = 'm'\nbase_url = %q\nbatch = true\n%s[budget]\nusd_per_day = 5", provider, listener.URL, priced), "")
		// A call that failed once, outside any batch, must not be submitted twice either.
		r.job.Batch = false
		s.garble = true
		spent := r.run(numbered(1)...).CostUSD
		r.job.Batch = true
		s.garble = false
		s.direct = 0
		if createStatus != 0 {
			if o := r.run(numbered(100)...); o.err == nil || errors.Is(o.err, scoring.ErrPending) {
				t.Fatalf("a submission that failed gave %v", o.err)
			}
		}
		for range 2 {
			if o := r.run(numbered(100)...); !errors.Is(o.err, scoring.ErrPending) || o.Pending != 100 || len(o.verdicts) > 0 {
				t.Fatalf("%+v (%v)", o.Tally, o.err)
			}
		}
		s.Lock()
		s.ended = true
		s.Unlock()
		o := r.expect(100, 100, 2)
		r.expect(100, 100, 0)
		if len(s.batches) != 1 || s.direct != 2 || o.err != nil {
			t.Errorf("%d batches and %d direct calls (%v)", len(s.batches), s.direct, o.err)
		}
		if v := o.verdicts[0]; math.Abs(*v.CostUSD-5e-6*float64(v.PromptTokens+v.CompletionTokens)) > 1e-12 {
			t.Errorf("$%v is not half the price of %+v", *v.CostUSD, v)
		}
		var reserved float64
		if err := r.job.Store.Warehouse.DB().Get(&reserved, "select sum(usd) from "+r.job.Store.Schema+".reservations"); err != nil || math.Abs(reserved-spent-o.CostUSD) > 1e-9 {
			t.Errorf("$%v is counted against the day, and $%v was spent (%v)", reserved, spent+o.CostUSD, err)
		}
	}
	testutil.Each(t, func(t *testing.T, backend testutil.Backend) { submitOnce(t, backend, "openai", 0) })
	for _, provider := range []string{"openai", "anthropic"} {
		for _, status := range []int{0, http.StatusBadGateway, http.StatusTooManyRequests} {
			t.Run(fmt.Sprint(provider, status), func(t *testing.T) { submitOnce(t, testutil.DuckDB, provider, status) })
		}
	}
}
