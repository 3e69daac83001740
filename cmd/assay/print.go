package main

import (
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/jedib0t/go-pretty/v6/table"
	"github.com/jedib0t/go-pretty/v6/text"
	"github.com/spf13/cobra"

	"github.com/assay/assay/internal/prose"
)

// addFormat gives a command --format table|json, and any further formats.
func (a *app) addFormat(cmd *cobra.Command, further ...string) {
	a.format = "table"
	cmd.Flags().Var(choice{&a.format, append([]string{"table", "json"}, further...)}, "format", "how to print the result")
}

// report prints a result as JSON, or for people with show.
func report[T any](a *app, result T, show func()) error {
	if a.format != "json" {
		show()
		return nil
	}
	encoder := json.NewEncoder(a.stdout)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(result)
}

// printf writes to stdout. Trace text in its arguments cannot steer the terminal.
func (a *app) printf(format string, args ...any) {
	fmt.Fprint(a.stdout, prose.Printable(fmt.Sprintf(format, args...)))
}

// printTable writes aligned columns to stdout.
func (a *app) printTable(header []string, rows [][]string) {
	cells := func(texts []string) table.Row {
		row := make(table.Row, len(texts))
		for i, cell := range texts {
			row[i] = prose.Printable(cell)
		}
		return row
	}
	writer := table.NewWriter()
	style := writer.Style()
	style.Options = table.OptionsNoBordersAndSeparators
	style.Box.PaddingLeft = ""
	style.Box.PaddingRight = "  "
	style.Format.Header = text.FormatDefault
	writer.SuppressTrailingSpaces()
	writer.AppendHeader(cells(header))
	for _, row := range rows {
		writer.AppendRow(cells(row))
	}
	fmt.Fprintln(a.stdout, writer.Render())
}

// showNumber writes a statistic for people, and a dash for none.
func showNumber(value *float64) string {
	if value == nil {
		return "-"
	}
	return prose.Number(*value)
}

// showTime writes an instant for people, in UTC, and a dash for none.
func showTime(instant *time.Time) string {
	if instant == nil {
		return "-"
	}
	return instant.UTC().Format("2006-01-02 15:04Z")
}

func count[N int | int64](n N, noun string) string { return prose.Count(n, noun) }

// indent sets quoted text apart from Assay's own.
func indent(text string) string {
	return "  │ " + strings.ReplaceAll(strings.TrimRight(text, "\n"), "\n", "\n  │ ") + "\n"
}
