package snowflaketest

import (
	"errors"
	"sync"
	"testing"

	"github.com/assay/assay/internal/testutil/testenv"
)

var sharedServer = sync.OnceValues(func() (*Server, error) {
	server, err := Start()
	if err == nil {
		testenv.AtEnd(server.Stop)
	}
	return server, err
})

// NewAccount makes an account on a server that a package's tests share, or skips the test.
func NewAccount(t testing.TB) *Account {
	t.Helper()
	testenv.SkipIfShort(t, "starts the Snowflake test server")
	server, err := sharedServer()
	if errors.Is(err, ErrNotInstalled) {
		testenv.Missing(t, "the Snowflake test server's Python")
	}
	if err != nil {
		t.Fatal(err)
	}
	return server.NewAccount(t)
}
