//go:build fullsize

package kinds_test

// A sandbox re-executes the worker's binary. With this tag, the benchmark's is as large and slow to start as drover's.
import _ "github.com/drover/drover/internal/embedded"
