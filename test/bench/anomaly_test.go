//go:build bench

package bench

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"testing"
	"time"

	"gonum.org/v1/gonum/stat"

	"github.com/assay/assay/internal/bucket"
	"github.com/assay/assay/internal/testutil"
	"github.com/assay/assay/internal/testutil/testenv"
)

// decodeOutput reads what a command printed with --format json.
func decodeOutput[T any](w workspace, args ...string) (result T) {
	w.b.Helper()
	w.check(json.Unmarshal([]byte(w.assay(append(args, "--format", "json")...).stdout), &result))
	return result
}

// BenchmarkAnomalySeries scores `backtest --series` on five sets of 300 series
// with known incidents. The detector's limits were chosen on seeds 1 to 8.
func BenchmarkAnomalySeries(b *testing.B) {
	tool := testenv.PublicData(b, "../tools/anomaly-bench")
	w := newWorkspace(b, testutil.DuckDB)
	python := func(args ...string) string {
		out, err := exec.CommandContext(b.Context(), "python3", append([]string{tool}, args...)...).Output()
		w.check(err)
		return string(out)
	}
	seeds := scaled(5)
	figures := map[string]float64{}
	for seed := range seeds {
		python("make", "--seed", strconv.Itoa(7001+seed), "--out", w.Dir)
		used := w.assay("backtest", "--series", "series.csv")
		w.write("flags.csv", used.stdout)
		scores := python("score", w.Dir, filepath.Join(w.Dir, "flags.csv"))
		for unit, label := range map[string]string{
			"F1": "F1", "false/1000": "buckets: +all", "recall-obvious": "obvious",
			"recall-drop": "drop", "recall-shift": "shift", "recall-drift": "drift", "recall-variance": "variance",
		} {
			figure, err := strconv.ParseFloat(regexp.MustCompile(label + ` ([\d.]+)`).FindStringSubmatch(scores)[1], 64)
			w.check(err)
			figures[unit] += figure
		}
		figures["s/seed"] += used.wall.Seconds()
		figures["obvious-drops-at-once"] += w.obviousDropsAtOnce(used.stdout)
	}
	for unit, sum := range figures {
		b.ReportMetric(sum/float64(seeds), unit)
	}
}

// obviousDropsAtOnce is the share of obvious drops that are flagged in their first bucket.
func (w workspace) obviousDropsAtOnce(flags string) float64 {
	var truth struct {
		Series map[string]struct {
			Cadence  string
			Incident struct {
				Kind, Grade string
				Start       time.Duration
			}
		}
	}
	text, err := os.ReadFile(filepath.Join(w.Dir, "truth.json"))
	w.check(err)
	w.check(json.Unmarshal(text, &truth))
	var drops, atOnce float64
	for name, s := range truth.Series {
		if s.Incident.Kind == "drop" && s.Incident.Grade == "obvious" {
			start := time.Date(2025, 1, 6, 0, 0, 0, 0, time.UTC).Add(s.Incident.Start * map[string]time.Duration{"hourly": time.Hour, "daily": 24 * time.Hour}[s.Cadence])
			drops++
			if regexp.MustCompile(name + "," + start.Format(time.RFC3339)).MatchString(flags) {
				atOnce++
			}
		}
	}
	return atOnce / drops
}

type testedBucket struct {
	Start    time.Time `json:"bucket_start"`
	Observed float64
	Flagged  bool
}

// BenchmarkAnomalyRealSeries runs a monitor over four series of the Numenta
// Anomaly Benchmark, beside Elementary's rule on the same hourly means. They
// were looked at while the detector was written, so they are not held out.
func BenchmarkAnomalyRealSeries(b *testing.B) {
	text, err := os.ReadFile(testenv.PublicData(b, "nab/combined_windows.json"))
	var labelled map[string][][2]string
	if err != nil || json.Unmarshal(text, &labelled) != nil {
		b.Fatal("cannot read the labelled windows", err)
	}
	figures := map[string]float64{}
	for name, edges := range labelled {
		w := newWorkspace(b, testutil.DuckDB)
		w.write("assay.toml", fmt.Sprintf("[agents.series]\nfiles = %q\ncolumns = { span_id = 'cast(timestamp as text)', start_time = 'timestamp', latency_ms = 'value' }\n",
			testenv.PublicData(b, "nab/"+name)))
		w.write("monitors/m.toml", "agent = 'series'\nsample = { max = 1 }\ncheck = [{ name = 'value', type = 'sql', sql = 'latency_ms' }]\nalert = [{ op = 'anomalous' }]\n")
		file, err := os.ReadFile(testenv.PublicData(b, "nab/"+name))
		w.check(err)
		days := regexp.MustCompile(`\d{4}-\d\d-\d\d`).FindAllString(string(file), -1)
		w.assay("run", "--from", days[0], "--to", days[len(days)-1]+"T23:59")
		buckets := decodeOutput[[]testedBucket](w, "query",
			"select bucket_start, observed, state in ('low', 'high', 'variable', 'new_level') as flagged from assay.expectations order by bucket_start")
		var windows []bucket.Range
		for _, pair := range edges {
			start, _ := time.Parse(time.DateTime, pair[0])
			end, _ := time.Parse(time.DateTime, pair[1])
			windows = append(windows, bucket.Range{Start: start.Truncate(time.Hour), End: end.Add(time.Second)})
		}
		found, episodes := scoreFlags(buckets, windows)
		theirs, theirEpisodes := scoreFlags(threeSigmas(buckets), windows)
		b.Logf("%s: %d of %d windows and %d false episodes; Elementary's rule %d and %d", name, found, len(windows), episodes, theirs, theirEpisodes)
		for unit, n := range map[string]int{"windows": len(windows), "found": found, "false": episodes, "elementary-found": theirs, "elementary-false": theirEpisodes} {
			figures[unit] += float64(n)
		}
	}
	for unit, sum := range figures {
		b.ReportMetric(sum, unit)
	}
}

// threeSigmas flags a value that is three standard deviations from the mean of 14 days that include it.
func threeSigmas(buckets []testedBucket) (flagged []testedBucket) {
	values := make([]float64, len(buckets))
	first := 0
	for i, b := range buckets {
		for values[i] = b.Observed; b.Start.Sub(buckets[first].Start) >= 14*24*time.Hour; {
			first++
		}
		mean, stddev := stat.MeanStdDev(values[first:i+1], nil)
		b.Flagged = stddev > 0 && max(b.Observed-mean, mean-b.Observed) > 3*stddev
		flagged = append(flagged, b)
	}
	return flagged
}

// scoreFlags counts the windows with a flag, and the flags outside them that are at least a day apart.
func scoreFlags(buckets []testedBucket, windows []bucket.Range) (found, episodes int) {
	hit, quietUntil := map[int]bool{}, time.Time{}
	for _, b := range buckets {
		inside := false
		for i, window := range windows {
			if b.Flagged && window.Contains(b.Start) {
				hit[i] = true
				inside = true
			}
		}
		if b.Flagged && !inside && !b.Start.Before(quietUntil) {
			episodes += 1
			quietUntil = b.Start.Add(24 * time.Hour)
		}
	}
	return len(hit), episodes
}
