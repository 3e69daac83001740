package results

import (
	"crypto/sha256"
	"fmt"
)

// ShortHash identifies some texts, in order. Stored results hold such hashes, so it must not change.
func ShortHash(parts ...string) string {
	return fmt.Sprintf("%.6x", sha256.Sum256(fmt.Appendf(nil, "%q", parts)))
}
