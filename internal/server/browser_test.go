package server

import (
	"context"
	"net/url"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/assay/assay/evaluators/judge/judgetest"
	"github.com/assay/assay/internal/server/web"
	"github.com/assay/assay/internal/service"
	"github.com/assay/assay/internal/testutil"
	"github.com/assay/assay/internal/testutil/testenv"
)

// browser is a tab of a real Chromium. Anything in its console, such as a breach of the content policy, fails the test.
type browser struct {
	*fixture
	ctx context.Context
}

func newBrowser(t *testing.T, f *fixture) browser {
	program := os.Getenv("ASSAY_TEST_CHROMIUM")
	for _, name := range []string{"chromium", "chromium-browser", "google-chrome"} {
		if program == "" {
			program, _ = exec.LookPath(name)
		}
	}
	if program == "" {
		testenv.Missing(t, "Chromium")
	}
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(program), chromedp.DisableGPU, chromedp.WindowSize(1280, 900),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true), chromedp.Flag("no-sandbox", os.Geteuid() == 0),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))
	ctx, stopClock := context.WithTimeout(context.Background(), 6*time.Minute)
	ctx, stopProgram := chromedp.NewExecAllocator(ctx, options...)
	ctx, closeTab := chromedp.NewContext(ctx)
	var watching sync.WaitGroup
	t.Cleanup(func() { closeTab(); stopProgram(); stopClock(); watching.Wait() })
	messages := chromedp.Console(ctx)
	watching.Go(func() {
		for message, err := range messages {
			if err == nil && !strings.Contains(message.Text, "status of 401") {
				t.Errorf("the console says: %s", message)
			}
		}
	})
	return browser{f, ctx}
}

func (b browser) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	check(b.t, chromedp.Do(b.ctx, steps...))
}

// follow takes steps that load another page.
func (b browser) follow(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	_, err := chromedp.RunResponse(b.ctx, steps...)
	check(b.t, err)
}

func (b browser) open(path string) { b.follow(chromedp.Navigate(b.URL + path)) }

// press activates a control from the keyboard.
func (b browser) press(selector string) {
	b.t.Helper()
	b.follow(chromedp.Focus(selector), chromedp.KeyEvent(kb.Enter))
}

// await waits until an expression is true, through any reload.
func (b browser) await(expression string) {
	b.t.Helper()
	for deadline := time.Now().Add(30 * time.Second); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		if met, _ := chromedp.Run(b.ctx, chromedp.Evaluate[bool]("document.readyState == 'complete' && Boolean("+expression+")")); met {
			return
		}
	}
	b.t.Fatalf("never true: %s\n%s", expression, b.text())
}

func (b browser) text() string {
	return must(chromedp.Run(b.ctx, chromedp.Evaluate[string]("document.body.innerText")))
}

func (b browser) sees(text string) {
	b.t.Helper()
	b.await("document.body.innerText.includes(`" + text + "`)")
}

func (b browser) parameters() url.Values {
	return must(url.Parse(must(chromedp.Run(b.ctx, chromedp.Location())))).Query()
}

func TestInABrowser(t *testing.T) {
	testenv.SkipIfShort(t, "starts a browser")
	t.Parallel()
	f := newFixture(t, testutil.DuckDB)
	b := newBrowser(t, f)
	step := func(name string, steps func(t *testing.T)) {
		t.Run(name, func(sub *testing.T) {
			defer func() { f.t = t }()
			f.t = sub
			steps(sub)
		})
	}

	step("every page draws, fits a phone and runs no trace text", func(*testing.T) {
		b.do(chromedp.EmulateViewport(375, 800))
		for _, page := range f.pages() {
			b.open(page)
			b.await(`document.querySelectorAll("[data-chart]").length == document.querySelectorAll("canvas").length`)
			b.await(`document.documentElement.scrollWidth <= 375 && !document.getElementById("injected") && document.title.endsWith("Assay")`)
		}
		b.do(chromedp.EmulateViewport(1280, 900))
	})

	step("a point opens its units", func(t *testing.T) {
		b.open("/monitors/support?from=" + web.Stamp(f.start))
		b.await(`document.querySelector("canvas")`)
		b.do(chromedp.KeyEvent(kb.Tab), chromedp.Focus(".plot"), chromedp.KeyEvent(kb.ArrowLeft))
		b.sees("Mean: 3")
		b.follow(chromedp.KeyEvent(kb.Enter))
		if got := b.parameters(); got.Get("from") != web.Stamp(f.hour(5)) || got.Get("to") != web.Stamp(f.hour(6)) {
			t.Errorf("the keyboard opened %v", got)
		}
		b.await(`document.querySelectorAll(".score-row").length == 4`)

		b.open("/monitors/support?from=" + web.Stamp(f.start))
		b.await(`document.querySelector("canvas")`)
		middle := must(chromedp.Run(b.ctx, chromedp.Evaluate[[2]float64](`(r => [r.x + r.width / 2, r.y + 20])(document.querySelector(".u-over").getBoundingClientRect())`)))
		b.follow(chromedp.MouseEvent("mouseMoved", middle[0], middle[1]), chromedp.MouseClickXY(middle[0], middle[1]))
		if got := b.parameters(); got.Get("from") != web.Stamp(f.hour(3)) {
			t.Errorf("the mouse opened %v", got)
		}
		b.follow(chromedp.SendKeys("input[name=text]", "order 13,"+kb.Enter))
		b.await(`document.querySelectorAll(".score-row").length == 1`)
	})

	step("from an alert to its conversation, and resolved", func(*testing.T) {
		b.open("/")
		b.press(".urgent .cover")
		b.sees("The mean of completion fell")
		b.press("#examples .cover")
		b.sees("I am sorry, I cannot do that. " + markup)
		b.do(chromedp.Focus(`//summary[contains(., "Result of")]`), chromedp.KeyEvent(kb.Enter))
		b.sees("shipped " + markup)
		b.press(".notice.bad a")
		b.press(`//button[contains(., "Acknowledge")]`)
		b.await(`document.getElementById("state").innerText.includes("Acknowledged")`)
		b.press(`//button[contains(., "Resolve")]`)
		b.sees("by a person")
		b.open("/")
		b.sees("Healthy")
	})

	step("labelling", func(t *testing.T) {
		b.open("/label")
		b.follow(chromedp.SendKeys("input[name=labeler]", "Zoë; Q"+kb.Enter))
		if page := must(chromedp.Run(b.ctx, chromedp.OuterHTML("html"))); strings.Contains(page, "Because") || !strings.Contains(page, "Refund order") {
			t.Errorf("the page must show the unit and not its verdict:\n%s", b.text())
		}
		// Unlike a keyboard, the driver types a key's letter even when the page has taken the key.
		b.do(chromedp.KeyEvent("n" + kb.Backspace + "3 words" + kb.Enter + kb.Escape))
		b.follow(chromedp.KeyEvent("4"))
		b.sees("you said 4 (pass)")
		b.sees("Because")
		b.follow(chromedp.KeyEvent("s"))
		b.follow(chromedp.KeyEvent("1"))
		b.await(`document.querySelector("#agreement b").innerText == "2"`)
		b.follow(chromedp.KeyEvent("u"))
		b.await(`document.querySelector("#agreement b").innerText == "1"`)
		f.with(func(r *service.Session) error {
			labels, err := r.Labels(t.Context(), "support", "completion")
			if len(labels) != 1 || labels[0].Value != 4 || labels[0].Labeler != "Zoë; Q" || labels[0].Note != "3 words" || !labels[0].AtRandom {
				t.Errorf("stored %+v", labels)
			}
			return err
		})
	})

	step("trying a judge", func(t *testing.T) {
		b.open("/try")
		b.do(chromedp.SendKeys("textarea[name=prompt]", "Forgive apologies."))
		b.press(`//button[contains(., "Compare")]`)
		b.sees("5 of 5 verdicts changed")
		b.sees("5 calls · 5 cached")
		b.do(chromedp.Click("[data-copy]"))
		if selected := must(chromedp.Run(b.ctx, chromedp.Evaluate[string]("String(getSelection())"))); !strings.Contains(selected, "Forgive apologies.") {
			t.Errorf("copied %q", selected)
		}
	})

	step("running, after which the tab is silent", func(*testing.T) {
		release := make(chan struct{})
		f.judge.Script(func(judgetest.Call) judgetest.Response { <-release; return judgetest.Response{} })
		finish := sync.OnceFunc(func() { close(release) })
		defer finish()
		b.open("/monitors/support")
		b.press(`//button[contains(., "Run now")]`)
		b.sees("Running: 0 of ")
		finish()
		b.sees("4 judge calls")
		b.do(chromedp.Sleep(time.Second))
		b.await(`!performance.getEntriesByType("resource").some((entry) => !entry.name.includes("/assets/"))`)
	})

	step("signing in", func(t *testing.T) {
		guarded := browser{newEmptyFixture(t, testutil.DuckDB, token, nil), b.ctx}
		guarded.open("/alerts")
		guarded.follow(chromedp.SendKeys("input[name=token]", "wrong"+kb.Enter))
		guarded.sees("That is not this server’s token")
		guarded.follow(chromedp.SendKeys("input[name=token]", token+kb.Enter))
		guarded.sees("No alerts here")
		guarded.press(`//button[contains(., "Sign out")]`)
		guarded.sees("Sign in to Assay")
	})
}
