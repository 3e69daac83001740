package monitors

import (
	"net"
	"strings"
)

// DefaultListen is where `assay serve` listens unless told otherwise.
const DefaultListen = "127.0.0.1:8080"

// Server is the [server] table.
type Server struct {
	// URL is where people reach the pages; messages link to it.
	URL    string `toml:"url"`
	Listen string `toml:"listen"`
	Token  string `toml:"token" secret:"true"`
}

func (s *Server) validate(at Place) {
	s.URL = strings.TrimRight(s.URL, "/")
	s.Token = strings.TrimSpace(s.Token)
	if s.URL != "" {
		checkWebAddress(s.URL, at.Key("url"))
	}
	if _, _, err := net.SplitHostPort(s.Listen); s.Listen != "" && err != nil {
		at.Key("listen").Errorf("must be a host and a port, as in %q", DefaultListen)
	}
}
