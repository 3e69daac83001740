package gate

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
)

// MostConcurrent is the most cases that can be given to an agent at once.
const MostConcurrent = 1024

// Trial says how to run an agent on cases.
type Trial struct {
	Agent       Agent
	Concurrency int
	Timeout     time.Duration // of one case
	// Answered is told how many cases are done, never concurrently.
	Answered func(done, total int)
}

// answer gives each case the agent's reply. Its error names the cases that got none.
func (t Trial) answer(ctx context.Context, cases []Case) error {
	running, stop := context.WithCancel(ctx)
	defer stop()
	var (
		group    errgroup.Group
		mutex    sync.Mutex
		done     int
		failures []error
	)
	group.SetLimit(t.Concurrency)
	for i := 0; i < len(cases) && running.Err() == nil; i++ {
		group.Go(func() error {
			err := t.answerOne(running, &cases[i])
			mutex.Lock()
			defer mutex.Unlock()
			if err != nil && running.Err() == nil {
				failures = append(failures, fmt.Errorf("case %s: %w", cases[i].ID, err))
				if len(failures) == mostFailures {
					stop()
				}
			}
			done++
			if t.Answered != nil {
				t.Answered(done, len(cases))
			}
			return nil
		})
	}
	if err := errors.Join(group.Wait(), ctx.Err()); err != nil || len(failures) == 0 {
		return err
	}
	return fmt.Errorf("the agent failed, so nothing was judged:\n%w", errors.Join(failures...))
}

func (t Trial) answerOne(ctx context.Context, c *Case) error {
	ctx, stop := context.WithTimeout(ctx, t.Timeout)
	defer stop()
	start := time.Now()
	reply, err := t.Agent(ctx, c.request())
	switch {
	case err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded):
		return fmt.Errorf("no answer within the timeout of %v", t.Timeout)
	case err != nil:
		return err
	}
	return c.takeReply(reply, time.Since(start))
}
