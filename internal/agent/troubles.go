package agent

import (
	"log/slog"
	"strings"
	"sync"

	"github.com/pandu-ops/pandu/internal/diag"
)

// troubles logs a lasting fault when it starts and when it ends, and not each time
// that it is met.
type troubles struct {
	log *slog.Logger
	mu  sync.Mutex
	// open maps what is wrong to its last cause.
	open map[string]string
}

// note takes nil for a fault that is not there now.
func (t *troubles) note(what string, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	was, known := t.open[what]
	switch {
	case err == nil && known:
		delete(t.open, what)
		t.log.Info("over: " + what)
	case err != nil && was != causeOf(err):
		if t.open == nil {
			t.open = map[string]string{}
		}
		t.open[what] = causeOf(err)
		t.log.Warn(what, "cause", causeOf(err), "fix", diag.All(err)[0].Fix)
	}
}

func causeOf(err error) string {
	var causes []string
	for _, d := range diag.All(err) {
		causes = append(causes, strings.TrimPrefix(diag.Location(d.File, d.Line)+": "+d.Cause, ": "))
	}
	return strings.Join(causes, " ")
}
