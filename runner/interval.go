package runner

import "github.com/assay/assay/evaluators/stats"

const confidence = 0.95

// interval is where the true mean of a bucket may lie.
func (e *evaluator) interval(s stats.Summary) (stats.Interval, bool) {
	if e.binary {
		low, width := e.bounds.Low, e.bounds.High-e.bounds.Low
		rate := stats.Wilson(min(1, max(0, (s.Mean-low)/width)), s.N, confidence)
		return stats.Interval{Low: low + rate.Low*width, High: low + rate.High*width}, true
	}
	interval, ok := s.MeanInterval(confidence)
	if e.bounds != nil {
		interval = stats.Interval{Low: max(interval.Low, e.bounds.Low), High: min(interval.High, e.bounds.High)}
	}
	return interval, ok
}
