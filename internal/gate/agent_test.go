//go:build unix

package gate

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

func casesOf(t *testing.T, file string, answered bool) ([]Case, error) {
	path := filepath.Join(t.TempDir(), "cases")
	if err := os.WriteFile(path, []byte(file), 0o600); err != nil {
		t.Fatal(err)
	}
	return ReadCases(t.Context(), path, answered)
}

func answered(t *testing.T, agent Agent, timeout time.Duration, file string) ([]Case, error) {
	cases, err := casesOf(t, file, false)
	if err != nil {
		t.Fatal(err)
	}
	return cases, Trial{Agent: agent, Concurrency: 4, Timeout: timeout}.answer(t.Context(), cases)
}

func TestCasesReadTheSameHoweverTheyWereSaved(t *testing.T) {
	t.Parallel()
	const want = `{"id":"7","expected":"=2","input":"1+1,\nplease","tier":"gold"}` + "\n"
	digests := map[string]bool{}
	for _, file := range []string{
		`{"id": 7, "input": "1+1,\nplease", "expected": "=2", "output": "old", "tier": "gold"}`,
		`[{"unit_id": "7", "user_input": "1+1,\nplease", "ground_truth": "=2", "attributes": {"tier": "gold"}}]`,
		"\uFEFFOur cases;;;\r\n\r\nID;User Input;Ground Truth;tier\r\n7;\"1+1,\r\nplease\";'=2;gold\r\n;;;\r\n",
	} {
		cases, err := casesOf(t, file, false)
		if err != nil || len(cases) != 1 || string(cases[0].request()) != want {
			t.Fatalf("%q: %v, %v", file, cases, err)
		}
		digests[cases[0].digest] = true
	}
	if len(digests) != 1 {
		t.Errorf("the digests differ: %v", digests)
	}
}

func TestBadCasesAreNamed(t *testing.T) {
	t.Parallel()
	for file, want := range map[string]string{
		"id,input,output\na,x,1\nb,y,1\na,z,1\n": `line 4: has the duplicate id "a", as does line 2`,
		"input,output\nx,1\nx,2\n":               "line 3: is a duplicate of the case at line 2",
		"input,output\nx,\n":                     "line 2: has no output; give --exec or --url",
		"output,latency_ms\nx,slow\n":            `line 2: latency_ms: "slow" is not a number`,
		"input,output\n":                         "has no cases",
	} {
		if _, err := casesOf(t, file, true); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: %v, want %q", file, err, want)
		}
	}
}

func TestRepliesAreTextOrFields(t *testing.T) {
	t.Parallel()
	for reply, want := range map[string]string{
		"hello\n": "hello", "": "", `"quoted"`: "quoted", "42": "42", `{"answer": 1}`: `{"answer": 1}`,
		`{"output": {"a":1}}`: `{"a":1}`, `{"output": "hi", "expected": "hi", "ground_truth": "hi"}`: "hi",
	} {
		cases, err := answered(t, func(context.Context, []byte) ([]byte, error) { return []byte(reply), nil }, time.Minute, "input,expected\nx,right\n")
		if span := cases[0].span("a", "0", caseTime); err != nil || *span.Output != want || *span.Expected != "right" {
			t.Errorf("%q: %v, %v", reply, cases, err)
		}
	}
}

func TestACaseReachesTheCommandOnlyOnStdin(t *testing.T) {
	t.Chdir(t.TempDir())
	cases, err := answered(t, Command("cat"), time.Minute, `{"id": "a", "input": "'; touch made; $(touch made)"}`)
	if _, missing := os.Stat("made"); err != nil || missing == nil || !strings.Contains(cases[0].fields["output"].Text(), "$(touch made)") {
		t.Errorf("%v, %v, %v", cases, err, missing)
	}
}

func TestAnAgentThatCannotRunIsAnError(t *testing.T) {
	t.Parallel()
	for command, want := range map[string]string{
		"echo no key >&2; exit 7": "case a: exit status 7: no key",
		"no-such-agent":           "not found",
		`echo '{"output": null}'`: "output is null",
		"yes":                     "larger than the limit",
	} {
		if _, err := answered(t, Command(command), time.Minute, "id,input\na,x\n"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v, want %q", command, err, want)
		}
	}
}

func TestATimeoutEndsTheCommandsChildren(t *testing.T) {
	t.Chdir(t.TempDir())
	_, err := answered(t, Command("(sleep 1; touch late) & wait"), 50*time.Millisecond, "id,input\na,x\n")
	if err == nil || !strings.Contains(err.Error(), "case a: no answer within the timeout of 50ms") {
		t.Fatal(err)
	}
	time.Sleep(1300 * time.Millisecond)
	if _, err := os.Stat("late"); err == nil {
		t.Error("a child outlived the timeout")
	}
}

func manyCases(n int) string {
	var file strings.Builder
	for i := range n {
		fmt.Fprintf(&file, "{\"input\": \"%d\"}\n", i)
	}
	return file.String()
}

func TestCasesRunAtOnceAndStopAfterAFewFailures(t *testing.T) {
	t.Parallel()
	var together sync.WaitGroup
	together.Add(4)
	if _, err := answered(t, func(context.Context, []byte) ([]byte, error) { together.Done(); together.Wait(); return nil, nil }, time.Minute, manyCases(4)); err != nil {
		t.Error(err)
	}
	var calls atomic.Int64
	_, err := answered(t, func(context.Context, []byte) ([]byte, error) { calls.Add(1); return nil, errors.New("down") }, time.Minute, manyCases(200))
	if err == nil || calls.Load() > 20 {
		t.Errorf("%d calls: %v", calls.Load(), err)
	}
}

func TestAnEndpoint(t *testing.T) {
	t.Parallel()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.URL.Path == "/moved":
			http.Redirect(w, r, "/", http.StatusFound)
		case r.Header.Get("Authorization") != "Bearer k":
			http.Error(w, "who?", http.StatusUnauthorized)
		default:
			request, _ := io.ReadAll(r.Body)
			fmt.Fprintf(w, `{"output": %s}`, request)
		}
	}))
	signedIn := http.Header{"Authorization": {"Bearer k"}}
	cases, err := answered(t, Endpoint(server.URL, signedIn), time.Minute, "id,input\na,x\n")
	if err != nil || cases[0].fields["output"] != `{"id":"a","input":"x"}` {
		t.Errorf("%v, %v", cases, err)
	}
	fails := func(agent Agent, want string) {
		if _, err := answered(t, agent, time.Minute, "id,input\na,x\n"); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%v, want %q", err, want)
		}
	}
	fails(Endpoint(server.URL, nil), "401 Unauthorized: who?")
	fails(Endpoint(server.URL+"/moved", signedIn), "302")
	server.Close()
	fails(Endpoint(server.URL+"?key=hunter2", nil), "refused")
}
