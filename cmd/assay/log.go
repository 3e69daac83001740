package main

import (
	"fmt"
	"log/slog"
	"os"

	"github.com/spf13/cobra"

	"github.com/assay/assay/internal/logs"
	"github.com/assay/assay/internal/service"
)

// readLogVariables lets the environment stand in for the flags that were not given.
func readLogVariables(cmd *cobra.Command) error {
	for name, variable := range map[string]string{"log-level": "ASSAY_LOG_LEVEL", "log-format": "ASSAY_LOG_FORMAT"} {
		flag := cmd.Flag(name)
		if value := os.Getenv(variable); value != "" && !flag.Changed {
			if err := flag.Value.Set(value); err != nil {
				return fmt.Errorf("%s: %w", variable, err)
			}
		}
	}
	return nil
}

// start makes the log and the service, once the flags are read.
func (a *app) start(isServer bool) {
	options := logs.Options{JSON: a.logFormat == "json", Timed: isServer, Mask: func(text string) string { return a.scrub(text) }}
	if err := options.Level.UnmarshalText([]byte(a.logLevel)); err != nil {
		options.Level = slog.LevelInfo // so that the mistake in the flag is shown
	}
	a.log = logs.New(a.stderr, options)
	a.service = service.New(service.Options{Drivers: drivers, Providers: providers, Log: a.log})
}

// notef tells the user something that is no part of the result.
func (a *app) notef(format string, args ...any) { a.log.Info(fmt.Sprintf(format, args...)) }

// warnf tells of something that may make the result misleading.
func (a *app) warnf(format string, args ...any) { a.log.Warn(fmt.Sprintf(format, args...)) }
