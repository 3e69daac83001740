package conformance

import (
	"os"
	"testing"

	"github.com/assay/assay/internal/testutil"
)

func TestMain(m *testing.M) { os.Exit(testutil.Main(m)) }
