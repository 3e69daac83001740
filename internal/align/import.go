package align

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/assay/assay/evaluators/judge"
	"github.com/assay/assay/internal/ingest/rows"
	"github.com/assay/assay/internal/results"
	"github.com/assay/assay/internal/spreadsheet"
	"github.com/assay/assay/internal/store"
	"github.com/assay/assay/internal/trace"
)

const (
	// mostLabels is the most labels in one file.
	mostLabels = 1_000_000
	// defaultLabeler stands for whoever gave labels that name nobody.
	defaultLabeler = "unnamed"
	inlinePrefix   = "text:"
)

// textFields are kept with an inline label even if no judge reads them yet.
var textFields = slices.Concat([]string{"input", "output", "context", "expected", "system_prompt"}, trace.TranscriptFields)

var labelColumns = slices.Concat([]string{"unit_id", "evaluator", "value", "labeler", "note", "drawn"}, textFields)

// ImportOptions say what a file of labels leaves unsaid.
type ImportOptions struct {
	Evaluator, Labeler string
	// Scale is the file's two ends, for the judge's lowest and highest values; nil is the judge's own.
	Scale []float64
	// AtRandom says that the units were drawn at random.
	AtRandom bool
}

// Imported accounts for the rows of a file.
type Imported struct {
	Labels int `json:"labels"`
	// Inline and AtRandom count some of Labels.
	Inline   int `json:"inline"`
	AtRandom int `json:"at_random"`
	// Blank rows have no value yet, and Repeated ones say again what another did.
	Blank    int `json:"blank"`
	Repeated int `json:"repeated"`
}

type labelKey struct{ evaluator, unitID, labeler string }

// Import stores all the labels of a file or, if any row is wrong, none.
func (a *Aligner) Import(ctx context.Context, path string, options ImportOptions) (Imported, error) {
	var (
		tally    Imported
		labels   []results.Label
		places   []string
		problems = spreadsheet.Problems{File: path}
		indexOf  = map[labelKey]int{}
		header   []string
		valued   bool
	)
	for row, err := range rows.ReadFile(ctx, path, rows.Options{Columns: labelColumns}) {
		if err != nil {
			return Imported{}, problems.Unreadable(err)
		}
		value, found := row.Lookup("value")
		valued = valued || found
		if !valued {
			header = row.Names()
		}
		if strings.TrimSpace(value.Text()) == "" {
			tally.Blank++
			continue
		}
		label, err := a.readLabel(row, options)
		key := labelKey{label.Evaluator, a.Monitor.Masker.MaskID(label.UnitID), label.Labeler} // an id and its alias are one unit
		switch first, repeated := indexOf[key]; {
		case err != nil:
			problems.Add(row.Place(), err)
		case repeated && labels[first].Value != label.Value:
			problems.Add(row.Place(), fmt.Errorf("gives the unit of %s another value; keep one, or name two labelers", places[first]))
		case repeated:
			tally.Repeated++
		case len(labels) == mostLabels:
			return Imported{}, problems.Unreadable(fmt.Errorf("has more than the limit of %d labels", mostLabels))
		default:
			indexOf[key] = len(labels)
			labels = append(labels, label)
			places = append(places, row.Place())
			tally.Labels = len(labels)
			tally.Inline += one[int](label.Fields != "")
			tally.AtRandom += one[int](label.AtRandom)
		}
	}
	switch {
	case !valued && header != nil:
		return Imported{}, problems.Unreadable(fmt.Errorf(`has no column "value"; its columns are %s`, strings.Join(header, ", ")))
	case len(labels) == 0 && problems.Err() == nil:
		return Imported{}, problems.Unreadable(errors.New("has no labels: no row has a value"))
	}
	if err := a.restoreIDs(ctx, labels); err != nil {
		return Imported{}, err
	}
	if err := a.nameUnknownUnits(ctx, labels, places, &problems); err != nil {
		return Imported{}, err
	}
	if err := problems.Err(); err != nil {
		return Imported{}, fmt.Errorf("nothing was imported\n%w", err)
	}
	return tally, a.Store.SaveLabels(ctx, labels)
}

// HoldsLabels tells whether path is a file in which some row has a value.
func HoldsLabels(ctx context.Context, path string) bool {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return false
	}
	for row, err := range rows.ReadFile(ctx, path, rows.Options{Columns: labelColumns}) {
		if err != nil || strings.TrimSpace(row.Get("value").Text()) != "" {
			return err == nil
		}
	}
	return false
}

func (a *Aligner) readLabel(row *rows.Row, options ImportOptions) (results.Label, error) {
	cell := func(name string) string { return strings.TrimSpace(spreadsheet.TextOf(row.Get(name))) }
	label := results.Label{
		Monitor: a.Monitor.Name, UnitID: cell("unit_id"), Labeler: cmp.Or(cell("labeler"), options.Labeler, defaultLabeler),
		Note: results.Text(a.Monitor.Masker.Mask(cell("note"))), LabeledAt: a.Now,
	}
	j, err := a.labelledJudge(cmp.Or(cell("evaluator"), options.Evaluator))
	if err != nil {
		return label, err
	}
	label.Evaluator = j.Name()
	label.Value, err = labelValue(row.Get("value"), options.Scale, j.Scale())
	if errors.Is(err, errOffScale) {
		return label, fmt.Errorf("%w, or give the file's own with --scale", err)
	} else if err != nil {
		return label, err
	}
	if label.UnitID != "" {
		drawn := strings.ToLower(cell("drawn"))
		label.AtRandom = drawn == drawnAtRandom || options.AtRandom && drawn != drawnByChoice
		return label, nil
	}
	label.Fields, err = a.inlineFields(row, j)
	hash := sha256.Sum256(norm.NFC.Bytes([]byte(cell("id") + string(label.Fields))))
	label.UnitID = fmt.Sprintf("%s%x", inlinePrefix, hash[:8])
	return label, err
}

// labelledJudge finds a judge whatever letter case a sheet gave its name.
func (a *Aligner) labelledJudge(name string) (*judge.Judge, error) {
	judges := a.Monitor.PreparedJudges()
	if name == "" && len(judges) == 1 {
		return judges[0], nil
	} else if name == "" {
		return nil, errors.New("names no evaluator; fill in that column, or give --evaluator")
	}
	j, err := findJudge(a.Monitor, name)
	if i := slices.IndexFunc(judges, func(j *judge.Judge) bool { return strings.EqualFold(j.Name(), name) }); err != nil && i >= 0 {
		return judges[i], nil
	}
	return j, err
}

func (a *Aligner) inlineFields(row *rows.Row, j *judge.Judge) (results.JSON, error) {
	fields := map[string]string{}
	for _, name := range slices.Concat(textFields, j.Fields()) {
		if value := row.Get(name); !value.IsNull() {
			fields[name] = a.Monitor.Masker.MaskValue(name, strings.ReplaceAll(spreadsheet.TextOf(value), "\r\n", "\n"))
		}
	}
	if _, applicable := j.Prompt(&trace.Unit{Fields: fields}); !applicable || len(fields) == 0 {
		return "", fmt.Errorf("has no unit_id, nor all the text that the judge reads (%s)", strings.Join(j.Fields(), ", "))
	}
	return results.FieldsJSON(fields), nil
}

// nameUnknownUnits stops soon after any problem, since each search for units that are not there reads the whole source.
func (a *Aligner) nameUnknownUnits(ctx context.Context, labels []results.Label, places []string, problems *spreadsheet.Problems) error {
	for first := 0; first < len(labels) && (first == 0 || problems.Err() == nil); first += store.ListedUnits {
		some := labels[first:min(len(labels), first+store.ListedUnits)]
		var ids []string
		for _, label := range some {
			if label.Fields == "" {
				ids = append(ids, label.UnitID)
			}
		}
		known, err := a.knownUnits(ctx, ids)
		if err != nil {
			return err
		}
		for i, label := range some {
			if label.Fields == "" && !known[label.UnitID] {
				problems.Add(places[first+i], fmt.Errorf("unknown unit %q; `assay dataset` lists the monitor's units, and a row with no unit_id labels its own text", label.UnitID))
			}
		}
	}
	return nil
}
