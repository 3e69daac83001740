package conformance

import (
	"os"
	"testing"
	"time"

	"github.com/assay/assay/internal/outbound"
	"github.com/assay/assay/internal/testutil/testenv"
)

func TestMain(m *testing.M) {
	outbound.FirstWait = time.Millisecond
	os.Exit(testenv.Main(m))
}
