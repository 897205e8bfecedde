package bench_test

import (
	"os"
	"syscall"
)

func residentMB(state *os.ProcessState) float64 {
	return float64(state.SysUsage().(*syscall.Rusage).Maxrss) * 1024 / 1e6
}
