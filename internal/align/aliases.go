package align

import (
	"context"
	"fmt"
	"slices"

	"github.com/assay/assay/evaluators/judge"
	"github.com/assay/assay/internal/results"
	"github.com/assay/assay/internal/source"
	"github.com/assay/assay/internal/store"
	"github.com/assay/assay/monitors"
)

// restoreIDs gives each label that names its unit by an alias, as a dataset does for a private id, the id itself.
// An alias of no unit is left, to be named with the other unknown units.
func (a *Aligner) restoreIDs(ctx context.Context, labels []results.Label) error {
	var aliases []string
	for _, label := range labels {
		if judge.IsAlias(label.UnitID) {
			aliases = append(aliases, label.UnitID)
		}
	}
	ids := map[string]string{}
	for some := range slices.Chunk(aliases, store.ListedUnits) {
		if err := a.findAliases(ctx, some, ids); err != nil {
			return err
		}
	}
	for i, label := range labels {
		if id, found := ids[label.UnitID]; found {
			labels[i].UnitID = id
		}
	}
	return nil
}

// findAliases adds to ids, by alias. It reads the source only for units that have no score.
func (a *Aligner) findAliases(ctx context.Context, aliases []string, ids map[string]string) error {
	scored, err := a.Store.ScoredIDs(ctx, a.Monitor.Name, judge.AliasCondition("unit_id", aliases))
	if err != nil {
		return err
	}
	for _, id := range scored {
		ids[judge.Alias(id)] = id
	}
	unscored := slices.DeleteFunc(slices.Clone(aliases), func(alias string) bool { return ids[alias] != "" })
	if len(unscored) == 0 {
		return nil
	}
	filters, err := a.Monitor.SQLFilters([]string{judge.AliasCondition(unitIDOf(a.Monitor.Scope), unscored)}, "unit_id")
	if err != nil {
		return err
	}
	return a.Sources.Units(ctx, a.filtered(filters), source.Selection{}, func(u *source.Found) error {
		ids[judge.Alias(u.ID)] = u.ID
		return nil
	})
}

// unitIDOf is a unit's id as a filter writes it.
func unitIDOf(scope string) string {
	switch scope {
	case monitors.ScopeConversation, monitors.ScopeTrace:
		return fmt.Sprintf("{{%s_id}}", scope)
	case monitors.ScopeSpan:
		return "{{trace_id}} || '/' || {{span_id}}"
	}
	return fmt.Sprintf("{{trace_id}} || '/' || {{%s}}", scope)
}
