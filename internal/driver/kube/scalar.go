package kube

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
)

func holdsQuantities(h hop) bool {
	return slices.Contains([]string{"resources", "limits", "hard", "capacity", "sizeLimit", "overhead", "divisor", "averageValue"}, h.key)
}

func sameQuantity(a, b string) bool {
	// An exponent such as 1e999999999 would take minutes to work out.
	tame := func(text string) bool {
		return len(text) < 32 && len(text)-strings.LastIndexAny(text, "eE") <= 4 || !strings.ContainsAny(text, "eE")
	}
	if !tame(a) || !tame(b) {
		return false
	}
	left, leftErr := resource.ParseQuantity(a)
	right, rightErr := resource.ParseQuantity(b)
	return leftErr == nil && rightErr == nil && left.Cmp(right) == 0
}

func sameScalar(a, b any) bool {
	switch a := a.(type) {
	case string, bool:
		return a == b
	case int64:
		return a == b || float64(a) == b
	case float64:
		whole, isWhole := b.(int64)
		return a == b || isWhole && a == float64(whole)
	}
	return false
}
