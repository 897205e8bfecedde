package report

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strconv"

	"github.com/pandu-ops/pandu/internal/drift"
	"github.com/pandu-ops/pandu/internal/pipeline"
	"github.com/pandu-ops/pandu/internal/run"
)

func (s Style) health(condition drift.Condition) string {
	switch condition {
	case "":
		return "-"
	case drift.Healthy:
		return s.Good(string(condition))
	case drift.Progressing, drift.Unknown:
		return s.Warn(string(condition))
	}
	return s.Bad(Clean(string(condition)))
}

func healthGist(health drift.Health) string {
	if len(health.Ailments) == 0 {
		return string(health.Condition)
	}
	var addresses []string
	for _, ailment := range health.Ailments {
		addresses = append(addresses, Clean(ailment.Address))
	}
	return fmt.Sprintf("%s (%s)", health.Condition, abridged(addresses, 1))
}

func driftCell(s Style, st pipeline.Standing) string {
	switch {
	case slices.ContainsFunc(st.Drift, func(d drift.Difference) bool { return d.Action == drift.Incident }):
		return s.Bad("incident")
	case len(st.Drift) > 0:
		return s.Warn(strconv.Itoa(len(st.Drift)))
	case st.Checked.IsZero():
		return "-"
	}
	return "none"
}

// mostRows is how many objects of one sort a unit shows. JSON has them all.
const mostRows = 25

// writeTrouble lists the objects of an unfinished sync, and those that are not healthy.
func writeTrouble(out io.Writer, s Style, st pipeline.Standing) {
	var rows [][]string
	add := func(label string, more [][]string) {
		if rows = append(rows, more[:min(len(more), mostRows)]...); len(more) > mostRows {
			rows = append(rows, []string{"", label, s.Dim(fmt.Sprintf("and %d more", len(more)-mostRows))})
		}
	}
	for _, fate := range []run.Fate{run.ObjectFailed, run.ObjectNotReached, run.ObjectApplied, run.ObjectPruned} {
		label := map[run.Fate]func(string) string{run.ObjectFailed: s.Bad, run.ObjectNotReached: s.Warn, run.ObjectApplied: s.Good, run.ObjectPruned: s.Good}[fate](string(fate))
		var objects [][]string
		for _, object := range st.Objects {
			if object.Fate == fate {
				objects = append(objects, []string{"", label, Clean(object.Address), Clean(object.Cause)})
			}
		}
		add(label, objects)
	}
	var ailing [][]string
	for _, ailment := range st.Ailments {
		ailing = append(ailing, []string{"", s.health(ailment.Condition), Clean(ailment.Address), Clean(ailment.Reason)})
	}
	if add("", ailing); len(rows) > 0 {
		fmt.Fprintf(out, "\n%s\n", s.Bold(cmp.Or(Clean(st.Unit), "-")))
		writeTable(out, rows)
	}
}
