# Lists that the Kubernetes rules look things up in.

# Patterns for the keys of labels and annotations, which a kind may have as "watched".

routing: ["annotations:*"]
aggregation: ["labels:*aggregate*"]
cloud-identity:
  - annotations:eks.amazonaws.com/role-arn
  - annotations:iam.amazonaws.com/role
  - annotations:iam.gke.io/gcp-service-account
  - annotations:azure.workload.identity/client-id
  - annotations:azure.workload.identity/tenant-id
  - annotations:pod-identity.alibabacloud.com/role-name

# These are never watched: they are notes for people and for deployment tools.
bookkeeping:
  - annotations:argocd.argoproj.io/*
  - annotations:checksum/*
  - annotations:*description
  - annotations:*helm.sh/*
  - annotations:kubectl.kubernetes.io/*
  - annotations:link.argocd.argoproj.io/*
  - annotations:pandu.dev/*
  - annotations:prometheus.io/*
  - annotations:*.toolkit.fluxcd.io/*

# Patterns for KEY=VALUE of the annotations that keep a load balancer off the internet.
internal-load-balancer:
  - service.beta.kubernetes.io/aws-load-balancer-internal=true
  - service.beta.kubernetes.io/aws-load-balancer-internal=0.0.0.0/0
  - service.beta.kubernetes.io/aws-load-balancer-scheme=internal
  - service.beta.kubernetes.io/azure-load-balancer-internal=true
  - networking.gke.io/load-balancer-type=internal
  - cloud.google.com/load-balancer-type=internal
  - service.beta.kubernetes.io/oci-load-balancer-internal=true
  - oci-network-load-balancer.oraclecloud.com/internal=true
  - service.beta.kubernetes.io/openstack-internal-load-balancer=true
  - service.beta.kubernetes.io/alibaba-cloud-loadbalancer-address-type=intranet
  - service.beta.kubernetes.io/do-loadbalancer-network=internal
  - service.kubernetes.io/ibm-load-balancer-cloud-provider-ip-type=private
  - service.kubernetes.io/qcloud-loadbalancer-internal-subnetid=*
  - load-balancer.hetzner.cloud/disable-public-network=true

# The capabilities that the baseline Pod Security Standard lets a container add.
baseline-capabilities: [AUDIT_WRITE, CHOWN, DAC_OVERRIDE, FOWNER, FSETID, KILL, MKNOD, NET_BIND_SERVICE, SETFCAP, SETGID, SETPCAP, SETUID, SYS_CHROOT]

migration-names: ["*migrat*", "*flyway*", "*liquibase*", "*alembic*", "*dbmate*", "*db-upgrade*", "*upgrade-db*", "*schema-upgrade*", "*schema-update*"]

# Fields. One that is not listed may be newer than pandu, so it is a fault only
# if it is a slip for one that is, or is in the matching "not-" list.

object-fields: [apiVersion, kind, metadata, spec, status, template]
not-object-fields: [annotations, containers, labels, name, namespace, replicas, selector]
controller-fields:
  [minReadySeconds, ordinals, paused, persistentVolumeClaimRetentionPolicy, podManagementPolicy, progressDeadlineSeconds, replicas,
   revisionHistoryLimit, selector, serviceName, strategy, template, updateStrategy, volumeClaimTemplates]
not-controller-fields: [affinity, containers, imagePullSecrets, nodeSelector, resources, securityContext, serviceAccountName, tolerations, volumes]
pod-fields:
  [activeDeadlineSeconds, affinity, automountServiceAccountToken, containers, dnsConfig, dnsPolicy, enableServiceLinks, ephemeralContainers,
   hostAliases, hostIPC, hostNetwork, hostPID, hostUsers, hostname, hostnameOverride, imagePullSecrets, initContainers, nodeName, nodeSelector,
   os, overhead, preemptionPolicy, priority, priorityClassName, readinessGates, resourceClaims, resources, restartPolicy, runtimeClassName,
   schedulerName, schedulingGates, securityContext, serviceAccount, serviceAccountName, setHostnameAsFQDN, shareProcessNamespace, subdomain,
   terminationGracePeriodSeconds, tolerations, topologySpreadConstraints, volumes]
not-pod-fields: [args, command, env, envFrom, image, imagePullPolicy, livenessProbe, ports, readinessProbe, replicas, volumeMounts]
pod-security-fields:
  [appArmorProfile, fsGroup, fsGroupChangePolicy, runAsGroup, runAsNonRoot, runAsUser, seLinuxChangePolicy, seLinuxOptions, seccompProfile,
   supplementalGroups, supplementalGroupsPolicy, sysctls, windowsOptions]
not-pod-security-fields: [allowPrivilegeEscalation, capabilities, privileged, procMount, readOnlyRootFilesystem]
container-fields:
  [args, command, env, envFrom, image, imagePullPolicy, lifecycle, livenessProbe, name, ports, readinessProbe, resizePolicy, resources,
   restartPolicy, restartPolicyRules, securityContext, startupProbe, stdin, stdinOnce, targetContainerName, terminationMessagePath,
   terminationMessagePolicy, tty, volumeDevices, volumeMounts, workingDir]
not-container-fields:
  [affinity, containerPort, hostNetwork, imagePullSecrets, limits, nodeSelector, privileged, requests, runAsUser, serviceAccountName, tolerations, volumes]
container-security-fields:
  [allowPrivilegeEscalation, appArmorProfile, capabilities, privileged, procMount, readOnlyRootFilesystem, runAsGroup, runAsNonRoot, runAsUser,
   seLinuxOptions, seccompProfile, windowsOptions]
not-container-security-fields: [fsGroup, supplementalGroups, sysctls]
resources-fields: [claims, limits, requests]
not-resources-fields: [cpu, memory]
