//go:build !linux

package bench_test

import "os"

// residentMB is measured on Linux only.
func residentMB(*os.ProcessState) float64 { return 0 }
