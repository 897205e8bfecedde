# The Google Cloud provider's types. docs/policy.md describes the keys.
# Google encrypts every store, so no type here can have encryption off at rest.

# IAM. Nearly every type has these three companions.

google_storage_bucket_iam_member:
  noun: grant
  change: iam-change
  checks:
    - {rule: public-sharing, test: google-public, of: [member, role]}
google_storage_bucket_iam_binding:
  noun: grant
  change: iam-change
  checks:
    - {rule: public-sharing, test: google-public, of: [members, role]}
google_storage_bucket_iam_policy:
  noun: policy
  change: iam-change
  checks:
    - {rule: public-sharing, test: google-public, of: [policy_data]}
google_*_iam_member: {like: google_storage_bucket_iam_member}
google_*_iam_binding: {like: google_storage_bucket_iam_binding}
google_*_iam_policy: {like: google_storage_bucket_iam_policy}
google_project_iam_member:
  noun: grant
  change: iam-change
  target: [project]
  checks:
    - {rule: owner-role, test: google-owner, of: [role, member, condition]}
    - {rule: public-sharing, test: google-public, of: [member, role, condition]}
google_project_iam_binding:
  like: google_project_iam_member
  checks:
    - {rule: owner-role, test: google-owner, of: [role, members, condition]}
    - {rule: public-sharing, test: google-public, of: [members, role, condition]}
google_project_iam_policy:
  like: google_project_iam_member
  noun: policy
  checks:
    - {rule: owner-role, test: google-owner, of: [policy_data]}
    - {rule: public-sharing, test: google-public, of: [policy_data]}
    - {rule: audit-off, test: audits-less, field: policy_data}
google_folder_iam_member: {like: google_project_iam_member, target: [folder]}
google_folder_iam_binding: {like: google_project_iam_binding, target: [folder]}
google_folder_iam_policy: {like: google_project_iam_policy, target: [folder]}
google_organization_iam_member: {like: google_project_iam_member, target: [org_id]}
google_organization_iam_binding: {like: google_project_iam_binding, target: [org_id]}
google_organization_iam_policy: {like: google_project_iam_policy, target: [org_id]}
google_iam_workload_identity_pool_provider:
  noun: federated identity
  change: iam-change
  checks:
    - rule: public-federation
      test: is
      field: oidc.issuer_uri
      values: ["https://token.actions.githubusercontent.com*", "https://gitlab.com", "https://gitlab.com/", "https://app.terraform.io*"]
      unless: {attribute_condition: ["*"], disabled: [true]}
google_iam_deny_policy:
  noun: deny policy
  change: iam-change
  removal: deny-weakened
  checks:
    - {rule: deny-weakened, test: shrinks, field: rules.deny_rule.denied_permissions}
    - {rule: deny-weakened, test: grows, field: rules.deny_rule.exception_principals}
google_service_account: {noun: service account, change: iam-change}
google_project:
  noun: project
  stateful: true
  checks:
    - {rule: deletion-protection-off, test: leaves, field: deletion_policy, values: [PREVENT]}
    - {rule: iam-change, test: changes, field: folder_id}
    - {rule: iam-change, test: changes, field: org_id}
google_folder: {noun: access setting, change: iam-change}
google_iam_*: {noun: access setting, change: iam-change}
google_iap_*: {noun: access setting, change: iam-change}
google_identity_platform_*: {noun: access setting, change: iam-change}
google_cloud_identity_*: {noun: access setting, change: iam-change}
google_project_default_service_accounts: {noun: access setting, change: iam-change}
google_project_iam_custom_role: {noun: access setting, change: iam-change}
google_project_iam_member_remove: {noun: access setting, change: iam-change}
google_organization_iam_custom_role: {noun: access setting, change: iam-change}
google_os_login_ssh_public_key: {noun: access setting, change: iam-change}
google_privileged_access_manager_*: {noun: access setting, change: iam-change}
google_compute_project_metadata: {noun: access setting, change: iam-change}
google_compute_project_metadata_item: {noun: access setting, change: iam-change}
google_bigquery_connection: {noun: access setting, change: iam-change}
google_bigquery_row_access_policy: {noun: access setting, change: iam-change}
google_bigquery_analytics_hub_*: {noun: access setting, change: iam-change}
google_bigquery_datapolicy_data_policy: {noun: access setting, change: iam-change}
google_bigquery_datapolicyv2_data_policy: {noun: access setting, change: iam-change}
google_managed_kafka_acl: {noun: access setting, change: iam-change}
google_firebaserules_*: {noun: access setting, change: iam-change}
google_tags_*: {noun: access setting, change: iam-change}
google_sql_user: {noun: database user, change: iam-change}
google_alloydb_user: {noun: database user, change: iam-change}
google_firestore_user_creds: {noun: database user, change: iam-change}
google_access_context_manager_*: {noun: guardrail, change: guardrail-change}
google_binary_authorization_*: {noun: guardrail, change: guardrail-change}
google_org_policy_*: {noun: guardrail, change: guardrail-change}
google_organization_policy: {noun: guardrail, change: guardrail-change}
google_organization_access_approval_settings: {noun: guardrail, change: guardrail-change}
google_folder_organization_policy: {noun: guardrail, change: guardrail-change}
google_folder_access_approval_settings: {noun: guardrail, change: guardrail-change}
google_project_organization_policy: {noun: guardrail, change: guardrail-change}
google_project_access_approval_settings: {noun: guardrail, change: guardrail-change}
google_scc_*: {noun: guardrail, change: guardrail-change}
google_securityposture_*: {noun: guardrail, change: guardrail-change}
google_assured_*: {noun: guardrail, change: guardrail-change}

# Cloud Storage and other stores

google_storage_bucket:
  noun: bucket
  stateful: true
  checks:
    - {rule: public-access-allowed, test: leaves, field: public_access_prevention, values: [enforced]}
    - {rule: iam-change, test: leaves, field: uniform_bucket_level_access, values: [true]}
    - {rule: versioning-off, test: leaves, field: versioning.enabled, values: [true]}
    - {rule: key-protection-weakened, test: cleared, field: encryption.default_kms_key_name}
    - {rule: logging-weakened, test: cleared, field: logging}
    - {rule: retention-shortened, test: lowered, field: retention_policy.retention_period}
    - {rule: backups-weakened, test: lowered, field: soft_delete_policy.retention_duration_seconds}
    - {rule: deletion-protection-off, test: becomes, field: force_destroy, values: [true]}
    - {rule: retention-shortened, test: deletes-more, field: lifecycle_rule}
    - {rule: irreversible-lock, test: set, field: retention_policy.is_locked, when: {retention_policy.is_locked: [true]}}
    - {rule: irreversible-lock, test: changes, field: retention_policy.retention_period, when: {retention_policy.is_locked: [true]}}
google_storage_bucket_access_control:
  noun: bucket
  change: iam-change
  target: [bucket]
  checks:
    - {rule: public-sharing, test: is, field: entity, values: [allUsers, allAuthenticatedUsers]}
google_storage_default_object_access_control: {like: google_storage_bucket_access_control}
google_storage_object_access_control: {like: google_storage_bucket_access_control}
google_storage_bucket_acl:
  like: google_storage_bucket_access_control
  checks:
    - {rule: public-sharing, test: is, field: role_entity, values: ["*:allUsers", "*:allAuthenticatedUsers"], computed: true}
    - {rule: public-sharing, test: is, field: predefined_acl, values: ["public*", "authenticated*"]}
google_storage_object_acl: {like: google_storage_bucket_acl}
google_storage_default_object_acl:
  like: google_storage_bucket_access_control
  checks:
    - {rule: public-sharing, test: is, field: role_entity, values: ["*:allUsers", "*:allAuthenticatedUsers"], computed: true}
google_compute_disk: {noun: volume, stateful: true}
google_compute_region_disk: {noun: volume, stateful: true}
google_compute_storage_pool: {noun: volume, stateful: true}
google_filestore_instance: {noun: volume, stateful: true}
google_lustre_instance: {noun: volume, stateful: true}
google_netapp_storage_pool: {noun: volume, stateful: true}
google_netapp_volume: {noun: volume, stateful: true}
google_parallelstore_instance: {noun: volume, stateful: true}
google_alloydb_backup: {noun: snapshot, stateful: true}
google_compute_instant_snapshot: {noun: snapshot, stateful: true}
google_compute_region_instant_snapshot: {noun: snapshot, stateful: true}
google_compute_snapshot: {noun: snapshot, stateful: true}
google_filestore_backup: {noun: snapshot, stateful: true}
google_filestore_snapshot: {noun: snapshot, stateful: true}
google_netapp_backup: {noun: snapshot, stateful: true}
google_netapp_volume_snapshot: {noun: snapshot, stateful: true}
google_backup_dr_backup_vault:
  noun: backup vault
  stateful: true
  checks:
    - {rule: retention-shortened, test: shortened, field: backup_minimum_enforced_retention_duration}
    - {rule: irreversible-lock, test: set, field: effective_time}
google_netapp_backup_vault: {noun: backup vault, stateful: true}
google_artifact_registry_repository:
  noun: repository
  stateful: true
  checks:
    - {rule: retention-shortened, test: deletes-more, field: cleanup_policies, unless: {cleanup_policy_dry_run: [true]}}
    - {rule: retention-shortened, test: leaves, field: cleanup_policy_dry_run, values: [true], when: {cleanup_policies.action: [DELETE]}}
google_sourcerepo_repository: {noun: repository, stateful: true}
google_secure_source_manager_repository: {noun: repository, stateful: true}
google_backup_dr_backup_plan:
  noun: backup schedule
  removal: safeguard-removed
  checks:
    - {rule: retention-shortened, test: lowered, field: backup_rules.backup_retention_days}
google_backup_dr_backup_plan_association: {noun: backup schedule, removal: safeguard-removed}
google_compute_disk_async_replication: {noun: backup schedule, removal: safeguard-removed}
google_compute_disk_resource_policy_attachment: {noun: backup schedule, removal: safeguard-removed}
google_compute_region_disk_resource_policy_attachment: {noun: backup schedule, removal: safeguard-removed}
google_firestore_backup_schedule:
  noun: backup schedule
  removal: safeguard-removed
  checks:
    - {rule: retention-shortened, test: shortened, field: retention}
google_gke_backup_backup_plan:
  noun: backup schedule
  removal: safeguard-removed
  checks:
    - {rule: retention-shortened, test: lowered, field: retention_policy.backup_retain_days, values: [0]}
    - {rule: irreversible-lock, test: set, field: retention_policy.locked, when: {retention_policy.locked: [true]}}
google_netapp_backup_policy: {noun: backup schedule, removal: safeguard-removed}
google_netapp_volume_replication: {noun: backup schedule, removal: safeguard-removed}
google_spanner_backup_schedule:
  noun: backup schedule
  removal: safeguard-removed
  checks:
    - {rule: retention-shortened, test: shortened, field: retention_duration}

# Databases

google_sql_database_instance:
  noun: database
  stateful: true
  change: database-change
  checks:
    - {rule: public-endpoint, test: world, field: settings.ip_configuration.authorized_networks.value, computed: true}
    - {rule: network-change, test: changes, field: settings.ip_configuration.authorized_networks.value}
    - {rule: network-change, test: becomes, field: settings.ip_configuration.ipv4_enabled, values: [true]}
    - {rule: encryption-turned-off, test: leaves, field: settings.ip_configuration.ssl_mode, values: [ENCRYPTED_ONLY, TRUSTED_CLIENT_CERTIFICATE_REQUIRED]}
    - {rule: backups-weakened, test: leaves, field: settings.backup_configuration.enabled, values: [true]}
    - {rule: backups-weakened, test: leaves, field: settings.backup_configuration.point_in_time_recovery_enabled, values: [true]}
    - {rule: backups-weakened, test: lowered, field: settings.backup_configuration.backup_retention_settings.retained_backups}
    - {rule: backups-weakened, test: leaves, field: settings.availability_type, values: [REGIONAL]}
    - {rule: audit-off, test: leaves, field: settings.database_flags.name, values: [cloudsql.enable_pgaudit, cloudsql_mysql_audit]}
    - {rule: deletion-protection-off, test: leaves, field: deletion_protection, values: [true]}
    - {rule: deletion-protection-off, test: leaves, field: settings.deletion_protection_enabled, values: [true]}
google_alloydb_cluster:
  noun: database cluster
  stateful: true
  change: database-change
  checks:
    - {rule: backups-weakened, test: leaves, field: automated_backup_policy.enabled, values: [true]}
    - {rule: backups-weakened, test: leaves, field: continuous_backup_config.enabled, values: [true]}
    - {rule: deletion-protection-off, test: leaves, field: deletion_protection, values: [true]}
google_alloydb_instance:
  noun: database instance
  change: database-change
  checks:
    - {rule: public-endpoint, test: world, field: network_config.authorized_external_networks.cidr_range, computed: true}
google_bigquery_dataset:
  noun: dataset
  stateful: true
  change: database-change
  quiet: [friendly_name]
  checks:
    - {rule: public-sharing, test: is, field: access.special_group, values: [allAuthenticatedUsers, allUsers], computed: true}
    - {rule: public-sharing, test: is, field: access.iam_member, values: [allAuthenticatedUsers, allUsers], computed: true}
    - {rule: iam-change, test: changes, field: access}
    - {rule: retention-shortened, test: lowered, field: default_table_expiration_ms, values: [0]}
    - {rule: deletion-protection-off, test: becomes, field: delete_contents_on_destroy, values: [true]}
    - {rule: retention-shortened, test: lowered, field: default_partition_expiration_ms, values: [0]}
google_bigquery_dataset_access:
  noun: dataset
  change: iam-change
  target: [dataset_id]
  checks:
    - {rule: public-sharing, test: is, field: special_group, values: [allAuthenticatedUsers, allUsers]}
    - {rule: public-sharing, test: is, field: iam_member, values: [allAuthenticatedUsers, allUsers]}
google_spanner_database:
  noun: database
  stateful: true
  change: database-change
  checks:
    - {rule: deletion-protection-off, test: leaves, field: deletion_protection, values: [true, PROTECTED]}
google_bigquery_table:
  like: google_spanner_database
  noun: table
  checks:
    - {rule: deletion-protection-off, test: leaves, field: deletion_protection, values: [true, PROTECTED]}
    - {rule: retention-shortened, test: lowered, field: expiration_time, values: [0]}
    - {rule: retention-shortened, test: lowered, field: time_partitioning.expiration_ms, values: [0]}
google_bigtable_table: {like: google_spanner_database, noun: table}
google_bigtable_instance: {like: google_spanner_database}
google_redis_instance: {like: google_spanner_database}
google_firestore_database:
  noun: database
  stateful: true
  change: database-change
  checks:
    - {rule: deletion-protection-off, test: leaves, field: delete_protection_state, values: [DELETE_PROTECTION_ENABLED]}
    - {rule: backups-weakened, test: leaves, field: point_in_time_recovery_enablement, values: [POINT_IN_TIME_RECOVERY_ENABLED]}
google_sql_database: {noun: database, stateful: true, change: database-change}
google_spanner_instance: {noun: database, stateful: true, change: database-change}
google_redis_cluster: {noun: database, stateful: true, change: database-change}
google_memorystore_instance: {noun: database, stateful: true, change: database-change}
google_managed_kafka_cluster: {noun: database, stateful: true, change: database-change}
google_managed_kafka_topic: {noun: database, stateful: true, change: database-change}
google_healthcare_consent_store: {noun: database, stateful: true, change: database-change}
google_healthcare_dataset: {noun: database, stateful: true, change: database-change}
google_healthcare_dicom_store: {noun: database, stateful: true, change: database-change}
google_healthcare_fhir_store: {noun: database, stateful: true, change: database-change}
google_healthcare_hl7_v2_store: {noun: database, stateful: true, change: database-change}
google_oracle_database_autonomous_database: {noun: database, stateful: true, change: database-change}
google_oracle_database_cloud_vm_cluster: {noun: database, stateful: true, change: database-change}
google_oracle_database_db_system: {noun: database, stateful: true, change: database-change}
google_dataproc_metastore_service: {noun: database, stateful: true, change: database-change}
google_vertex_ai_featurestore: {noun: database, stateful: true, change: database-change}
google_vertex_ai_index: {noun: database, stateful: true, change: database-change}
google_bigtable_*: {noun: database setting, change: database-change}
google_database_migration_service_*: {noun: database setting, change: database-change}
google_datastream_*: {noun: database setting, change: database-change}
google_firestore_*: {noun: database setting, change: database-change}
google_memcache_*: {noun: database setting, change: database-change}
google_memorystore_*: {noun: database setting, change: database-change}
google_oracle_*: {noun: database setting, change: database-change}
google_redis_*: {noun: database setting, change: database-change}
google_spanner_*: {noun: database setting, change: database-change}
google_sql_*: {noun: database setting, change: database-change}
google_bigquery_job: {noun: job, change: runs-code}
google_sql_provision_script: {noun: job, change: runs-code}
google_storage_batch_operations_job: {noun: job, change: runs-code}
google_deployment_manager_deployment: {noun: deployment, change: runs-template}

# Keys and secrets

google_kms_crypto_key:
  noun: key
  stateful: true
  change: secret-change
  checks:
    - {rule: key-protection-weakened, test: cleared, field: rotation_period}
google_kms_crypto_key_version: {noun: key, stateful: true, change: secret-change}
google_privateca_certificate_authority: {noun: key, stateful: true, change: secret-change}
google_secret_manager_secret:
  noun: secret
  stateful: true
  change: secret-change
  checks:
    - {rule: retention-shortened, test: shortened, field: ttl}
google_secret_manager_regional_secret: {noun: secret, stateful: true, change: secret-change}
google_secret_manager_secret_version:
  noun: secret version
  change: secret-change
  checks:
    - {rule: secret-in-source, test: literal, field: secret_data}
google_secret_manager_regional_secret_version: {like: google_secret_manager_secret_version}
google_apikeys_key: {noun: credential, change: secret-change}
google_certificate_manager_*: {noun: credential, change: secret-change}
google_composer_user_workloads_secret: {noun: credential, change: secret-change}
google_compute_backend_bucket_signed_url_key: {noun: credential, change: secret-change}
google_compute_backend_service_signed_url_key: {noun: credential, change: secret-change}
google_compute_managed_ssl_certificate: {noun: credential, change: secret-change}
google_compute_region_ssl_certificate: {noun: credential, change: secret-change}
google_compute_ssl_certificate: {noun: credential, change: secret-change}
google_kms_*: {noun: credential, change: secret-change}
google_privateca_*: {noun: credential, change: secret-change}
google_service_account_key: {noun: credential, change: secret-change}
google_sql_ssl_cert: {noun: credential, change: secret-change}
google_storage_hmac_key: {noun: credential, change: secret-change}

# Audit logs

google_project_iam_audit_config:
  noun: audit configuration
  removal: audit-removed
  target: [project]
  parents: [google_project]
  checks:
    - {rule: audit-off, test: shrinks, field: audit_log_config.log_type}
    - {rule: audit-off, test: grows, field: audit_log_config.exempted_members}
    - {rule: audit-off, test: changes, field: service, unless: {service: [allServices]}}
google_folder_iam_audit_config: {like: google_project_iam_audit_config, target: [], parents: []}
google_organization_iam_audit_config: {like: google_folder_iam_audit_config}
google_logging_project_sink:
  noun: log sink
  removal: audit-removed
  checks:
    - {rule: audit-off, test: becomes, field: disabled, values: [true]}
    - {rule: logging-weakened, test: changes, field: filter}
    - {rule: logging-weakened, test: changes, field: destination}
    - {rule: logging-weakened, test: grows, field: exclusions.filter}
    - {rule: data-forwarded, test: set, field: destination}
google_logging_billing_account_sink: {like: google_logging_project_sink}
google_logging_folder_sink: {like: google_logging_project_sink}
google_logging_organization_sink: {like: google_logging_project_sink}
google_logging_project_exclusion:
  noun: log exclusion
  checks:
    - {rule: logging-weakened, test: set, field: filter}
    - {rule: logging-weakened, test: leaves, field: disabled, values: [true]}
google_logging_billing_account_exclusion: {like: google_logging_project_exclusion}
google_logging_folder_exclusion: {like: google_logging_project_exclusion}
google_logging_organization_exclusion: {like: google_logging_project_exclusion}
google_logging_project_bucket_config:
  noun: log bucket
  stateful: true
  checks:
    - {rule: retention-shortened, test: lowered, field: retention_days}
    - {rule: irreversible-lock, test: set, field: locked, when: {locked: [true]}}
google_logging_billing_account_bucket_config:
  like: google_logging_project_bucket_config
  checks:
    - {rule: retention-shortened, test: lowered, field: retention_days}
google_logging_folder_bucket_config: {like: google_logging_billing_account_bucket_config}
google_logging_organization_bucket_config: {like: google_logging_billing_account_bucket_config}
google_logging_folder_settings: {noun: logging setting, change: guardrail-change}
google_logging_organization_settings: {noun: logging setting, change: guardrail-change}

# Networks

google_compute_firewall:
  noun: firewall rule
  change: network-change
  target: [network]
  checks:
    - rule: admin-port-open
      test: ingress
      unless: {direction: [EGRESS], disabled: [true]}
      ingress: {each: allow, protocol: protocol, ports: [ports], sources: [source_ranges]}
    - {rule: logging-weakened, test: cleared, field: log_config}
google_compute_network_firewall_policy_rule:
  noun: firewall rule
  change: network-change
  target: [firewall_policy]
  checks:
    - rule: admin-port-open
      test: ingress
      when: {direction: [INGRESS], action: [allow]}
      unless: {disabled: [true]}
      ingress: {each: match.layer4_configs, protocol: ip_protocol, ports: [ports], sources: [match.src_ip_ranges]}
google_compute_firewall_policy_rule: {like: google_compute_network_firewall_policy_rule}
google_compute_region_network_firewall_policy_rule: {like: google_compute_network_firewall_policy_rule}
google_compute_subnetwork:
  noun: subnet
  change: network-change
  checks:
    - {rule: audit-off, test: cleared, field: log_config}
google_dns_*: {noun: DNS setting, change: network-change}
google_cloud_run_domain_mapping: {noun: DNS setting, change: network-change}
google_app_engine_domain_mapping: {noun: DNS setting, change: network-change}
google_clouddomains_*: {noun: DNS setting, change: network-change}
google_service_directory_*: {noun: DNS setting, change: network-change}
google_compute_address: {noun: network setting, change: network-change}
google_compute_backend_bucket: {noun: network setting, change: network-change}
google_compute_backend_service: {noun: network setting, change: network-change}
google_compute_cross_site_network: {noun: network setting, change: network-change}
google_compute_external_vpn_gateway: {noun: network setting, change: network-change}
google_compute_firewall_*: {noun: network setting, change: network-change}
google_compute_forwarding_rule: {noun: network setting, change: network-change}
google_compute_global_*: {noun: network setting, change: network-change}
google_compute_ha_vpn_gateway: {noun: network setting, change: network-change}
google_compute_interconnect: {noun: network setting, change: network-change}
google_compute_interconnect_*: {noun: network setting, change: network-change}
google_compute_network: {noun: network setting, change: network-change}
google_compute_network_*: {noun: network setting, change: network-change}
google_compute_organization_security_*: {noun: network setting, change: network-change}
google_compute_packet_mirroring: {noun: network setting, change: network-change}
google_compute_public_*: {noun: network setting, change: network-change}
google_compute_region_backend_service: {noun: network setting, change: network-change}
google_compute_region_network_*: {noun: network setting, change: network-change}
google_compute_region_security_*: {noun: network setting, change: network-change}
google_compute_region_ssl_policy: {noun: network setting, change: network-change}
google_compute_region_target_*: {noun: network setting, change: network-change}
google_compute_region_url_map: {noun: network setting, change: network-change}
google_compute_route: {noun: network setting, change: network-change}
google_compute_router: {noun: network setting, change: network-change}
google_compute_router_*: {noun: network setting, change: network-change}
google_compute_security_*: {noun: network setting, change: network-change}
google_compute_service_attachment: {noun: network setting, change: network-change}
google_compute_shared_vpc_*: {noun: network setting, change: network-change}
google_compute_ssl_policy: {noun: network setting, change: network-change}
google_compute_target_*: {noun: network setting, change: network-change}
google_compute_url_map: {noun: network setting, change: network-change}
google_compute_vpn_*: {noun: network setting, change: network-change}
google_network_*: {noun: network setting, change: network-change}
google_service_networking_*: {noun: network setting, change: network-change}
google_vpc_access_connector: {noun: network setting, change: network-change}
google_app_engine_firewall_rule: {noun: network setting, change: network-change}
google_app_engine_service_network_settings: {noun: network setting, change: network-change}
google_beyondcorp_*: {noun: network setting, change: network-change}
google_cloud_ids_endpoint: {noun: network setting, change: network-change}

# Compute

google_container_cluster:
  noun: cluster
  stateful: true
  checks:
    - rule: public-endpoint
      test: world
      field: master_authorized_networks_config.cidr_blocks.cidr_block
      default: 0.0.0.0/0
      unless: {private_cluster_config.enable_private_endpoint: [true], control_plane_endpoints_config.ip_endpoints_config.enabled: [false]}
    - {rule: network-change, test: set, field: master_authorized_networks_config}
    - {rule: network-change, test: changes, field: private_cluster_config}
    - {rule: network-change, test: leaves, field: network_policy.enabled, values: [true]}
    - {rule: iam-change, test: set, field: enable_legacy_abac, when: {enable_legacy_abac: [true]}}
    - {rule: iam-change, test: changes, field: workload_identity_config}
    - {rule: encryption-turned-off, test: leaves, field: database_encryption.state, values: ["*ENCRYPTED", "*ENCRYPTION_ENABLED"]}
    - {rule: logging-weakened, test: shrinks, field: logging_config.enable_components}
    - {rule: deletion-protection-off, test: leaves, field: deletion_protection, values: [true]}
google_container_node_pool:
  noun: node pool
  checks:
    - {rule: iam-change, test: changes, field: node_config.service_account}
    - {rule: iam-change, test: leaves, field: node_config.workload_metadata_config.mode, values: [GKE_METADATA]}
    - {rule: login-change, test: changes, field: node_config.metadata.ssh-keys}
    - {rule: login-change, test: changes, field: node_config.metadata.enable-oslogin}
    - {rule: login-change, test: changes, field: node_config.metadata.block-project-ssh-keys}
    - {rule: login-change, test: changes, field: node_config.metadata.serial-port-enable}
google_compute_instance_template:
  noun: instance
  checks:
    - {rule: network-change, test: set, field: network_interface.access_config}
    # Firewall rules select instances by these tags.
    - {rule: network-change, test: changes, field: tags}
    - {rule: network-change, test: becomes, field: can_ip_forward, values: [true]}
    - {rule: iam-change, test: changes, field: service_account}
    - {rule: login-change, test: changes, field: metadata.ssh-keys}
    - {rule: login-change, test: changes, field: metadata.sshKeys}
    - {rule: login-change, test: changes, field: metadata.windows-keys}
    - {rule: login-change, test: changes, field: metadata.enable-oslogin}
    - {rule: login-change, test: changes, field: metadata.enable-oslogin-2fa}
    - {rule: login-change, test: changes, field: metadata.block-project-ssh-keys}
    - {rule: login-change, test: set, field: metadata.serial-port-enable, when: {metadata.serial-port-enable: [true, "TRUE", "True", 1, "yes", "Yes", "YES", "y", "Y"]}}
google_compute_instance: {like: google_compute_instance_template}
google_compute_instance_from_template: {like: google_compute_instance_template}
google_compute_region_instance_template: {like: google_compute_instance_template}
google_cloud_run_v2_service:
  noun: service
  checks:
    - {rule: mutable-image, test: mutable-image, field: template.containers.image}
    - {rule: network-change, test: changes, field: ingress}
    - {rule: iam-change, test: set, field: invoker_iam_disabled, when: {invoker_iam_disabled: [true]}}
    - {rule: iam-change, test: changes, field: template.service_account}
google_cloud_run_v2_job:
  noun: job
  checks:
    - {rule: mutable-image, test: mutable-image, field: template.template.containers.image}
    - {rule: iam-change, test: changes, field: template.template.service_account}
google_cloud_run_service:
  noun: service
  checks:
    - {rule: mutable-image, test: mutable-image, field: template.spec.containers.image}
    - {rule: iam-change, test: changes, field: template.spec.service_account_name}
google_cloudfunctions_function:
  noun: function
  checks:
    - {rule: network-change, test: changes, field: ingress_settings}
    - {rule: iam-change, test: changes, field: service_account_email}
google_cloudfunctions2_function:
  noun: function
  checks:
    - {rule: network-change, test: changes, field: service_config.ingress_settings}
    - {rule: iam-change, test: changes, field: service_config.service_account_email}
google_workflows_workflow:
  noun: workload
  checks:
    - {rule: iam-change, test: changes, field: service_account}
google_cloudbuild_trigger: {like: google_workflows_workflow}
google_eventarc_trigger: {like: google_workflows_workflow}
google_pubsub_topic:
  noun: topic
  checks:
    - {rule: key-protection-weakened, test: cleared, field: kms_key_name}
    - {rule: retention-shortened, test: shortened, field: message_retention_duration, default: 0s}
google_pubsub_subscription:
  noun: subscription
  checks:
    - {rule: backups-weakened, test: cleared, field: dead_letter_policy}
    - {rule: retention-shortened, test: shortened, field: message_retention_duration}
    - {rule: retention-shortened, test: shortened, field: expiration_policy.ttl}
    - {rule: retention-shortened, test: leaves, field: retain_acked_messages, values: [true]}
    - {rule: data-forwarded, test: changes, field: bigquery_config.table}
    - {rule: data-forwarded, test: changes, field: cloud_storage_config.bucket}
    - {rule: network-change, test: set, field: push_config.push_endpoint}
google_monitoring_alert_policy:
  noun: alert
  checks:
    - {rule: logging-weakened, test: leaves, field: enabled, values: [true]}
    - {rule: logging-weakened, test: cleared, field: notification_channels}

# Types that are harmless until they are destroyed

google_bigquery_bi_reservation: {}
google_bigquery_reservation: {}
google_bigquery_reservation_assignment: {}
google_bigquery_routine: {}
google_billing_budget: {}
google_cloud_quotas_quota_preference: {}
google_cloud_scheduler_job: {}
google_cloud_tasks_queue: {}
google_cloudbuild_worker_pool: {}
google_clouddeploy_automation: {}
google_clouddeploy_delivery_pipeline: {}
google_clouddeploy_target: {}
google_compute_attached_disk: {}
google_compute_autoscaler: {}
google_compute_health_check: {}
google_compute_http_health_check: {}
google_compute_https_health_check: {}
google_compute_image: {}
google_compute_instance_group: {}
google_compute_instance_group_manager: {}
google_compute_instance_group_named_port: {}
google_compute_region_autoscaler: {}
google_compute_region_health_check: {}
google_compute_region_instance_group_manager: {}
google_compute_reservation: {}
google_compute_resource_policy:
  noun: schedule
  checks:
    - {rule: retention-shortened, test: lowered, field: snapshot_schedule_policy.retention_policy.max_retention_days, values: [0]}
google_essential_contacts_contact: {}
google_logging_log_scope: {}
google_logging_log_view: {}
google_logging_metric: {}
google_logging_saved_query: {}
google_monitoring_custom_service: {}
google_monitoring_dashboard: {}
google_monitoring_group: {}
google_monitoring_metric_descriptor: {}
google_monitoring_monitored_project: {}
google_monitoring_notification_channel: {}
google_monitoring_service: {}
google_monitoring_slo: {}
google_monitoring_uptime_check_config: {}
google_project_service: {}
google_project_usage_export_bucket: {}
google_pubsub_schema: {}
google_storage_bucket_object:
  noun: object
  checks:
    - {rule: irreversible-lock, test: set, field: retention.mode, when: {retention.mode: [Locked]}}
google_storage_folder: {}
google_storage_managed_folder: {}
google_storage_notification: {}
