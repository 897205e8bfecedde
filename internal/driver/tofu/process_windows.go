package tofu

import (
	"os"
	"syscall"

	"golang.org/x/sys/windows"
)

// detached keeps the console's Ctrl-C from reaching the program but through pandu.
func detached() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{CreationFlags: windows.CREATE_NEW_PROCESS_GROUP}
}

// interrupt always reaches the whole group, which is all that Windows offers.
func interrupt(p *os.Process, _ bool) {
	_ = windows.GenerateConsoleCtrlEvent(windows.CTRL_BREAK_EVENT, uint32(p.Pid)) // It may have just ended.
}

func kill(p *os.Process) {
	_ = p.Kill() // It may have just ended.
}

// interruptIfOrphaned does nothing here: an orphan runs to its end, and so saves its state.
func interruptIfOrphaned(*os.Process) (dismiss func()) { return func() {} }
