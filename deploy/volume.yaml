# Holds the store and the cache. The store needs working file locks, so no NFS.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: pandu
  namespace: pandu
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests:
      storage: 5Gi
