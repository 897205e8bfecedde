package kube

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

func digestOf(value any) string {
	data, _ := json.Marshal(value) // It was read from JSON.
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:12])
}

// settle records how the server's answer to an apply differs from what Git has.
// Those differences are the server's own, and no drift for as long as they stay.
func settle(desired, applied *unstructured.Unstructured) map[string]string {
	settled := map[string]string{}
	for _, d := range (&comparison{exact: true, settling: true}).object(desired, applied) {
		if !d.added || !byHand(d.manager) {
			settled[d.field] = digestOf(d.live)
		}
	}
	return settled
}

func (d difference) settledIn(settled map[string]string) bool {
	digest, listed := settled[d.field]
	return listed && digest == digestOf(d.live)
}
