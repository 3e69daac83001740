package server

import (
	"context"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/assay/assay/internal/server/web"
	"github.com/assay/assay/internal/service"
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
	Options
	registry *prometheus.Registry

	runs, evaluations, calls, cacheHits, cost *prometheus.CounterVec

	mutex   sync.Mutex
	reading reading
}

type reading struct {
	at          time.Time
	up          bool
	statuses    []service.MonitorStatus
	undelivered int
}

func newOwnMetrics(options Options) *ownMetrics {
	v := &ownMetrics{Options: options, registry: prometheus.NewRegistry()}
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
	options.Scheduler.Observe(v.afterRun)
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

// afterRun is when a billed warehouse is read: it is awake anyway. The session is nil if it could not be opened.
func (v *ownMetrics) afterRun(ctx context.Context, session *service.Session, report *runner.Report) {
	v.count(report)
	switch {
	case session == nil:
		v.keep(reading{})
	case v.Service.Metered(session.Project):
		v.keep(takeReading(ctx, session))
	default:
		v.mutex.Lock()
		defer v.mutex.Unlock()
		v.reading.at = time.Time{}
	}
}

func takeReading(ctx context.Context, session *service.Session) reading {
	statuses, err := session.Status(ctx, session.Now())
	if err != nil {
		return reading{}
	}
	undelivered, err := session.Undelivered(ctx)
	return reading{up: err == nil, statuses: statuses, undelivered: len(undelivered)}
}

// keep holds on to the last good figures through an outage, so that lag goes on growing.
func (v *ownMetrics) keep(taken reading) {
	v.mutex.Lock()
	defer v.mutex.Unlock()
	if taken.up {
		v.reading = taken
	}
	v.reading.at = v.Service.Clock.Now()
	v.reading.up = taken.up
}

func (v *ownMetrics) last() reading {
	v.mutex.Lock()
	defer v.mutex.Unlock()
	return v.reading
}

func (s *server) prometheus(r *web.Request) error {
	v := s.ownMetrics
	for _, m := range r.Project.Monitors {
		report := &runner.Report{}
		report.Monitor = m.Name
		v.count(report)
	}
	if !s.Service.Metered(r.Project) && v.Service.Clock.Since(v.last().at) > readingLifetime {
		ctx, cancel := context.WithTimeout(r.Context(), longestScrape)
		defer cancel()
		var taken reading
		_ = s.Scheduler.With(ctx, func(session *service.Session) error { // a failure shows as assay_warehouse_up 0
			taken = takeReading(ctx, session)
			return nil
		})
		v.keep(taken)
	}
	promhttp.HandlerFor(v.registry, promhttp.HandlerOpts{DisableCompression: true}).ServeHTTP(r.Writer, r.Request)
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

	gauge("assay_config_problems", "Mistakes in the project's files.", float64(len(v.Scheduler.Problems())))
	last := v.last()
	if last.statuses == nil && last.at.IsZero() {
		return
	}
	gauge("assay_warehouse_up", "1 if the warehouse answered when it was last read.", oneIf(last.up))
	gauge("assay_undelivered_messages", "Messages that wait in the outbox.", float64(last.undelivered))
	for _, m := range last.statuses {
		labels = prometheus.Labels{"monitor": m.Monitor}
		gauge("assay_monitor_healthy", "0 if the monitor is failing, stalled, overdue, at its budget or broken, or has no data.", oneIf(m.State.Working()))
		gauge("assay_open_alerts", "Alerts that are open or acknowledged.", float64(m.OpenAlerts))
		if m.PublishedUntil != nil {
			gauge("assay_monitor_lag_seconds", "Time since the end of the newest published bucket.", v.Service.Clock.Since(*m.PublishedUntil).Seconds())
		}
		if m.LastRun != nil {
			gauge("assay_monitor_last_run_timestamp_seconds", "When the last run started.", float64(m.LastRun.StartedAt.Unix()))
		}
	}
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}
