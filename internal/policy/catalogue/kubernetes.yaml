# Only what holds data is listed, so that losing it blocks. No rule reads these types' values.

kubernetes_namespace: {noun: namespace, stateful: true, change: unclassified}
kubernetes_namespace_v1: {noun: namespace, stateful: true, change: unclassified}
kubernetes_persistent_volume: {noun: volume, stateful: true, change: unclassified}
kubernetes_persistent_volume_v1: {noun: volume, stateful: true, change: unclassified}
kubernetes_persistent_volume_claim: {noun: volume, stateful: true, change: unclassified}
kubernetes_persistent_volume_claim_v1: {noun: volume, stateful: true, change: unclassified}
