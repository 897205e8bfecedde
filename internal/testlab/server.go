package testlab

import (
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// FreePort returns a loopback port that nothing listened on a moment ago.
func FreePort(t testing.TB) int {
	t.Helper()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	return listener.Addr().(*net.TCPAddr).Port
}

// Serve starts a server, waits until it is ready, and kills that one process
// when the test ends or stop is called. If it exits early, the test fails with its output.
func Serve(t testing.TB, server *exec.Cmd, ready func() bool) (stop func()) {
	t.Helper()
	log, err := os.Create(filepath.Join(t.TempDir(), "server.log"))
	if err != nil {
		t.Fatal(err)
	}
	defer log.Close()
	server.Stdout, server.Stderr = log, log
	if err := server.Start(); err != nil {
		t.Fatal(err)
	}
	exited := make(chan struct{})
	go func() {
		_ = server.Wait() // Being killed is how it is meant to end.
		close(exited)
	}()
	stop = func() {
		_ = server.Process.Kill() // It may have ended by itself.
		<-exited
	}
	t.Cleanup(stop)
	WaitFor(t, server.Path+" to be ready", func() bool {
		select {
		case <-exited:
			output, _ := os.ReadFile(log.Name())
			t.Fatalf("%s ended before it was ready:\n%s", server.Path, output)
		default:
		}
		return ready()
	})
	return stop
}
