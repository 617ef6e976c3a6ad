version: "2"

run:
  tests: true

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/waybill-etl/waybill]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

linters:
  default: standard # errcheck, govet, ineffassign, staticcheck and unused
  enable:
    - bidichk
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - gocheckcompilerdirectives
    - gocritic
    - godox
    - intrange
    - nolintlint
    - revive
    - unconvert
    - usestdlibvars
    - wastedassign

  exclusions:
    presets: [comments, std-error-handling]

  settings:
    errcheck:
      exclude-functions:
        # Deferred, and of no effect after a commit.
        - (github.com/jackc/pgx/v5.Tx).Rollback
    nolintlint:
      require-explanation: true
      require-specific: true

    # Imports run one way: starter, workers, workflows, activities, supervisor, internal, pipeline.
    # A test may look upward, to try the engine on a built-in definition.
    depguard:
      rules:
        embedded:
          list-mode: lax
          files: ["$all", "!**/main.go", "!${config-path}/starter/embedded/**"]
          deny:
            - {pkg: github.com/waybill-etl/waybill/starter/embedded, desc: only main.go links the servers}
            - {pkg: go.temporal.io/server, desc: only starter/embedded links the Temporal server}
            - {pkg: github.com/temporalio/ui-server, desc: only starter/embedded links the web UI}
        runclient:
          list-mode: lax
          files: ["${config-path}/starter/runclient/**"]
          deny:
            - {pkg: github.com/spf13, desc: the run client is independent of the command line}
            - {pkg: github.com/waybill-etl/waybill/internal/console, desc: the run client reports events and prints nothing}
            - {pkg: github.com/waybill-etl/waybill/internal/home, desc: the caller supplies the run client's connections}
        web:
          list-mode: lax
          files: ["${config-path}/starter/web/**"]
          deny:
            - {pkg: go.temporal.io, desc: the console reaches Temporal through the run client}
            - {pkg: github.com/spf13, desc: the console is independent of the command line}
            - {pkg: github.com/waybill-etl/waybill/internal/home, desc: the caller supplies the console's connections}
        workers:
          list-mode: lax
          files: ["${config-path}/workers/**", "!$test"]
          deny:
            - &starter {pkg: github.com/waybill-etl/waybill/starter, desc: imports run downward}
        workflows:
          list-mode: lax
          files: ["${config-path}/workflows/**", "!$test"]
          deny:
            - *starter
            - &workers {pkg: github.com/waybill-etl/waybill/workers, desc: imports run downward}
        activities:
          list-mode: lax
          files: ["${config-path}/activities/**", "!$test"]
          deny:
            - *starter
            - *workers
            - &workflows {pkg: github.com/waybill-etl/waybill/workflows, desc: imports run downward}
        supervisor:
          list-mode: lax
          files: ["${config-path}/supervisor/**", "!$test"]
          deny:
            - *starter
            - *workers
            - *workflows
            - &activities {pkg: github.com/waybill-etl/waybill/activities, desc: imports run downward}
        engine:
          list-mode: lax
          files: ["${config-path}/internal/**", "${config-path}/migrations/**", "!$test"]
          deny:
            - *starter
            - *workers
            - *workflows
            - *activities
            - {pkg: github.com/waybill-etl/waybill/supervisor, desc: imports run downward}
        temporal:
          list-mode: lax
          files: ["${config-path}/internal/**", "${config-path}/migrations/**", "${config-path}/pipeline/**"]
          deny:
            - {pkg: go.temporal.io, desc: the engine knows nothing of Temporal}
        pipeline:
          list-mode: lax
          files: ["${config-path}/pipeline/**", "!$test"]
          allow:
            - github.com/waybill-etl/waybill/internal/format
            - github.com/waybill-etl/waybill/internal/pattern
            - github.com/waybill-etl/waybill/internal/rule
            - github.com/waybill-etl/waybill/internal/sqlscan
            - github.com/waybill-etl/waybill/internal/suggest
          deny:
            - {pkg: github.com/waybill-etl/waybill, desc: the public definition imports only the leaf packages that check it}
        leaves:
          list-mode: lax
          files: ["${config-path}/internal/{format,pattern,rule,sqlscan,suggest}/*.go", "!$test"]
          allow: [github.com/waybill-etl/waybill/internal/format, github.com/waybill-etl/waybill/internal/suggest]
          deny:
            - {pkg: github.com/waybill-etl/waybill, desc: the public definition imports this package}
        definitions:
          list-mode: lax
          files: ["${config-path}/workflows/*/*.go", "!$test"]
          allow: [github.com/waybill-etl/waybill/pipeline]
          deny:
            - {pkg: github.com/waybill-etl/waybill, desc: a built-in pipeline has only the API that users have}
        rowcache:
          list-mode: lax
          files: ["$all", "!${config-path}/internal/load/{stage,rowcache}/*.go"]
          deny:
            - {pkg: github.com/waybill-etl/waybill/internal/load/rowcache, desc: only load/stage knows of the row cache}
        pure:
          list-mode: lax
          files: ["${config-path}/internal/{delivery,load/timeline,load/manifest,load/hashindex}/*.go"]
          deny:
            - {pkg: os, desc: &no-io this package computes on values and does no I/O}
            - {pkg: net, desc: *no-io}
            - {pkg: github.com/jackc, desc: *no-io}
            - {pkg: github.com/waybill-etl/waybill/internal/pg, desc: *no-io}
            - {pkg: github.com/waybill-etl/waybill/internal/store, desc: *no-io}
            - {pkg: github.com/waybill-etl/waybill/internal/table, desc: *no-io}
            - {pkg: github.com/waybill-etl/waybill/internal/origin/, desc: *no-io}
            - {pkg: github.com/waybill-etl/waybill/internal/load/content, desc: *no-io}
        formats:
          list-mode: lax
          files: ["${config-path}/internal/source/*/*.go", "!**/source/{decompress,formats,sourcetest}/*.go", "!$test"]
          allow:
            - github.com/waybill-etl/waybill/internal/parallel
            - github.com/waybill-etl/waybill/internal/source$
            - github.com/waybill-etl/waybill/internal/source/decompress
            - github.com/waybill-etl/waybill/internal/source/document
            - github.com/waybill-etl/waybill/internal/source/header
            - github.com/waybill-etl/waybill/internal/source/text
            - github.com/waybill-etl/waybill/internal/source/workbook
            - github.com/waybill-etl/waybill/internal/source/xmltoken
            - github.com/waybill-etl/waybill/pipeline
          deny:
            - {pkg: github.com/waybill-etl/waybill, desc: a format knows no other format and nothing of the engine}
            - {pkg: os, desc: a format reads from an io.ReaderAt}
