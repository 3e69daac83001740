package snowflaketest

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/rsa"
	"encoding/json"
	"fmt"
	"net/http"
	"testing"
)

// Account is an account with one user, role, warehouse and empty database.
// Call Save after changing a field.
type Account struct {
	Name, User, Role, Warehouse, Database string
	Password, AccessToken, OAuthToken     string
	// Key is the user's public key, and Fingerprint its RSA_PUBLIC_KEY_FP.
	Key         *rsa.PublicKey
	Fingerprint string
	// Denied lists what the role may not do, such as "insert" or "create schema".
	Denied []string
	// Parameters are the account's own, which a session may override.
	Parameters map[string]string
	// NoPublicSchema starts sessions with no current schema.
	NoPublicSchema bool
	// ModelURL is the OpenAI-compatible server that answers AI_COMPLETE for Models.
	ModelURL string
	Models   []string

	// Address is the server's host and port.
	Address string
	t       testing.TB
}

// NewAccount makes an account that lasts as long as the test.
func (s *Server) NewAccount(t testing.TB) *Account {
	a := &Account{
		Name: "ORG-" + rand.Text()[:12], User: "ASSAY", Role: "ASSAY", Warehouse: "SMALL", Database: "ANALYTICS",
		Password: rand.Text(), AccessToken: rand.Text(), OAuthToken: rand.Text(), Address: s.Address, t: t,
	}
	a.Save()
	t.Cleanup(func() { a.control("drop") })
	return a
}

// URL signs in with the password.
func (a *Account) URL() string {
	return fmt.Sprintf("snowflake://%s:%s@%s/%s?account=%s&warehouse=%s&protocol=http", a.User, a.Password, a.Address, a.Database, a.Name, a.Warehouse)
}

// Save sends the fields to the server.
func (a *Account) Save() { a.control("set") }

// ExpireSessions makes each open session renew its token, as Snowflake does hourly.
func (a *Account) ExpireSessions() { a.control("expire-sessions") }

// EndSessions rolls back and forgets each open session.
func (a *Account) EndSessions() { a.control("end-sessions") }

// History is what an account was sent.
type History struct {
	Statements []Statement
	// Requests are the paths that were called, and a line for each login.
	Requests []string
}

// Statement is one that was sent, whether or not it ran.
type Statement struct {
	SQL, Tag string
	Bytes    int // with its bound values
}

// TakeHistory returns what was sent since it was last called.
func (a *Account) TakeHistory() History { return a.control("history") }

func (a *Account) control(action string) History {
	a.t.Helper()
	body, _ := json.Marshal(a)
	request, _ := http.NewRequestWithContext(context.Background(), http.MethodPost, "http://"+a.Address+"/test/"+action, bytes.NewReader(body))
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		a.t.Fatal(err)
	}
	defer response.Body.Close()
	var reply struct {
		Message string
		Data    History
	}
	if err := json.NewDecoder(response.Body).Decode(&reply); err != nil || reply.Message != "" {
		a.t.Fatalf("%s: %v %s", action, err, reply.Message)
	}
	return reply.Data
}
