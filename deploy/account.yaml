# The agent's own account. All that it may write as itself is its Lease.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: pandu-agent
  namespace: pandu
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: pandu-agent-lease
  namespace: pandu
rules:
  # RBAC cannot limit a create by name.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get, create, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: pandu-agent-lease
  namespace: pandu
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: pandu-agent-lease}
subjects:
  - {kind: ServiceAccount, name: pandu-agent, namespace: pandu}
