# An example of what each unit needs. In pandu.yaml this one has
#   kube: {namespace: shop, namespaces: [shop], serviceAccount: pandu/shop-writer}
apiVersion: v1
kind: Namespace
metadata:
  name: shop
  labels:
    # Without it, whoever may write a workload may take over a node.
    pod-security.kubernetes.io/enforce: baseline
---
# It lives beside the agent, so that no Pod of the unit can run as it.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: shop-writer
  namespace: pandu
automountServiceAccountToken: false
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: impersonate-shop-writer
  namespace: pandu
rules:
  - apiGroups: [""]
    resources: [serviceaccounts]
    resourceNames: [shop-writer]
    verbs: [impersonate]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: impersonate-shop-writer
  namespace: pandu
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: impersonate-shop-writer}
subjects:
  - {kind: ServiceAccount, name: pandu-agent, namespace: pandu}
---
# The kinds that the unit holds. Keep the two Roles in step.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: pandu-read
  namespace: shop
rules:
  - {apiGroups: [""], resources: [configmaps, services], verbs: [get, list, watch]}
  - {apiGroups: [apps], resources: [deployments], verbs: [get, list, watch]}
  - {apiGroups: [batch], resources: [jobs], verbs: [get, list, watch]}
  # Needed even if the unit holds none: it tells whose `replicas` is.
  - {apiGroups: [autoscaling], resources: [horizontalpodautoscalers], verbs: [get, list, watch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: pandu-read
  namespace: shop
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: pandu-read}
subjects:
  - {kind: ServiceAccount, name: pandu-agent, namespace: pandu}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: pandu-write
  namespace: shop
rules:
  - {apiGroups: [""], resources: [configmaps, services], verbs: [create, patch, delete]}
  - {apiGroups: [apps], resources: [deployments], verbs: [create, patch, delete]}
  - {apiGroups: [batch], resources: [jobs], verbs: [create, patch, delete]}
  - {apiGroups: [autoscaling], resources: [horizontalpodautoscalers], verbs: [create, patch, delete]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: pandu-write
  namespace: shop
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: pandu-write}
subjects:
  - {kind: ServiceAccount, name: shop-writer, namespace: pandu}
