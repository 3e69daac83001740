package logs

import (
	"errors"
	"log/slog"
	"strings"
	"testing"
	"time"
)

func logged(options Options, write func(*slog.Logger)) string {
	options.Mask = strings.NewReplacer("hunter2", "[secret]").Replace
	var out strings.Builder
	write(New(&out, options))
	return out.String()
}

func TestASecretIsHiddenWhereverItIs(t *testing.T) {
	t.Parallel()
	for _, asJSON := range []bool{false, true} {
		got := logged(Options{JSON: asJSON}, func(log *slog.Logger) {
			log.With("url", "me:hunter2@db").Error("hunter2 was refused", "error", errors.New("no hunter2"), "tried", []string{"hunter2"})
		})
		if strings.Contains(got, "hunter2") || strings.Count(got, "[secret]") != 4 {
			t.Error(got)
		}
	}
}

func TestTextIsASentenceAndThenItsValues(t *testing.T) {
	t.Parallel()
	got := logged(Options{}, func(log *slog.Logger) {
		log.Debug("hidden")
		log.Info("m: ok", "monitor", "m", "took", 1500*time.Millisecond, "message", "a b")
		log.Error("cannot \x1b[2J")
	})
	if want := "m: ok took=1.5s message=\"a b\"\nassay: cannot \uFFFD[2J\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestJSONHasEveryValueByName(t *testing.T) {
	t.Parallel()
	got := logged(Options{JSON: true, Level: slog.LevelWarn}, func(log *slog.Logger) {
		log.Info("hidden")
		log.Warn("m: budget", "monitor", "m", "took", 1500*time.Millisecond, "buckets", 3)
	})
	if want := `Z","level":"WARN","msg":"m: budget","monitor":"m","took":1.5,"buckets":3}` + "\n"; !strings.HasSuffix(got, want) || strings.Count(got, "\n") != 1 {
		t.Error(got)
	}
}

func TestOnlyARecordStartsALineOfAServersLog(t *testing.T) {
	t.Parallel()
	var out strings.Builder
	log := New(&out, Options{Timed: true, Mask: func(text string) string { return text }})
	log.Error("bad value\n2026-03-02T10:00:00Z m: ok", "detail", "one\ntwo")
	_, got, _ := strings.Cut(out.String(), " ")
	if want := "bad value\n\t2026-03-02T10:00:00Z m: ok detail=\"one\\ntwo\"\n"; got != want {
		t.Errorf("logged %q, want %q", got, want)
	}
}
