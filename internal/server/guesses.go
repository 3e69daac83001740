package server

import (
	"crypto/sha256"
	"net/netip"
	"slices"
	"sync"
	"time"
)

const (
	// mostGuesses is how many wrong tokens one client may try in a guessPeriod.
	mostGuesses = 10
	guessPeriod = time.Minute
	// mostGuessers is how many clients are told apart; the rest have one share between them.
	mostGuessers = 1000
)

// guesses holds each client's wrong tokens of this period. One that is
// repeated counts once, so a sender with a stale token shuts nobody out.
type guesses struct {
	mutex sync.Mutex
	since time.Time
	wrong map[netip.Prefix][][sha256.Size]byte
}

func (g *guesses) try(address, given string, right bool, now time.Time) access {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	if now.Sub(g.since) >= guessPeriod {
		g.since = now
		g.wrong = map[netip.Prefix][][sha256.Size]byte{}
	}
	client := clientAt(address)
	if g.wrong[client] == nil && len(g.wrong) >= mostGuessers {
		client = netip.Prefix{}
	}
	switch hash := sha256.Sum256([]byte(given)); {
	case len(g.wrong[client]) >= mostGuesses:
		return limited
	case right:
		return admitted
	case !slices.Contains(g.wrong[client], hash):
		g.wrong[client] = append(g.wrong[client], hash)
	}
	return denied
}

// clientAt takes an IPv6 network for one client, since a single machine may use all its addresses.
func clientAt(address string) netip.Prefix {
	peer, _ := netip.ParseAddrPort(address)
	ip := peer.Addr().Unmap()
	client, _ := ip.Prefix(min(64, ip.BitLen()))
	return client
}
