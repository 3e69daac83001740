package runner

import "github.com/assay/assay/evaluators/stats"

const confidence = 0.95

// interval is where the true mean of a bucket may lie.
func (e *evaluator) interval(s stats.Summary) (stats.Interval, bool) {
	return s.Interval(e.bounds, confidence)
}
