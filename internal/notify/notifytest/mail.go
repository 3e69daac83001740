package notifytest

import (
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/emersion/go-sasl"
	"github.com/emersion/go-smtp"
)

// MailPassword is the password of the user assay.
const MailPassword = "plantedMailPassword9"

// Letter is a mail that the server accepted.
type Letter struct {
	To        []string
	Data      string
	Encrypted bool
}

// MailServer is a real SMTP server. It wants a password, and knows no address that starts with "gone".
type MailServer struct {
	Port int

	mu      sync.Mutex
	letters []Letter
}

// StartMail serves on loopback until the test ends. With a certificate it
// offers STARTTLS, or if implicit speaks only TLS.
func StartMail(t testing.TB, certificate *tls.Config, implicit bool) *MailServer {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	s := &MailServer{Port: listener.Addr().(*net.TCPAddr).Port}
	server := smtp.NewServer(smtp.BackendFunc(func(conn *smtp.Conn) (smtp.Session, error) { return &session{server: s, conn: conn}, nil }))
	server.AllowInsecureAuth = true
	server.MaxLineLength = 1000
	server.TLSConfig = certificate
	if implicit {
		listener = tls.NewListener(listener, certificate)
	}
	go server.Serve(listener) //nolint:errcheck // it ends when closed
	t.Cleanup(func() { server.Close() })
	return s
}

// TOML is the table of a channel that leads here.
func (s *MailServer) TOML(name string, to ...string) string {
	return fmt.Sprintf("[channels.%s]\ntype = 'email'\nhost = '127.0.0.1'\nport = %d\nusername = 'assay'\npassword = %q\nfrom = 'Assay <assay@example.com>'\nto = ['%s']\n",
		name, s.Port, MailPassword, strings.Join(to, "', '"))
}

// Letters lists what has arrived, in order.
func (s *MailServer) Letters() []Letter {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.letters)
}

type session struct {
	server   *MailServer
	conn     *smtp.Conn
	signedIn bool
	to       []string
}

func (*session) AuthMechanisms() []string { return []string{sasl.Plain} }
func (s *session) Reset()                 { s.to = nil }
func (*session) Logout() error            { return nil }

func (s *session) Auth(string) (sasl.Server, error) {
	return sasl.NewPlainServer(func(_, username, password string) error {
		s.signedIn = username == "assay" && password == MailPassword
		if !s.signedIn {
			return &smtp.SMTPError{Code: 535, Message: "the password " + password + " is wrong"}
		}
		return nil
	}), nil
}

func (s *session) Mail(string, *smtp.MailOptions) error {
	if !s.signedIn {
		return smtp.ErrAuthRequired
	}
	return nil
}

func (s *session) Rcpt(to string, _ *smtp.RcptOptions) error {
	if strings.HasPrefix(to, "gone") {
		return &smtp.SMTPError{Code: 550, Message: "no such user"}
	}
	s.to = append(s.to, to)
	return nil
}

func (s *session) Data(r io.Reader) error {
	data, err := io.ReadAll(r)
	if err != nil {
		return err
	}
	_, encrypted := s.conn.TLSConnectionState()
	s.server.mu.Lock()
	defer s.server.mu.Unlock()
	s.server.letters = append(s.server.letters, Letter{s.to, string(data), encrypted})
	return nil
}
