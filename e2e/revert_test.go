package e2e_test

import (
	"testing"
	"time"
)

func TestARevertIsPlannedOnABranch(t *testing.T) {
	w := tofuWorld(t, tofu, "")
	w.edit("vars/web.tfvars", "2", "3")
	w.write(web+"/job.tf", "resource \"terraform_data\" \"job\" {\n  provisioner \"local-exec\" { command = \"true\" }\n}\n")
	w.write("NOTES.md", "kept\n")
	commit := w.commit("OPS-7: scale, and run a job")
	w.pandu(2, "plan")
	w.approve(0, "lead1", web)
	w.approve(0, "sec1", web)
	applied := w.json(0, "apply").unit(web, "applied")
	w.write("draft.txt", "not committed\n")

	t.Log(w.pandu(2, "revert", applied.Run).says("cannot undo", "terraform_data.job", "does not run it backwards").stdout)
	w.pandu(0, "audit", "trail", "OPS-7").says("Not counted: it was only proposed")
	branch := "revert-" + commit[:10]
	if files, left := w.git("diff", "--name-only", commit+"^", branch), w.git("status", "--porcelain"); files != "NOTES.md" || left != "?? draft.txt" {
		t.Errorf("the run's revert leaves %q, and the checkout has %q", files, left)
	}
	w.pandu(1, "revert", commit).says("already", "--branch")
	w.json(2, "revert", commit, "--branch", "whole").says(`"program"`).unit(web, "awaiting-approval")
	if files := w.git("diff", "--name-only", commit+"^", "whole"); files != "" {
		t.Errorf("the commit's revert leaves %q", files)
	}

	w.approve(0, "lead1", web)
	w.git("merge", "-q", "whole")
	w.json(0, "apply").unit(web, "applied")
	w.pandu(0, "audit", "trail", "OPS-7").says("delete terraform_data.job")
	w.change("vars/web.tfvars", "2", "5")
	w.pandu(1, "revert", commit, "--branch", "again").says("Later commits changed the same lines")
}

func TestStatusListsTheOpenBypasses(t *testing.T) {
	w := tofuWorld(t, tofu, "")
	exception := func(address string, days int) string {
		return "\n  - {class: stateful-delete, unit: " + web + ", address: " + address + ", reason: retired, expires: " + time.Now().AddDate(0, 0, days).Format(time.DateOnly) + "}"
	}
	w.putInForce("units:", "exceptions:"+exception("db.soon", 3)+exception("db.later", 60)+exception("db.past", -3)+"\nunits:")
	open := decode[struct{ Bypasses []struct{ Expiring bool } }](w.json(0, "status")).Bypasses
	if len(open) != 2 || !open[0].Expiring || open[1].Expiring {
		t.Errorf("got %+v", open)
	}
	w.pandu(0, "status").says("Open bypasses", "db.later", "ends soon")
	w.pandu(0, "plan").says("db.soon ends after")
}
