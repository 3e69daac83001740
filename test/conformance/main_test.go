package conformance

import (
	"os"
	"testing"

	"github.com/assay/assay/internal/testutil/testenv"
)

func TestMain(m *testing.M) { os.Exit(testenv.Main(m)) }
