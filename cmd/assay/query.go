package main

import (
	"database/sql"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/assay/assay/dialects"
	"github.com/assay/assay/internal/store"
)

func init() { commands = append(commands, queryCommand) }

func queryCommand(a *app) *cobra.Command {
	var write bool
	cmd := &cobra.Command{
		Use: `query "SQL"`, GroupID: groupMonitor, Args: cobra.ExactArgs(1),
		Short:   "Run SQL on the warehouse and print the rows",
		Example: `  assay query "select * from assay.daily_summary order by day desc limit 7"`,
		RunE: func(cmd *cobra.Command, args []string) error {
			p, err := a.project()
			if err != nil {
				return err
			}
			if write {
				return a.withStore(cmd.Context(), p, func(s *store.Store) error {
					return dialects.ReadWrite(cmd.Context(), s.Warehouse, args[0], a.rowPrinter(s.Warehouse))
				})
			}
			// Opening the store would create or migrate Assay's tables, which is a write too.
			warehouse, err := a.connectWith(cmd.Context(), p, dialects.Options{CreateNothing: true})
			if err != nil {
				return err
			}
			err = dialects.Read(cmd.Context(), warehouse, args[0], a.rowPrinter(warehouse))
			if errors.Is(err, dialects.ErrWrites) {
				err = fmt.Errorf("%w; add --write to allow it", err)
			}
			return errors.Join(err, warehouse.Close())
		},
	}
	cmd.Flags().BoolVar(&write, "write", false, "allow statements that change the warehouse or write a file")
	a.addFormat(cmd, "csv")
	return cmd
}

func (a *app) rowPrinter(warehouse dialects.Warehouse) func(*sql.Rows) error {
	return func(rows *sql.Rows) error { return a.printRows(warehouse, rows) }
}
