package service

import (
	"context"
	"maps"
	"os"
	"slices"
	"time"

	"github.com/assay/assay/internal/health"
	"github.com/assay/assay/internal/notify"
	"github.com/assay/assay/internal/record"
	"github.com/assay/assay/internal/results"
	"github.com/assay/assay/internal/store"
	"github.com/assay/assay/monitors"
	"github.com/assay/assay/runner"
)

// Deliver tries to send every message in the outbox. Its error says which stay there, and why.
func (s *Session) Deliver(ctx context.Context) error {
	if len(s.Project.Settings.Channels) == 0 {
		return nil
	}
	_, err := notify.SenderOf(s.Project, s.store).Deliver(ctx)
	return err
}

// DeliverDue is Deliver for a caller that can come back: it leaves a failed message until its time
// to retry, and says how soon that is, or 0. A warehouse that bills for waking is not worth waking for it.
func (s *Session) DeliverDue(ctx context.Context) (again time.Duration, err error) {
	sender := notify.SenderOf(s.Project, s.store)
	sender.BackOff = true
	again, err = sender.Deliver(ctx)
	if s.store.Warehouse.Traits().Metered {
		return 0, err
	}
	return again, err
}

// Undelivered lists the messages that wait in the outbox, oldest first.
func (s *Session) Undelivered(ctx context.Context) ([]results.Message, error) {
	return s.store.Undelivered(ctx)
}

// ReportBrokenFiles tells the channels of each monitor that cannot run because its file has a mistake.
// The first run after the mend tells the end.
func (s *Session) ReportBrokenFiles(ctx context.Context, now time.Time) error {
	p := s.Project
	for _, name := range slices.Sorted(maps.Keys(p.Broken)) {
		if _, err := p.Monitor(name); err == nil {
			continue // a server has its last good version, whose runs report it
		}
		m, err := s.definitionOfBroken(ctx, name)
		if err != nil {
			return err
		}
		if !m.TellsFailures() {
			continue
		}
		change := record.Troubles{Project: p, Monitor: m, Update: health.Adding(record.BrokenFile(p, name, now)), ID: runner.NewRunID(), Now: now}
		err = s.store.Exclusively(ctx, func(tx *store.Tx) error {
			_, err := change.Save(ctx, tx)
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// definitionOfBroken finds whom a broken monitor tells: as it last ran, or else as far as its file can be read.
func (s *Session) definitionOfBroken(ctx context.Context, name string) (*monitors.Monitor, error) {
	text, err := s.store.LastDefinition(ctx, name)
	if err != nil {
		return nil, err
	}
	p := s.Project
	m := monitors.Remembered(name, text)
	if len(m.Notify) == 0 {
		written, _ := monitors.ReadStart(os.DirFS(p.Dir), p.Broken[name][0].File) // a file that cannot be read names nobody
		m = monitors.Remembered(name, string(written))
	}
	m.Notify = slices.DeleteFunc(p.Settings.Recipients(m.Notify), func(channel string) bool { return p.Settings.Channels[channel] == nil })
	return m, nil
}
