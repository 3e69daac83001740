package pages

import (
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestNumbersReadRight(t *testing.T) {
	t.Parallel()
	got := []string{percent(0.9996), percent(1), percent(0.0002), percent(0.825), number(1234.56), number(0.012345), number(99.99), dollars(0.00042), dollars(1234.5), edge(1000.1 + 0.2)}
	if diff := cmp.Diff([]string{">99.9%", "100%", "<0.1%", "82.5%", "1,235", "0.0123", "100", "$0.00042", "$1,234.50", "1,000.3"}, got); diff != "" {
		t.Error(diff)
	}
}
