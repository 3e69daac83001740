package main

import (
	"cmp"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/assay/assay/internal/service"
)

// version is set by the Makefile. `go install` records one by itself.
var version string

func versionCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use: "version", GroupID: groupSetUp, Args: cobra.NoArgs,
		Short: "Print the version, and the format of the tables that it writes",
		RunE: func(*cobra.Command, []string) error {
			build := struct {
				Version  string `json:"version"`
				Go       string `json:"go"`
				Platform string `json:"platform"`
				Format   int    `json:"format"`
			}{version, runtime.Version(), runtime.GOOS + "/" + runtime.GOARCH, service.Format()}
			if info, ok := debug.ReadBuildInfo(); ok {
				build.Version = cmp.Or(version, info.Main.Version)
			}
			return report(a, build, func() {
				a.printf("assay %s (%s, %s), warehouse format %d\n", build.Version, build.Go, build.Platform, build.Format)
			})
		},
	}
	a.addFormat(cmd)
	return cmd
}
