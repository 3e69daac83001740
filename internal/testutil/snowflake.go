package testutil

import (
	"context"
	"crypto/rand"
	"net/url"
	"os"
	"strings"
	"testing"

	"github.com/assay/assay/dialects"
	"github.com/assay/assay/dialects/snowflake"
	"github.com/assay/assay/internal/testutil/snowflaketest"
)

// Snowflake is a scratch schema in the account at ASSAY_TEST_SNOWFLAKE, or an
// account of its own on a local server that the tests start.
var Snowflake = Backend{"snowflake", newSnowflake, snowflake.Open}

func newSnowflake(t testing.TB) dialects.Options {
	t.Helper()
	if account := os.Getenv("ASSAY_TEST_SNOWFLAKE"); account != "" {
		return scratchSchema(t, account)
	}
	return dialects.Options{URL: snowflaketest.NewAccount(t).URL(), Schema: "assay", Dir: t.TempDir()}
}

// scratchSchema makes a schema for Assay's tables, which is also where unqualified ones go.
func scratchSchema(t testing.TB, account string) dialects.Options {
	t.Helper()
	schema := "assay_test_" + strings.ToLower(rand.Text()[:12])
	administer := func(statement string) {
		admin, err := snowflake.Open(context.Background(), dialects.Options{URL: account})
		if err != nil {
			t.Fatal(err)
		}
		defer admin.Close()
		if _, err := admin.DB().ExecContext(context.Background(), statement); err != nil {
			t.Fatal(err)
		}
	}
	administer("create schema " + schema)
	t.Cleanup(func() { administer("drop schema " + schema + " cascade") })
	address, _ := url.Parse(account) // it has just been used
	query := address.Query()
	query.Set("schema", schema)
	address.RawQuery = query.Encode()
	return dialects.Options{URL: address.String(), Schema: schema, Dir: t.TempDir()}
}
