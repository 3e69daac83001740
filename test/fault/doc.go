// Package fault drives real assay processes through faults, and checks that
// nothing is lost, doubled or leaked. It holds only tests, under the build tag fault.
//
// ASSAY_FAULT_ROUNDS and ASSAY_FAULT_SEED set the length and the seed of
// TestFaults and TestMishaps. ASSAY_TEST_BINARY names a binary to use instead of building one.
package fault
