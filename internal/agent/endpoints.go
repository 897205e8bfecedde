package agent

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus/promhttp"
)

// stuck is how long the loop may go without a turn before a restart is the cure.
const stuck = 5 * time.Minute

// serve starts the endpoints. None needs a login, so none shows or decides anything
// that Git and the store do not.
func (a *agent) serve(ctx context.Context) (stop func(), err error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", a.Listen)
	if err != nil {
		return nil, err
	}
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(a.metrics.registry, promhttp.HandlerOpts{}))
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) {
		answer(w, !a.leading.Load() || time.Since(time.Unix(a.heartbeat.Load(), 0)) < stuck, "the loop is stuck")
	})
	// A standby is ready, or a rolling update would wait for it for ever.
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		answer(w, !a.leading.Load() || a.ready.Load(), "the first look at Git is not over")
	})
	mux.HandleFunc("POST /sync", a.resync)
	server := &http.Server{Handler: mux, ReadHeaderTimeout: 10 * time.Second, IdleTimeout: time.Minute}
	go server.Serve(listener) //nolint:errcheck // It ends when it is closed.
	a.Log.Info("listening", "address", listener.Addr().String())
	return func() { _ = server.Close() }, nil
}

func answer(w http.ResponseWriter, fine bool, otherwise string) {
	if !fine {
		http.Error(w, otherwise, http.StatusServiceUnavailable)
		return
	}
	fmt.Fprintln(w, "ok")
}

// resync answers once Git and the store have been looked at, and all that is due has started.
func (a *agent) resync(w http.ResponseWriter, r *http.Request) {
	if !a.leading.Load() {
		answer(w, false, "this agent is not the leader")
		return
	}
	ctx, cancel := context.WithTimeout(r.Context(), time.Minute)
	defer cancel()
	done := make(chan struct{})
	select {
	case a.asked <- done:
	case <-ctx.Done():
	}
	select {
	case <-done:
	case <-ctx.Done():
	}
	answer(w, ctx.Err() == nil, "the resync is not over")
}
