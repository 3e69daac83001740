version: "2"
run:
  timeout: 20m
  build-tags: [bench, fault]
linters:
  enable: [bodyclose, depguard, errorlint, gocritic, misspell, modernize, nilerr, nolintlint, unconvert, usestdlibvars, wastedassign]
  settings:
    errcheck:
      exclude-functions: [fmt.Fprint, fmt.Fprintf, fmt.Fprintln]
    gocritic:
      enabled-checks: [ruleguard]
      settings:
        ruleguard:
          failOn: all
          rules: ${base-path}/test/lint/rules.go
    misspell:
      ignore-rules: [atributes, modle, suport] # tests of what follows a typo
    # Imports run one way, down the table in docs/architecture.md.
    depguard:
      rules:
        # What a run is built from knows nothing of runs.
        parts:
          files: ["**/internal/{alert,explain,health,ingest,notify,store}/**", "**/runner/scoring/**", "!$test"]
          deny:
            - pkg: github.com/assay/assay/runner$
            - pkg: github.com/assay/assay/internal/scheduler
            - pkg: github.com/assay/assay/internal/server
        # Definitions, evaluators and SQL know nothing of what is stored.
        foundations:
          list-mode: lax
          files: ["**/{dialects,evaluators,monitors,sql}/**", "**/internal/{bucket,outbound,prose,trace}/**", "!$test"]
          deny:
            - pkg: github.com/assay/assay/runner
            - pkg: github.com/assay/assay/internal/
          allow:
            - github.com/assay/assay/internal/bucket
            - github.com/assay/assay/internal/outbound
            - github.com/assay/assay/internal/prose
            - github.com/assay/assay/internal/trace
        # SQL is written once, so it never asks which engine it is for.
        sql:
          files: ["**/sql/**", "!$test"]
          deny:
            - pkg: github.com/assay/assay/dialects/
        # Only cmd/assay links a remote warehouse's driver or a model's SDK.
        drivers:
          files: ["**/{internal,runner}/**", "!**/internal/testutil/**", "!$test"]
          deny:
            - pkg: github.com/assay/assay/dialects/postgres
            - pkg: github.com/assay/assay/dialects/snowflake
            - pkg: github.com/assay/assay/evaluators/judge/anthropic
            - pkg: github.com/assay/assay/evaluators/judge/cortex
            - pkg: github.com/assay/assay/evaluators/judge/gemini
            - pkg: github.com/assay/assay/evaluators/judge/openai
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt]
