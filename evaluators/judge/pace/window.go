package pace

import "time"

// window is how many calls may be in flight.
//
// It grows by one with each reply until the server objects. A refusal settles
// it just below the level that was refused, and from then on it tries a little
// more only now and then. Replies that slow down show a server that queues
// calls and gains nothing from more of them, so it shrinks again.
type window struct {
	size        float64
	first, most float64
	settled     int // the size that is known to work, or 0 before any refusal

	clean, patience, step int // replies since the last change, stretches to wait, and how much to try

	replies, atFirst      int     // in all, and in a row with no more in flight than at first
	latency, quiet, alone float64 // seconds: a moving mean, the least it has been, and that of a call that cannot have queued
}

// largeServer is a window that no small server takes without queueing, so that growth can speed up.
const largeServer = 32

func newWindow(first, most int) window {
	return window{size: float64(first), first: float64(first), most: float64(most), patience: 1, step: 1}
}

func (w *window) answered(level int, latency time.Duration) {
	w.replies++
	w.atFirst++
	if level > int(w.first) {
		w.atFirst = 0
	}
	w.latency += (latency.Seconds() - w.latency) / float64(min(w.replies, max(8, int(w.size)/4)))
	if w.replies <= int(w.first) || w.latency < w.quiet {
		w.quiet = w.latency
	}
	if w.replies == 1 {
		w.alone = w.latency
	}
	// A long wait is held to a stricter test, since it could end in timeouts.
	switch queueing := w.latency > 3*w.quiet+0.03 || latency.Seconds() > max(8, 5*w.alone) && w.latency > 2*w.alone; {
	case queueing && w.size > w.first:
		w.size = max(w.size-0.5, w.first)
	case queueing && w.atFirst > 24: // so few calls make no queue: the work itself has become slower
		w.quiet = w.latency
		w.alone = w.latency
	case queueing, 2*float64(level) < w.size: // a window that is not filled has proved nothing
	case w.settled == 0 && w.size >= largeServer:
		w.size = min(w.size+3, w.most)
	case w.size < float64(w.settled) || w.settled == 0:
		w.size = min(w.size+1, w.most)
	default:
		w.tryMore()
	}
}

func (w *window) tryMore() {
	w.clean++
	if w.clean < w.patience*max(50, 4*int(w.size)) {
		return
	}
	if int(w.size) > w.settled { // the last try held
		w.patience = 1
		w.step = min(2*w.step, int(w.size))
	}
	w.clean = 0
	w.settled = int(w.size)
	w.size = min(w.size+float64(w.step), w.most)
}

func (w *window) refused(level int, probe bool) {
	size := level - 1
	if !probe { // this level worked before, so the limit is a rate, or has fallen
		size = min(size, (level*85+99)/100)
		w.patience = 1
	} else if w.settled > 0 && w.clean > 0 {
		w.patience = min(2*w.patience, 8)
	}
	w.settle(size)
}

func (w *window) timedOut(level int) { w.settle(level / 2) }

func (w *window) settle(size int) {
	w.size = max(min(w.size, float64(size)), 1)
	w.settled = int(w.size)
	w.clean = 0
	w.step = 1
}
