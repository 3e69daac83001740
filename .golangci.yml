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
    # Imports point down the diagram in docs/architecture.md. The compiler refuses most that point up, as cycles.
    depguard:
      rules:
        front-ends:
          files: ["**/cmd/**", "**/internal/{server,scheduler}/**", "!$test"]
          deny:
            - pkg: github.com/assay/assay/internal/store
              desc: front ends call internal/service
            - pkg: github.com/assay/assay/internal/source
              desc: front ends call internal/service
        sql:
          files: ["**/sql/**", "!$test"]
          deny:
            - pkg: github.com/assay/assay/dialects/
              desc: SQL is written once, and never asks which engine it is for
        # Only cmd/assay links a database's driver or a model's SDK.
        drivers:
          files: ["**/{internal,runner}/**", "!**/{testutil,servicetest}/**", "!$test"]
          deny:
            - pkg: github.com/assay/assay/dialects/
            - pkg: github.com/assay/assay/evaluators/judge/anthropic
            - pkg: github.com/assay/assay/evaluators/judge/cortex
            - pkg: github.com/assay/assay/evaluators/judge/gemini
            - pkg: github.com/assay/assay/evaluators/judge/openai
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt]
