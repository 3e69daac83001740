package main

import (
	"fmt"
	"os"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"github.com/assay/assay/runner"
)

// progress draws a run's progress on a terminal, and nothing anywhere else.
type progress struct {
	name  string
	bar   *progressbar.ProgressBar
	shown runner.Progress
}

func (a *app) newProgress(name string) *progress {
	if file, ok := a.stderr.(*os.File); !ok || !term.IsTerminal(int(file.Fd())) {
		return &progress{}
	}
	return &progress{name: name, bar: progressbar.NewOptions(1,
		progressbar.OptionSetWriter(a.stderr), progressbar.OptionSetDescription(name), progressbar.OptionSetWidth(24),
		progressbar.OptionThrottle(80*time.Millisecond), progressbar.OptionShowCount(), progressbar.OptionSetRenderBlankState(true),
	)}
}

func (p *progress) update(now runner.Progress) {
	if p.bar == nil {
		return
	}
	if now.Buckets != p.shown.Buckets || now.BucketsDone != p.shown.BucketsDone {
		p.bar.Describe(fmt.Sprintf("%s, %d of %s", p.name, now.BucketsDone, count(now.Buckets, "bucket")))
	}
	if now.Units != p.shown.Units {
		p.bar.ChangeMax(now.Units)
	}
	// A full bar would finish for good, and the next batch may bring more units.
	_ = p.bar.Set(max(0, min(now.UnitsDone, now.Units-1)))
	p.shown = now
}

func (p *progress) clear() {
	if p.bar != nil {
		_ = p.bar.Clear()
	}
}

// counter draws a bar from the first step of some work, and clears it at the last.
func (a *app) counter(name string) func(done, total int) {
	var bar *progress
	return func(done, total int) {
		if bar == nil {
			bar = a.newProgress(name)
		}
		bar.update(runner.Progress{Units: total, UnitsDone: done})
		if done == total {
			bar.clear()
			bar = nil
		}
	}
}
