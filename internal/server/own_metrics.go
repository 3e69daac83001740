package server

import (
	"context"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/assay/assay/internal/scheduler"
	"github.com/assay/assay/runner"
)

const (
	// readingLifetime is how long a reading serves scrapes before it is taken again.
	readingLifetime = 15 * time.Second
	// longestScrape is under Prometheus's default timeout, so that a warehouse that hangs shows as down.
	longestScrape = 5 * time.Second
)

// ownMetrics are Assay's metrics on itself. The counters are of this process; the
// gauges are read from the warehouse, and so are the same on every server.
type ownMetrics struct {
	service  *scheduler.Service
	registry *prometheus.Registry

	runs, evaluations, calls, cacheHits, cost *prometheus.CounterVec

	mutex   sync.Mutex
	reading reading
}

type reading struct {
	at          time.Time
	up          bool
	statuses    []monitorStatus
	undelivered int
}

func newOwnMetrics(service *scheduler.Service) *ownMetrics {
	v := &ownMetrics{service: service, registry: prometheus.NewRegistry()}
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		vector := prometheus.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, append([]string{"monitor"}, labels...))
		v.registry.MustRegister(vector)
		return vector
	}
	v.runs = counter("assay_runs_total", "Runs that this server finished, by status.", "status")
	v.evaluations = counter("assay_evaluations_total", "Evaluations in this server's runs, by status.", "status")
	v.calls = counter("assay_judge_calls_total", "Calls to a model in this server's runs.")
	v.cacheHits = counter("assay_judge_cache_hits_total", "Verdicts that this server's runs reused with no call.")
	v.cost = counter("assay_judge_cost_usd_total", "US dollars that this server's runs spent, on models that have a price.")
	v.registry.MustRegister(v, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	service.Observe(v.afterRun)
	return v
}

// count adds a run. A report of nothing makes a monitor's counters exist, so that increase() sees the first failure.
func (v *ownMetrics) count(report *runner.Report) {
	v.runs.WithLabelValues(report.Monitor, "failed")
	if report.Status != "" {
		v.runs.WithLabelValues(report.Monitor, report.Status).Inc()
	}
	for status, count := range map[string]int64{"ok": report.Scored, "not_applicable": report.NotApplicable, "error": report.Errors} {
		v.evaluations.WithLabelValues(report.Monitor, status).Add(float64(count))
	}
	v.calls.WithLabelValues(report.Monitor).Add(float64(report.JudgeCalls))
	v.cacheHits.WithLabelValues(report.Monitor).Add(float64(report.CacheHits))
	v.cost.WithLabelValues(report.Monitor).Add(report.CostUSD)
}

// afterRun is when a billed warehouse is read: it is awake anyway. Lent is nil if it could not be opened.
func (v *ownMetrics) afterRun(ctx context.Context, lent *runner.Runner, report *runner.Report) {
	v.count(report)
	switch {
	case lent == nil:
		v.keep(reading{})
	case lent.Store.Traits().Metered:
		v.keep(takeReading(ctx, lent))
	default:
		v.mutex.Lock()
		defer v.mutex.Unlock()
		v.reading.at = time.Time{}
	}
}

func takeReading(ctx context.Context, lent *runner.Runner) reading {
	statuses, err := readStatuses(ctx, lent)
	if err != nil {
		return reading{}
	}
	undelivered, err := lent.Store.Undelivered(ctx)
	return reading{up: err == nil, statuses: statuses, undelivered: len(undelivered)}
}

// keep holds on to the last good figures through an outage, so that lag goes on growing.
func (v *ownMetrics) keep(taken reading) {
	v.mutex.Lock()
	defer v.mutex.Unlock()
	if taken.up {
		v.reading = taken
	}
	v.reading.at = time.Now()
	v.reading.up = taken.up
}

func (v *ownMetrics) last() reading {
	v.mutex.Lock()
	defer v.mutex.Unlock()
	return v.reading
}

func (s *server) prometheus(r *request) error {
	v := s.ownMetrics
	for _, m := range r.project.Monitors {
		report := &runner.Report{}
		report.Monitor = m.Name
		v.count(report)
	}
	// Even to connect to Snowflake would send a statement, so this goes by the URL.
	if _, dialect, _ := r.project.Warehouse(); dialect != "snowflake" && time.Since(v.last().at) > readingLifetime {
		ctx, cancel := context.WithTimeout(r.Context(), longestScrape)
		defer cancel()
		var taken reading
		_ = s.Service.With(ctx, func(lent *runner.Runner) error { // a failure shows as assay_warehouse_up 0
			taken = takeReading(ctx, lent)
			return nil
		})
		v.keep(taken)
	}
	promhttp.HandlerFor(v.registry, promhttp.HandlerOpts{DisableCompression: true}).ServeHTTP(r.w, r.Request)
	return nil
}

// Describe is empty, which lets Collect give whichever gauges it has.
func (*ownMetrics) Describe(chan<- *prometheus.Desc) {}

// Collect gives the gauges of the last reading.
func (v *ownMetrics) Collect(out chan<- prometheus.Metric) {
	var labels prometheus.Labels
	gauge := func(name, help string, value float64) {
		out <- prometheus.MustNewConstMetric(prometheus.NewDesc(name, help, nil, labels), prometheus.GaugeValue, value)
	}
	one := map[bool]float64{true: 1}
	gauge("assay_config_problems", "Mistakes in the project's files.", float64(len(v.service.Problems())))
	last := v.last()
	if last.statuses == nil && last.at.IsZero() {
		return
	}
	gauge("assay_warehouse_up", "1 if the warehouse answered when it was last read.", one[last.up])
	gauge("assay_undelivered_messages", "Messages that wait in the outbox.", float64(last.undelivered))
	for _, m := range last.statuses {
		labels = prometheus.Labels{"monitor": m.Monitor}
		gauge("assay_monitor_healthy", "0 if the monitor is failing, stalled, overdue, at its budget or broken, or has no data.", one[m.Health.State.Working()])
		gauge("assay_open_alerts", "Alerts that are open or acknowledged.", float64(m.OpenAlerts))
		if m.PublishedUntil != nil {
			gauge("assay_monitor_lag_seconds", "Time since the end of the newest published bucket.", time.Since(*m.PublishedUntil).Seconds())
		}
		if m.LastRun != nil {
			gauge("assay_monitor_last_run_timestamp_seconds", "When the last run started.", float64(m.LastRun.StartedAt.Unix()))
		}
	}
}
