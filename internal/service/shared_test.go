package service

import (
	"errors"
	"io"
	"testing"
	"time"

	"github.com/jonboulle/clockwork"

	"github.com/assay/assay/dialects"
)

// engine is a connection that only knows whether it has been closed.
type engine struct {
	dialects.Source
	traits dialects.Traits
	closed chan struct{}
}

func (e *engine) Traits() dialects.Traits { return e.traits }

func (e *engine) Close() error {
	close(e.closed)
	return nil
}

func (e *engine) isClosed() bool {
	select {
	case <-e.closed:
		return true
	default:
		return false
	}
}

func newEngines() (*shared[*engine], *clockwork.FakeClock) {
	clock := clockwork.NewFakeClock()
	return newShared(clock, func(e *engine) dialects.Source { return e }), clock
}

func mustAcquire(t *testing.T, s *shared[*engine], address string, traits dialects.Traits) (*engine, func()) {
	t.Helper()
	e, release, err := s.acquire(t.Context(), address, func() (*engine, error) { return &engine{traits: traits, closed: make(chan struct{})}, nil })
	if err != nil {
		t.Fatal(err)
	}
	return e, release
}

func TestAnIdleFileIsSoonLetGoAndASessionLater(t *testing.T) {
	t.Parallel()
	for linger, traits := range map[time.Duration]dialects.Traits{fileLinger: {SingleProcess: true}, sessionLinger: {}} {
		s, clock := newEngines()
		first, release := mustAcquire(t, s, "a", traits)
		release()
		clock.Advance(linger - time.Millisecond)
		second, release := mustAcquire(t, s, "a", traits)
		release()
		if second != first || first.isClosed() {
			t.Fatalf("it was closed before %s", linger)
		}
		clock.Advance(linger)
		<-first.closed
	}
}

func TestAConnectionOutlastsAChangeOfAddressWhileItIsInUse(t *testing.T) {
	t.Parallel()
	s, _ := newEngines()
	old, release := mustAcquire(t, s, "a", dialects.Traits{})
	current, _ := mustAcquire(t, s, "b", dialects.Traits{})
	if current == old || old.isClosed() {
		t.Fatal("it was closed or kept too early")
	}
	release()
	if !old.isClosed() || current.isClosed() {
		t.Error("the wrong one is open")
	}
}

func TestOnlyASlowFailureIsRemembered(t *testing.T) {
	t.Parallel()
	for took, wantTries := range map[time.Duration]int{0: 4, slowFailure: 2} {
		s, clock := newEngines()
		tries := 0
		fail := func() {
			_, _, err := s.acquire(t.Context(), "a", func() (*engine, error) {
				tries++
				clock.Advance(took)
				return nil, io.EOF
			})
			if !errors.Is(err, io.EOF) {
				t.Fatal(err)
			}
		}
		for range 3 {
			fail()
		}
		clock.Advance(failureMemory)
		fail()
		if tries != wantTries {
			t.Errorf("%d tries of one that takes %s, want %d", tries, took, wantTries)
		}
	}
}
