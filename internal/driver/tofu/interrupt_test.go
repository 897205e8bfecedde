//go:build unix

package tofu_test

import (
	"context"
	"errors"
	"testing"

	"github.com/pandu-ops/pandu/internal/testlab"
)

func TestInterruptedApplySavesStateAndReleasesTheLock(t *testing.T) {
	onBothEngines(t, oneResource+`
-- app/slow.tf --
resource "terraform_data" "slow" {
  depends_on = [terraform_data.a]

  provisioner "local-exec" {
    command = "touch started; exec sleep 600"
  }
}
`, func(t *testing.T, f *fixture) {
		server := useStateServer(t, f)
		interrupt, wait := f.startApply(f.plan())
		testlab.WaitFor(t, "the provisioner", func() bool { return fileExists(f.Root, "app", "started") })
		interrupt()
		if err := wait(); !errors.Is(err, context.Canceled) {
			t.Errorf("got %v, want an interruption", err)
		}
		server.wantLocks(t, 1)
		wantChanges(t, f.plan(), "replace terraform_data.slow")
	})
}
