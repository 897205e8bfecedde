//go:build unix

package tofu

import (
	"io"
	"os"
	"os/exec"
	"strconv"
	"sync"
	"syscall"
)

// detached takes the program off the terminal, so that Ctrl-C reaches it only
// through pandu, and a prompt fails where it would otherwise hang.
func detached() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }

func interrupt(p *os.Process, wholeGroup bool) {
	if wholeGroup {
		_ = syscall.Kill(-p.Pid, syscall.SIGINT) // It may have just ended.
		return
	}
	_ = p.Signal(os.Interrupt) // It may have just ended.
}

func kill(p *os.Process) {
	_ = syscall.Kill(-p.Pid, syscall.SIGKILL) // It may have just ended.
}

// interruptIfOrphaned has p interrupted should pandu die before calling dismiss.
//
// A shell waits on a pipe that only pandu holds. Linux's parent-death signal
// would not do: it is sent again as each thread of a dying parent exits, and
// an engine takes a second interrupt for an order to abandon its state.
func interruptIfOrphaned(p *os.Process) (dismiss func()) {
	watchdog := exec.Command("/bin/sh", "-c", `read -r dismissed || kill -INT "$1"`, "pandu-watchdog", strconv.Itoa(p.Pid)) //nolint:noctx // It must outlive pandu.
	watchdog.SysProcAttr, watchdog.Env = detached(), []string{}
	lifeline, err := watchdog.StdinPipe()
	if err != nil || watchdog.Start() != nil {
		return func() {} // Unwatched, an orphan runs to its end, which loses nothing.
	}
	return sync.OnceFunc(func() {
		_, _ = io.WriteString(lifeline, "\n") // It fails only if the watchdog is gone already.
		_ = watchdog.Wait()
	})
}
