apiVersion: apps/v1
kind: Deployment
metadata:
  name: pandu-agent
  namespace: pandu
spec:
  # A directory store serves one machine.
  replicas: 1
  strategy: {type: Recreate}
  selector:
    matchLabels: {app.kubernetes.io/name: pandu-agent}
  template:
    metadata:
      labels: {app.kubernetes.io/name: pandu-agent}
    spec:
      serviceAccountName: pandu-agent
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        # Otherwise each mount would open the store's keys to the group.
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: agent
          image: example.com/pandu:0.1.0
          args: [agent, --repo=$(REPO), --cluster=$(CLUSTER), "--listen=:8080", --format=json]
          envFrom:
            - configMapRef: {name: pandu-agent}
          env:
            - {name: PANDU_STORE, value: /var/lib/pandu/store}
            - {name: PANDU_CACHE, value: /var/lib/pandu/cache}
            - {name: GIT_CONFIG_GLOBAL, value: /etc/pandu/git/config}
            - {name: GOMEMLIMIT, value: 400MiB}
          ports:
            - {name: http, containerPort: 8080}
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 20
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
          resources:
            requests: {cpu: 100m, memory: 192Mi}
            limits: {memory: 512Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /var/lib/pandu}
            - {name: git, mountPath: /etc/pandu/git, readOnly: true}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: data
          persistentVolumeClaim: {claimName: pandu}
        - name: git
          secret: {secretName: pandu-git, optional: true, defaultMode: 288} # 0440
        - name: tmp
          emptyDir: {sizeLimit: 256Mi}
