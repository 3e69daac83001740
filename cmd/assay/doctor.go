package main

import (
	"slices"

	"github.com/jedib0t/go-pretty/v6/text"
	"github.com/spf13/cobra"

	"github.com/assay/assay/internal/doctor"
)

// wrapAt is the width of a table's column of prose.
const wrapAt = 84

func doctorCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use: "doctor", GroupID: groupSetUp, Args: cobra.NoArgs,
		Short: "Try the warehouse, its grants, each source, each agent's mapping, each model and each channel",
		Long:  "Try everything that the project relies on. It makes one small call to each model, and sends no message.",
		RunE: func(cmd *cobra.Command, _ []string) error {
			p, err := a.project()
			if err != nil {
				return err
			}
			findings := a.service.Examine(cmd.Context(), p)
			err = report(a, findings, func() {
				var rows [][]string
				for _, f := range findings {
					detail := text.WrapSoft(f.Detail, wrapAt)
					if f.Advice != "" {
						detail += "\n→ " + f.Advice // whole, since it may be a statement to paste
					}
					rows = append(rows, []string{f.Status, f.Kind + " " + f.Subject, detail})
				}
				a.printTable([]string{"status", "what", "detail"}, rows)
			})
			if failed := slices.DeleteFunc(findings, func(f doctor.Finding) bool { return f.Status != doctor.StatusFailed }); err == nil && len(failed) > 0 {
				return exitError{exitFailed, "found " + count(len(failed), "problem")}
			}
			return err
		},
	}
	a.addFormat(cmd)
	return cmd
}
