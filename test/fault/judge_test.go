//go:build fault

package fault

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/assay/assay/evaluators/judge/judgetest"
)

// ledger is a model server that knows, by the key sent, which process paid for which verdict.
type ledger struct {
	*judgetest.Server

	mu       sync.Mutex
	payments []payment
}

type payment struct {
	payer, unit string
	usd         float64
}

const concurrency = 4

func startLedger(t *testing.T) *ledger {
	l := &ledger{Server: judgetest.New(t)}
	l.intercept(nil)
	return l
}

func (l *ledger) toml(key string) string {
	return l.Settings("default") + fmt.Sprintf("api_key = %q\nconcurrency = %d\nprice = { input = 10, output = 10 }\n", key, concurrency)
}

var unitInPrompt = regexp.MustCompile(`reply \S+`)

// intercept calls before, unless it is nil, at each request. It returns a status to fail with, or 0.
func (l *ledger) intercept(before func() int) {
	l.Script(func(call judgetest.Call) judgetest.Response {
		if before != nil {
			if status := before(); status != 0 {
				return judgetest.Response{Status: status, Content: fmt.Sprint("no service for ", call.Header)}
			}
		}
		usage := gjson.Get(call.Completion(judgetest.Response{}), "usage")
		usd := (usage.Get("prompt_tokens").Float() + usage.Get("completion_tokens").Float()) * 10 / 1e6
		l.mu.Lock()
		defer l.mu.Unlock()
		l.payments = append(l.payments, payment{strings.TrimPrefix(call.Header.Get("Authorization"), "Bearer "), unitInPrompt.FindString(call.Prompt), usd})
		return judgetest.Response{}
	})
}

func (l *ledger) paid() []payment {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.payments)
}
