// Package alert decides, from a monitor's metrics and its earlier alerts, which
// alerts open and resolve. It reads no clock and no warehouse.
//
// An alert is one episode of one condition in one segment. It opens after enough breaches
// in a row, may be acknowledged, and resolves once; it never reopens, and its id never changes.
// A bucket with no data says nothing, so an alert stays open through it, and through a new
// version of its evaluator. Stored alerts are facts that Decide builds on, so evaluating the same
// buckets again, in any order, loses no alert and doubles none. People hear of an alert
// at most once when it opens, and hear of its end only if they heard of its start. One that a
// backfill finds long over is recorded, and not sent.
package alert
