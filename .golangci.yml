version: "2"
run:
  timeout: 20m
linters:
  enable: [bodyclose, depguard, errorlint, gocritic, misspell, modernize, nilerr, nolintlint, unconvert, usestdlibvars, wastedassign]
  settings:
    errcheck:
      exclude-functions: [fmt.Fprint, fmt.Fprintf, fmt.Fprintln]
    misspell:
      ignore-rules: [atributes, modle, suport] # tests of what follows a typo
    # A rule for each row of the table in docs/architecture.md, from the top.
    depguard:
      rules:
        web:
          files: ["**/runner/web/*.go", "!$test"]
          deny:
            - pkg: github.com/assay/assay/runner/warehousetest
        commands:
          files: ["**/runner/{align,backtest,demo,doctor,draft,gate,schedule}/*.go", "!$test"]
          deny:
            - pkg: github.com/assay/assay/runner/align
            - pkg: github.com/assay/assay/runner/backtest
            - pkg: github.com/assay/assay/runner/demo
            - pkg: github.com/assay/assay/runner/doctor
            - pkg: github.com/assay/assay/runner/draft
            - pkg: github.com/assay/assay/runner/gate
            - pkg: github.com/assay/assay/runner/schedule
            - pkg: github.com/assay/assay/runner/warehousetest
            - pkg: github.com/assay/assay/runner/web
        runner:
          list-mode: lax
          files: ["**/runner/*.go", "!$test"]
          deny:
            - pkg: github.com/assay/assay/runner/
          allow:
            - github.com/assay/assay/runner/alert
            - github.com/assay/assay/runner/explain
            - github.com/assay/assay/runner/health
            - github.com/assay/assay/runner/ingest
            - github.com/assay/assay/runner/notify
            - github.com/assay/assay/runner/project
            - github.com/assay/assay/runner/scoring
            - github.com/assay/assay/runner/spool
            - github.com/assay/assay/runner/spreadsheet
            - github.com/assay/assay/runner/store
        alerts:
          list-mode: lax
          files: ["**/runner/{explain,notify}/*.go", "!$test"]
          deny:
            - pkg: github.com/assay/assay/runner
          allow:
            - github.com/assay/assay/runner/alert
            - github.com/assay/assay/runner/ingest
            - github.com/assay/assay/runner/project
            - github.com/assay/assay/runner/scoring
            - github.com/assay/assay/runner/spool
            - github.com/assay/assay/runner/spreadsheet
            - github.com/assay/assay/runner/store
        parts:
          list-mode: lax
          files: ["**/runner/{alert,health,ingest,project,scoring,spreadsheet}/*.go", "!$test"]
          deny:
            - pkg: github.com/assay/assay/runner
          allow:
            - github.com/assay/assay/runner/ingest/rows
            - github.com/assay/assay/runner/spool
            - github.com/assay/assay/runner/store
        storage:
          files: ["**/runner/{spool,store}/*.go", "**/runner/ingest/rows/*.go", "!$test"]
          deny:
            - pkg: github.com/assay/assay/runner
        sql:
          files: ["**/sql/**", "!$test"]
          deny:
            - pkg: github.com/assay/assay/dialects/
            - pkg: github.com/assay/assay/runner
        dialects:
          files: ["**/dialects/**", "!$test"]
          deny:
            - pkg: github.com/assay/assay/runner
            - pkg: github.com/assay/assay/sql
        evaluators:
          files: ["**/evaluators/**", "!$test"]
          deny:
            - pkg: github.com/assay/assay/dialects
            - pkg: github.com/assay/assay/runner
            - pkg: github.com/assay/assay/sql
        monitors:
          files: ["**/monitors/**", "!$test"]
          deny:
            - pkg: github.com/assay/assay/dialects
            - pkg: github.com/assay/assay/evaluators
            - pkg: github.com/assay/assay/runner
            - pkg: github.com/assay/assay/sql
        internal:
          files: ["**/internal/{outbound,prose}/*.go", "!$test"]
          deny:
            - pkg: github.com/assay/assay/
        # Only cmd/assay links a remote warehouse's driver or a model's SDK.
        drivers:
          files: ["**/runner/**", "!**/runner/warehousetest/**", "!$test"]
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
