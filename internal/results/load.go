package results

// Saved accounts for the spans given to SaveSpans.
type Saved struct {
	Read int64 `json:"read"`
	// Stored counts those that were new, or took the place of a stored copy.
	Stored int64 `json:"stored"`
	// ReusedIDs counts those that were stored beside another span with the same ids.
	ReusedIDs int64 `json:"reused_ids"`
	// KeptMessages counts those that were not stored, for a copy that has more of their messages.
	KeptMessages int64 `json:"kept_messages"`
}
