package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/assay/assay/dialects"
	"github.com/assay/assay/internal/service"
)

func queryCommand(a *app) *cobra.Command {
	query := service.Query{Read: a.printRows}
	cmd := &cobra.Command{
		Use: `query "SQL"`, GroupID: groupMonitor, Args: cobra.ExactArgs(1),
		Short:   "Run SQL on the warehouse and print the rows",
		Example: `  assay query "select * from assay.daily_summary order by day desc limit 7"`,
		RunE: func(cmd *cobra.Command, args []string) error {
			p, err := a.project()
			if err != nil {
				return err
			}
			query.SQL = args[0]
			err = a.service.Query(cmd.Context(), p, query)
			if errors.Is(err, dialects.ErrWrites) && query.Source == "" {
				err = fmt.Errorf("%w; add --write to allow it", err)
			}
			return err
		},
	}
	cmd.Flags().StringVar(&query.Source, "source", "", "run it on the source of this `name`, in place of the warehouse")
	cmd.Flags().BoolVar(&query.Write, "write", false, "allow statements that change the warehouse or write a file")
	a.addFormat(cmd, "csv")
	return cmd
}
