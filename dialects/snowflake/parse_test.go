package snowflake

import (
	"net/url"
	"strings"
	"testing"

	"github.com/assay/assay/dialects"
)

// These tests connect to nothing.

func TestAnAccountIsFoundHoweverItIsWritten(t *testing.T) {
	t.Parallel()
	for written, want := range map[string][2]string{
		"acme-prod":                        {"acme-prod", "acme-prod.snowflakecomputing.com"},
		"ACME-PROD.snowflakecomputing.com": {"acme-prod", "acme-prod.snowflakecomputing.com"},
		"xy12345.eu-west-1":                {"xy12345", "xy12345.eu-west-1.snowflakecomputing.com"},
		"xy12345.us-east-2.aws.snowflakecomputing.com:443": {"xy12345", "xy12345.us-east-2.aws.snowflakecomputing.com"},
		"acme-prod.privatelink.snowflakecomputing.com":     {"acme-prod", "acme-prod.privatelink.snowflakecomputing.com"},
	} {
		config, err := readConfig(dialects.Options{URL: "snowflake://me%40acme.com:secret@" + written + "/db/traces"})
		if err != nil {
			t.Fatalf("%s: %v", written, err)
		}
		got := [2]string{config.Account, strings.ToLower(config.Host)}
		if got != want || config.Protocol != "https" || config.User != "me@acme.com" || config.Database != "db" || config.Schema != "traces" {
			t.Errorf("%s: got %v, %s, %s, %s.%s", written, got, config.Protocol, config.User, config.Database, config.Schema)
		}
		if *config.Params["LOCK_TIMEOUT"] != "30" {
			t.Errorf("%s: a lock would be awaited for the account's twelve hours", written)
		}
	}
}

func FuzzAPasswordSurvivesTheURL(f *testing.F) {
	f.Add("p@ss/w?rd#%+ &:1")
	f.Fuzz(func(t *testing.T, password string) {
		if strings.TrimSpace(password) == "" {
			return
		}
		config, err := readConfig(dialects.Options{URL: "snowflake://" + url.UserPassword("me", password).String() + "@127.0.0.1:1/db?account=a"})
		if err != nil || config.Password != password || config.Host != "127.0.0.1" {
			t.Errorf("%q: %v", password, err)
		}
	})
}

func FuzzAStringNeverHidesOrMakesAWrite(f *testing.F) {
	f.Add(`\'; delete from t --`)
	f.Add("$$ /* \" ->> system$x")
	f.Fuzz(func(t *testing.T, text string) {
		query := "select " + Dialect{}.String(text)
		if checkReads(query) != nil || checkReads(query+"; delete from t") == nil {
			t.Errorf("misread %s", query)
		}
	})
}
