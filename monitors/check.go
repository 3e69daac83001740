package monitors

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

// Check is an evaluator that needs no model.
type Check struct {
	Name          string   `toml:"name"`
	Type          string   `toml:"type"`
	Field         string   `toml:"field"`
	On            string   `toml:"on"`
	Min           *float64 `toml:"min"`
	Max           *float64 `toml:"max"`
	Keys          []string `toml:"keys"`
	Required      []string `toml:"required"`
	Forbidden     []string `toml:"forbidden"`
	CaseSensitive bool     `toml:"case_sensitive"`
	Pattern       string   `toml:"pattern"`
	Match         *bool    `toml:"match"`
	SQL           SQL      `toml:"sql"`
	Schema        Schema   `toml:"schema"`
}

// checkKeys lists the keys of each type of check.
var checkKeys = map[string][]string{
	"length":      {"field", "min", "max"},
	"words":       {"field", "min", "max"},
	"json_valid":  {"field"},
	"json_keys":   {"field", "keys"},
	"keywords":    {"field", "required", "forbidden", "case_sensitive"},
	"regex":       {"field", "pattern", "match"},
	"sql":         {"sql", "min", "max"},
	"json_schema": {"field", "schema"},
	"rouge":       {"field", "min"},
	"bleu":        {"field", "min"},
	"exact":       {"field", "min"},
}

// InWarehouse tells whether the check is SQL, and not computed by the runner.
func (c *Check) InWarehouse() bool {
	return !slices.Contains([]string{"json_schema", "rouge", "bleu", "exact"}, c.Type)
}

// ReadsJSON tells whether the check's SQL must test text for being JSON.
func (c *Check) ReadsJSON() bool { return c.Type == "json_valid" || c.Type == "json_keys" }

// OnSample tells whether the check covers only the sampled units.
func (c *Check) OnSample() bool { return c.On == "sample" }

func (c *Check) validate(m *Monitor, at Place) string {
	known := at.Key("type").OneOf(&c.Type, slices.Sorted(maps.Keys(checkKeys))...)
	c.Name = cmp.Or(c.Name, c.Type)
	if !known {
		return c.Name
	}
	checkName(c.Name, at.Key("name"))
	c.rejectOtherKeys(at)
	if c.Type != "sql" {
		c.Field = cmp.Or(c.Field, "output")
		m.CheckField(&c.Field, at.Key("field"))
	}
	if c.InWarehouse() {
		c.On = cmp.Or(c.On, "all")
		at.Key("on").OneOf(&c.On, "all", "sample")
	} else {
		c.On = cmp.Or(c.On, "sample")
		at.Key("on").OneOf(&c.On, "sample")
	}
	if c.Min != nil && c.Max != nil && *c.Min > *c.Max {
		at.Key("min").Errorf("is above max, so nothing could pass")
	}
	c.validateType(m, at)
	return c.Name
}

func (c *Check) rejectOtherKeys(at Place) {
	given := map[string]bool{
		"field": c.Field != "", "min": c.Min != nil, "max": c.Max != nil, "keys": c.Keys != nil,
		"required": c.Required != nil, "forbidden": c.Forbidden != nil, "case_sensitive": c.CaseSensitive,
		"pattern": c.Pattern != "", "match": c.Match != nil, "sql": c.SQL != nil, "schema": c.Schema != "",
	}
	for _, key := range slices.Sorted(maps.Keys(given)) {
		if given[key] && !slices.Contains(checkKeys[c.Type], key) {
			at.Key(key).Errorf("is not used by a %s check, which takes %s", c.Type, strings.Join(checkKeys[c.Type], ", "))
		}
	}
}

func (c *Check) validateType(m *Monitor, at Place) {
	switch c.Type {
	case "json_keys":
		if len(c.Keys) == 0 || slices.Contains(c.Keys, "") {
			at.Key("keys").Errorf(`must list at least one key, such as ["answer", "source.url"], and no empty one`)
		}
	case "keywords":
		if words := slices.Concat(c.Required, c.Forbidden); len(words) == 0 || slices.Contains(words, "") {
			at.Errorf("needs at least one word in required or forbidden, and no empty one")
		}
	case "regex":
		c.Match = cmp.Or(c.Match, new(true))
		if c.Pattern == "" {
			at.Key("pattern").Errorf("is required")
		}
	case "sql":
		c.SQL.validateOver(m, at.Key("sql"))
	case "json_schema":
		if c.Schema == "" {
			at.Key("schema").Errorf("is required: JSON, a table, or the path of a file in the project")
		}
	case "rouge", "bleu", "exact":
		if c.Min != nil && (*c.Min < 0 || *c.Min > 1) {
			at.Key("min").Errorf("must be between 0 and 1")
		}
	}
}
