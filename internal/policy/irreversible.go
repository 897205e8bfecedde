package policy

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/pandu-ops/pandu/internal/plan"
)

// Loss is something that an applied change did, and that reverting it cannot undo.
type Loss struct {
	// Kind is data, program, storage or version.
	Kind    string `json:"kind"`
	Address string `json:"address"`
	Message string `json:"message"`
}

var (
	storageField = regexp.MustCompile(`(^|\.)(allocated_storage|disk_size|disk_size_gb|size_gb|storage_mb|storage_capacity|volume_size|capacity_gb|requests\.storage)$`)
	volumeType   = regexp.MustCompile(`volume|disk`)
	versionField = regexp.MustCompile(`^(engine|database|kubernetes|min_master|kafka|elasticsearch|redis|mongo_server)_version$`)
	serverType   = regexp.MustCompile(`eks_cluster$|sql.*_server$`)
	digits       = regexp.MustCompile(`[0-9]+`)
)

// Losses reads an applied plan and its verdict.
func Losses(p *plan.Plan, verdict Verdict) []Loss {
	var losses []Loss
	add := func(loss Loss) {
		if !slices.Contains(losses, loss) {
			losses = append(losses, loss)
		}
	}
	for _, finding := range verdict.Findings {
		switch {
		case finding.Effect == EffectWarn:
		case finding.Class == plan.ClassStatefulDelete:
			add(Loss{"data", finding.Address, "Its data was deleted. A revert makes an empty one: restore the data from a backup."})
		case finding.Class == plan.ClassExec, finding.Class == plan.ClassMigration:
			add(Loss{"program", finding.Address, "A program or migration ran. A revert does not run it backwards."})
		}
	}
	for _, change := range p.Changes {
		if change.Action != plan.Update {
			continue
		}
		eachEdit("", change.Before, change.After, func(field, before, after string) {
			switch {
			case (storageField.MatchString(field) || field == "size" && volumeType.MatchString(change.Type)) && grew(before, after):
				add(Loss{"storage", change.Address, fmt.Sprintf("%s grew from %s to %s, and storage cannot shrink in place.", field, before, after)})
			case (versionField.MatchString(field) || field == "version" && serverType.MatchString(change.Type)) && slices.Compare(numbersIn(before), numbersIn(after)) < 0:
				add(Loss{"version", change.Address, fmt.Sprintf("%s went from %s to %s, and an engine cannot be downgraded in place.", field, before, after)})
			}
		})
	}
	return losses
}

// eachEdit visits the plain values that differ, by dotted names without list positions.
func eachEdit(field string, before, after plan.Value, visit func(field, before, after string)) {
	switch after.Kind() {
	case plan.KindObject:
		for key, member := range after.Members() {
			eachEdit(strings.TrimPrefix(field+"."+key, "."), before.Get(key), member, visit)
		}
	case plan.KindList:
		for i, item := range after.Items() {
			eachEdit(field, before.Index(i), item, visit)
		}
	default:
		if was, is := before.Text(), after.Text(); was != is && was != "" && is != "" && !before.HoldsSecret() && !after.HoldsSecret() {
			visit(field, was, is)
		}
	}
}

func grew(before, after string) bool {
	was, err := resource.ParseQuantity(before)
	is, otherErr := resource.ParseQuantity(after)
	return err == nil && otherErr == nil && was.Cmp(is) < 0
}

// numbersIn orders versions of any spelling, such as 8.0.mysql_aurora.3.05 and POSTGRES_15.
func numbersIn(version string) (numbers []int) {
	for _, text := range digits.FindAllString(version, -1) {
		number, _ := strconv.Atoi(text) // One that is too large counts as the largest.
		numbers = append(numbers, number)
	}
	return numbers
}
