package main

import (
	"cmp"
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/assay/assay/internal/explain"
	"github.com/assay/assay/internal/prose"
	"github.com/assay/assay/internal/service"
	"github.com/assay/assay/monitors"
)

func explainCommand(a *app) *cobra.Command {
	var model string
	var noThemes bool
	cmd := &cobra.Command{
		Use: "explain ALERT_ID", GroupID: groupImprove, Args: cobra.ExactArgs(1),
		Short: "Find where an alert's drop comes from",
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.withProject(cmd.Context(), a.service.With, func(s *service.Session) error { return a.explain(cmd.Context(), s, args[0], model, !noThemes) })
		},
	}
	cmd.Flags().StringVar(&model, "model", "", "the `name` under [models] that groups the reasons into themes (default: the judge's own)")
	cmd.Flags().BoolVar(&noThemes, "no-themes", false, "make no model call")
	cmd.MarkFlagsMutuallyExclusive("model", "no-themes")
	a.addFormat(cmd)
	return cmd
}

func (a *app) explain(ctx context.Context, s *service.Session, id, model string, themes bool) error {
	found, err := s.Alert(ctx, id)
	if err != nil {
		return err
	}
	e, err := s.Explain(ctx, found)
	if err != nil {
		return err
	}
	var themesErr error
	if themes {
		e.Themes, themesErr = s.Themes(ctx, found, model)
	}
	if err := report(a, e, func() { a.printExplanation(e) }); err != nil {
		return err
	}
	// The causes stand without themes, so their absence is a failure only if they were asked for.
	if themesErr != nil && model == "" {
		a.warnf("No themes: %v", themesErr)
		return nil
	}
	return themesErr
}

func (a *app) printExplanation(e *explain.Explanation) {
	a.printf("%s\n\n", oneLine(string(e.Alert.Summary)))
	period := func(name string, p explain.Period) []string {
		return []string{name, showTime(&p.From), showTime(&p.To), fmt.Sprint(p.Units), showMetric(e.Metric, p.Value)}
	}
	a.printTable([]string{"", "from", "to", "units compared", e.Metric}, [][]string{period("baseline", e.Baseline), period("alert", e.During)})
	switch {
	case e.During.Units == 0:
		a.printf("\nThe alert's buckets have no scored units that are still in the source, so there is nothing to compare.\n")
	case e.Fields == 0:
		a.printf("\nNo cause stands out: with %s, no field has two groups large enough to compare. A larger [sample] max gives more.\n", count(e.During.Units, "sampled unit"))
	case len(e.Causes) == 0 && e.Metric == monitors.MetricPopulation:
		a.printf("\nNo cause stands out in %s: the traffic changed across the board.\n", count(e.Fields, "field"))
	case len(e.Causes) == 0:
		a.printf("\nNo cause stands out in %s: the change is spread evenly, or the sample is too small to place it.\n", count(e.Fields, "field"))
	default:
		a.printf("\nCauses, strongest first, out of %s:\n", count(e.Fields, "field"))
	}
	for i, cause := range e.Causes {
		a.printf("%d. [%s] %s\n", i+1, cause.Kind, prose.OneLine(cause.Summary))
	}
	if len(e.Causes) > 1 {
		a.printf("A unit can have several of these values, so their shares overlap and do not add up.\n")
	}
	for _, theme := range e.Themes {
		a.printf("\nTheme: %s (%d of %s)\n  %s\n  Suggested fix: %s\n", oneLine(theme.Name), theme.Units, count(theme.Of, "reason"),
			prose.OneLine(theme.Description), cmp.Or(prose.OneLine(theme.Fix), "-"))
		for _, example := range theme.Examples {
			a.printExample(example)
		}
	}
}
