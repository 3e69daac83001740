package monitors

import (
	"strings"
	"testing"
)

const layered = `
[warehouse]
schema = "Quality"
[agents.support]
files = "traces/*.parquet"
columns = { span_id = "id", output = "$${literal}" }
[models.default]
provider = "openai"
model = "small"
api_key = "${KEY}"
[models.unused]
provider = "openai"
model = "large"
base_url = "${UNSET}"

[env.prod]
warehouse.url = "postgres://assay:${PASSWORD}@db/traces"
agents.support = { table = "calls", columns.start_time = "created" }
models.default.model = "medium"
`

func parseLayered(t *testing.T, environment string) *Settings {
	var problems Problems
	s := ParseSettings([]byte(layered), environment, func(name string) (string, bool) {
		value, ok := map[string]string{"KEY": "key-\"\nmodel = 'x'", "PASSWORD": "hunter%402"}[name]
		return value, ok
	}, &problems)
	if problems != nil {
		t.Fatal(problems)
	}
	return s
}

func TestAnEnvironmentChangesOnlyItsKeys(t *testing.T) {
	t.Parallel()
	s := parseLayered(t, "prod")
	agent, model := s.Agents["support"], s.Models["default"]
	if s.Warehouse.Schema != "quality" || model.Model != "medium" || model.APIKey != "key-\"\nmodel = 'x'" {
		t.Errorf("%+v %+v", s.Warehouse, model)
	}
	if agent.Files != "" || agent.Table.For("postgres") != "calls" || len(agent.Columns) != 3 || agent.Columns["output"].For("") != "${literal}" {
		t.Errorf("%+v", agent)
	}
	if s := parseLayered(t, ""); s.Warehouse.URL != "duckdb:warehouse.duckdb" || s.Models["default"].Model != "small" {
		t.Errorf("%+v", s)
	}
}

func TestAVariableMustBeSetOnlyIfItIsUsed(t *testing.T) {
	t.Parallel()
	s := parseLayered(t, "")
	if _, err := s.Model("default"); err != nil {
		t.Error(err)
	}
	if _, err := s.Model("unused"); err == nil || err.Error() != "assay.toml: models.unused.base_url: the environment variable UNSET is not set" {
		t.Error(err)
	}
}

func TestScrubHidesAPasswordInEverySpelling(t *testing.T) {
	t.Parallel()
	if got := parseLayered(t, "prod").Scrub("db refused hunter@2, hunter%402"); strings.Contains(got, "hunter") || !strings.HasPrefix(got, "db refused") {
		t.Error(got)
	}
}
