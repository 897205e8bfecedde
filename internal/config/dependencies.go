package config

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pandu-ops/pandu/internal/diag"
	"github.com/pandu-ops/pandu/internal/pattern"
)

// CheckDependencies says, for each unit, why it cannot be ordered among the
// others, if it cannot.
func (c *Config) CheckDependencies(units []Unit) []error {
	faults, needs := make([]error, len(units)), make([][]int, len(units))
	names, matches := make([]string, len(units)), map[string][]int{}
	for i, unit := range units {
		names[i], matches[unit.Name] = unit.Name, []int{i}
	}
	for i, unit := range units {
		for _, glob := range slices.Concat(unit.DependsOn, unit.Implied) {
			if _, known := matches[glob]; !known {
				matches[glob] = matching(glob, names)
			}
			if len(matches[glob]) == 0 && faults[i] == nil {
				faults[i] = diag.At(FileName, c.dependencyLine(unit), "unknown-unit",
					fmt.Sprintf("%s depends on %q, which is no unit. Did you mean %q?", unit.Name, glob, diag.Nearest(glob, names)),
					"Correct dependsOn, or remove that item.")
			}
			needs[i] = append(needs[i], matches[glob]...)
		}
		needs[i] = slices.DeleteFunc(needs[i], func(j int) bool { return j == i })
	}
	for _, i := range unordered(needs) {
		if cycle := cycleThrough([]int{i}, needs, make([]bool, len(units))); cycle != nil && faults[i] == nil {
			faults[i] = c.cycleFault(units, cycle)
		}
	}
	return faults
}

func matching(glob string, names []string) (found []int) {
	for i, name := range names {
		if pattern.Path(glob, name) {
			found = append(found, i)
		}
	}
	return found
}

// unordered returns the units that are in a cycle, or wait for one.
func unordered(needs [][]int) (stuck []int) {
	waiting, dependents := make([]int, len(needs)), make([][]int, len(needs))
	var free []int
	for i, needed := range needs {
		if waiting[i] = len(needed); waiting[i] == 0 {
			free = append(free, i)
		}
		for _, j := range needed {
			dependents[j] = append(dependents[j], i)
		}
	}
	for ; len(free) > 0; free = free[1:] {
		for _, i := range dependents[free[0]] {
			if waiting[i]--; waiting[i] == 0 {
				free = append(free, i)
			}
		}
	}
	for i, count := range waiting {
		if count > 0 {
			stuck = append(stuck, i)
		}
	}
	return stuck
}

func cycleThrough(trail []int, needs [][]int, visited []bool) []int {
	for _, next := range needs[trail[len(trail)-1]] {
		if next == trail[0] {
			return append(trail, next)
		}
		if !visited[next] {
			visited[next] = true
			if cycle := cycleThrough(append(trail, next), needs, visited); cycle != nil {
				return cycle
			}
		}
	}
	return nil
}

func (c *Config) cycleFault(units []Unit, cycle []int) error {
	names, fix := make([]string, len(cycle)), "Remove one of them from dependsOn."
	for step, i := range cycle {
		if names[step] = units[i].Name; step > 0 && slices.Contains(units[cycle[step-1]].Implied, names[step]) {
			fix = fmt.Sprintf("Break the cycle. %s waits for %s because of a terraform_remote_state or a Terragrunt dependency in its files.", names[step-1], names[step])
		}
	}
	return diag.At(FileName, c.dependencyLine(units[cycle[0]]), "dependency-cycle", "These units wait for each other: "+strings.Join(names, " → ")+".", fix)
}

func (c *Config) dependencyLine(unit Unit) int {
	i := slices.IndexFunc(c.Units, func(e UnitEntry) bool {
		return pattern.Path(e.Path, unit.Path) && slices.Equal(e.DependsOn, unit.DependsOn)
	})
	return c.Line(fmt.Sprintf("units[%d].dependsOn", i))
}
