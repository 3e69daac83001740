package main

import (
	"github.com/assay/assay/dialects"
	"github.com/assay/assay/dialects/duckdb"
	"github.com/assay/assay/dialects/postgres"
	"github.com/assay/assay/dialects/snowflake"
	"github.com/assay/assay/evaluators/judge"
	"github.com/assay/assay/evaluators/judge/anthropic"
	"github.com/assay/assay/evaluators/judge/cortex"
	"github.com/assay/assay/evaluators/judge/gemini"
	"github.com/assay/assay/evaluators/judge/openai"
	"github.com/assay/assay/evaluators/judge/rule"
)

// Only this file links the drivers of databases and the SDKs of models.

var drivers = dialects.Drivers{
	"duckdb":    duckdb.Driver,
	"postgres":  postgres.Driver,
	"snowflake": snowflake.Driver,
}

var providers = judge.Providers{
	"openai":    openai.Open,
	"azure":     openai.Open,
	"groq":      openai.Open,
	"ollama":    openai.Open,
	"anthropic": anthropic.Open,
	"gemini":    gemini.Open,
	"vertex":    gemini.Open,
	"cortex":    cortex.Open,
	"rule":      rule.Open,
}
