// Package results holds what Assay finds and keeps: scores, metrics, alerts, runs and labels, and the
// filters that choose among them. It has no I/O. Package store reads and writes these types by their
// `db` tags, and commands and the API print them by their `json` tags.
package results
