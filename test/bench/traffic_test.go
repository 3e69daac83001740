//go:build bench

package bench

import (
	"embed"
	"math/rand/v2"
	"strings"
	"text/template"
	"time"

	"github.com/assay/assay/dialects"
	"github.com/assay/assay/internal/store"
	"github.com/assay/assay/internal/testutil"
)

//go:embed sql
var handWritten embed.FS

var weekStart = time.Date(2026, 3, 2, 0, 0, 0, 0, time.UTC)

const week = 7 * 24 * time.Hour

// withStore opens the warehouse only for as long as use needs it, since a DuckDB file admits one process.
func (w workspace) withStore(backend testutil.Backend, use func(*store.Store)) {
	warehouse, err := backend.Open(w.b.Context(), w.Options)
	w.check(err)
	defer warehouse.Close()
	s, err := store.Open(w.b.Context(), warehouse, w.Schema, nil)
	w.check(err)
	use(s)
}

func (w workspace) render(file, name string, data any) string {
	var text strings.Builder
	w.check(template.Must(template.ParseFS(handWritten, "sql/"+file)).ExecuteTemplate(&text, name, data))
	return text.String()
}

// makeTraffic fills the spans table with a stretch of the agent bench, from weekStart.
func (w workspace) makeTraffic(s *store.Store, spans int, length time.Duration) {
	random := rand.New(rand.NewPCG(7, 7))
	vocabulary := strings.Fields("the your order flight was has been refund we can confirm booking and to of a is please reservation Thanks, details. changed")
	var words strings.Builder
	for i := 0; words.Len() < 4100; i++ {
		words.WriteString(vocabulary[random.IntN(len(vocabulary))] + []string{" ", " ", " ", " ", " ", " ", " ", " ", "  ", "\n"}[random.IntN(10)])
		if i == 400 {
			words.WriteString("Sorry, ")
		}
	}
	statement := w.render("spans.sql", "spans.sql", struct {
		Spans, Micros      int64
		Start, Words, JSON string
	}{int64(spans), length.Microseconds() / int64(spans), s.Warehouse.Time(weekStart), s.Warehouse.String(words.String()), s.Warehouse.Type(dialects.JSON)})
	statements := []string{statement, "vacuum analyze assay.spans", "checkpoint"}
	if s.Warehouse.Name() == "duckdb" {
		statements = []string{strings.ReplaceAll(statement, " / ", " // "), "checkpoint"}
	}
	for _, statement := range statements {
		w.check(s.Database().Exec(w.b.Context(), statement))
	}
}
