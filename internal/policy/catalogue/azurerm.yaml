# The Azure provider's types. docs/policy.md describes the keys.

# Roles and guardrails

azurerm_role_assignment:
  noun: role assignment
  change: iam-change
  target: [principal_id, scope]
  checks:
    # The owner of one resource does not own the rest.
    - {rule: owner-role, test: is, field: role_definition_name, values: [Owner, owner], computed: true, unless: {scope: ["/subscriptions/*/providers/*"]}}
    - {rule: owner-role, test: is, field: role_definition_id, values: ["*8e3af657-a8ff-443c-a75c-2fe8c4bcb635"], computed: true, unless: {scope: ["/subscriptions/*/providers/*"]}}
azurerm_pim_active_role_assignment:
  like: azurerm_role_assignment
  checks:
    - {rule: owner-role, test: is, field: role_definition_id, values: ["*8e3af657-a8ff-443c-a75c-2fe8c4bcb635"], unless: {scope: ["/subscriptions/*/providers/*"]}}
azurerm_role_definition:
  noun: role
  change: iam-change
  checks:
    - {rule: wildcard-admin, test: azure-admin-role, field: permissions}
    - {rule: deny-weakened, test: shrinks, field: permissions.not_actions}
azurerm_*_role_assignment: {noun: access setting, change: iam-change}
azurerm_*_role_definition: {noun: access setting, change: iam-change}
azurerm_*_principal_assignment: {noun: access setting, change: iam-change}
azurerm_*_access_policy: {noun: access setting, change: iam-change}
azurerm_*_access_policy_assignment: {noun: access setting, change: iam-change}
azurerm_*_authorization_rule: {noun: access setting, change: iam-change}
azurerm_*_active_directory_administrator: {noun: access setting, change: iam-change}
azurerm_*_aad_admin: {noun: access setting, change: iam-change}
azurerm_active_directory_*: {noun: access setting, change: iam-change}
azurerm_aadb2c_*: {noun: access setting, change: iam-change}
azurerm_container_registry_scope_map: {noun: access setting, change: iam-change}
azurerm_container_registry_token: {noun: access setting, change: iam-change}
azurerm_cosmosdb_mongo_user_definition: {noun: access setting, change: iam-change}
azurerm_cosmosdb_postgresql_role: {noun: access setting, change: iam-change}
azurerm_federated_identity_credential: {noun: access setting, change: iam-change}
azurerm_kubernetes_cluster_trusted_access_role_binding: {noun: access setting, change: iam-change}
azurerm_lighthouse_*: {noun: access setting, change: iam-change}
azurerm_management_group: {noun: access setting, change: iam-change}
azurerm_management_group_subscription_association: {noun: access setting, change: iam-change}
azurerm_mongo_cluster_user: {noun: access setting, change: iam-change}
azurerm_role_management_policy: {noun: access setting, change: iam-change}
azurerm_storage_account_local_user: {noun: access setting, change: iam-change}
azurerm_user_assigned_identity: {noun: access setting, change: iam-change}
azurerm_*_policy_assignment: {noun: guardrail, change: guardrail-change}
azurerm_*_policy_exemption: {noun: guardrail, change: guardrail-change}
azurerm_*_policy_remediation: {noun: guardrail, change: guardrail-change}
azurerm_*_policy_set_definition: {noun: guardrail, change: guardrail-change}
azurerm_*_security_alert_policy: {noun: guardrail, change: guardrail-change}
azurerm_*_vulnerability_assessment: {noun: guardrail, change: guardrail-change}
azurerm_policy_*: {noun: guardrail, change: guardrail-change}
azurerm_security_center_*: {noun: guardrail, change: guardrail-change}
azurerm_sentinel_*: {noun: guardrail, change: guardrail-change}
azurerm_advanced_threat_protection: {noun: guardrail, change: guardrail-change}
azurerm_management_lock:
  noun: lock
  removal: safeguard-removed
  target: [scope]
  parents: ["*"]
  checks:
    - {rule: deletion-protection-off, test: leaves, field: lock_level, values: [ReadOnly]}
azurerm_resource_group: {noun: resource group, stateful: true}
azurerm_subscription: {noun: subscription, stateful: true, change: iam-change}

# Storage

azurerm_storage_account:
  noun: storage account
  stateful: true
  checks:
    - {rule: encryption-off, test: is, field: https_traffic_only_enabled, values: [false]}
    - {rule: public-access-allowed, test: becomes, field: allow_nested_items_to_be_public, values: [true]}
    - {rule: network-change, test: changes, field: public_network_access_enabled}
    - {rule: network-change, test: changes, field: network_rules}
    - {rule: iam-change, test: becomes, field: shared_access_key_enabled, values: [true]}
    - {rule: versioning-off, test: leaves, field: blob_properties.versioning_enabled, values: [true]}
    - {rule: backups-weakened, test: lowered, field: blob_properties.delete_retention_policy.days}
    - {rule: backups-weakened, test: lowered, field: blob_properties.container_delete_retention_policy.days}
    - {rule: backups-weakened, test: leaves, field: account_replication_type, values: ["*G*"]}
    - {rule: key-protection-weakened, test: cleared, field: customer_managed_key}
    - {rule: tls-weakened, test: tls-lowered, field: min_tls_version}
    - {rule: irreversible-lock, test: set, field: immutability_policy.state, when: {immutability_policy.state: [Locked]}}
    - {rule: retention-shortened, test: lowered, field: share_properties.retention_policy.days}
    - {rule: retention-shortened, test: lowered, field: blob_properties.change_feed_retention_in_days, values: [0]}
azurerm_storage_container:
  noun: container
  stateful: true
  checks:
    - {rule: public-sharing, test: is, field: container_access_type, values: [blob, container]}
azurerm_storage_management_policy:
  noun: storage account's lifecycle
  target: [storage_account_id]
  parents: [azurerm_storage_account]
  attaches: true
  checks:
    - {rule: retention-shortened, test: deletes-more, field: rule}
azurerm_container_registry:
  noun: image registry
  stateful: true
  checks:
    - {rule: public-sharing, test: is, field: anonymous_pull_enabled, values: [true]}
    - {rule: iam-change, test: becomes, field: admin_enabled, values: [true]}
    - {rule: network-change, test: changes, field: public_network_access_enabled}
    - {rule: retention-shortened, test: lowered, field: retention_policy_in_days, values: [0]}
azurerm_recovery_services_vault:
  noun: backup vault
  stateful: true
  checks:
    - {rule: deletion-protection-off, test: leaves, field: soft_delete_enabled, values: [true]}
    - {rule: deletion-protection-off, test: leaves, field: immutability, values: [Locked, Unlocked]}
    - {rule: irreversible-lock, test: set, field: immutability, when: {immutability: [Locked]}}
azurerm_managed_disk:
  noun: volume
  stateful: true
  checks:
    - {rule: key-protection-weakened, test: cleared, field: disk_encryption_set_id}
    - {rule: network-change, test: changes, field: network_access_policy}
azurerm_snapshot: {noun: snapshot, stateful: true}
azurerm_elastic_san: {noun: volume, stateful: true}
azurerm_elastic_san_volume: {noun: volume, stateful: true}
azurerm_managed_lustre_file_system: {noun: volume, stateful: true}
azurerm_netapp_pool: {noun: volume, stateful: true}
azurerm_netapp_snapshot: {noun: volume, stateful: true}
azurerm_netapp_volume: {noun: volume, stateful: true}
azurerm_storage_data_lake_gen2_filesystem: {noun: volume, stateful: true}
azurerm_storage_share: {noun: volume, stateful: true}
azurerm_app_configuration:
  noun: store
  stateful: true
  checks:
    - {rule: retention-shortened, test: lowered, field: soft_delete_retention_days}
azurerm_data_protection_backup_vault:
  noun: store
  stateful: true
  checks:
    - {rule: irreversible-lock, test: set, field: immutability, when: {immutability: [Locked]}}
    - {rule: retention-shortened, test: lowered, field: retention_duration_in_days}
azurerm_netapp_backup_vault: {noun: store, stateful: true}
azurerm_storage_table: {noun: store, stateful: true}
azurerm_eventhub:
  noun: store
  stateful: true
  checks:
    - {rule: retention-shortened, test: lowered, field: message_retention}
    - {rule: retention-shortened, test: lowered, field: retention_description.retention_time_in_hours}
    - {rule: data-forwarded, test: changes, field: capture_description.destination.storage_account_id}
azurerm_backup_container_storage_account: {noun: backup, removal: safeguard-removed}
azurerm_backup_protected_*: {noun: backup, removal: safeguard-removed}
azurerm_data_protection_backup_instance_*: {noun: backup, removal: safeguard-removed}
azurerm_site_recovery_replicated_vm: {noun: backup, removal: safeguard-removed}
azurerm_storage_container_immutability_policy:
  noun: backup
  removal: safeguard-removed
  checks:
    - {rule: irreversible-lock, test: set, field: locked, when: {locked: [true]}}
    - {rule: retention-shortened, test: lowered, field: immutability_period_in_days}
azurerm_storage_object_replication: {noun: backup, removal: safeguard-removed}
azurerm_backup_policy_*: {noun: backup policy, change: guardrail-change}
azurerm_data_protection_*: {noun: backup policy, change: guardrail-change}
azurerm_netapp_backup_policy: {noun: backup policy, change: guardrail-change}
azurerm_netapp_snapshot_policy: {noun: backup policy, change: guardrail-change}
azurerm_*_customer_managed_key: {noun: key setting, change: secret-change, removal: key-protection-weakened}

# Databases

azurerm_mssql_server:
  noun: database server
  stateful: true
  change: database-change
  checks:
    # A public endpoint lets nobody in until a firewall rule does.
    - {rule: network-change, test: changes, field: public_network_access_enabled}
    - {rule: tls-weakened, test: tls-lowered, field: minimum_tls_version}
azurerm_kusto_cluster:
  like: azurerm_mssql_server
  checks:
    # A public endpoint lets nobody in until a firewall rule does.
    - {rule: network-change, test: changes, field: public_network_access_enabled}
azurerm_postgresql_server: {like: azurerm_kusto_cluster}
azurerm_search_service: {like: azurerm_kusto_cluster}
azurerm_synapse_workspace: {like: azurerm_kusto_cluster}
azurerm_mssql_database:
  noun: database
  stateful: true
  change: database-change
  checks:
    - {rule: encryption-off, test: is, field: transparent_data_encryption_enabled, values: [false]}
    - {rule: backups-weakened, test: lowered, field: short_term_retention_policy.retention_days}
    - {rule: backups-weakened, test: leaves, field: geo_backup_enabled, values: [true]}
azurerm_mysql_flexible_server:
  noun: database server
  stateful: true
  change: database-change
  checks:
    - {rule: backups-weakened, test: lowered, field: backup_retention_days}
    - {rule: backups-weakened, test: leaves, field: geo_redundant_backup_enabled, values: [true]}
    - {rule: backups-weakened, test: cleared, field: high_availability}
azurerm_postgresql_flexible_server: {like: azurerm_mysql_flexible_server}
azurerm_postgresql_flexible_server_configuration:
  noun: database setting
  change: database-change
  checks:
    - {rule: encryption-turned-off, test: is, field: value, values: ["off", "OFF"], when: {name: [require_secure_transport]}}
    - {rule: audit-off, test: is, field: value, values: ["off", "OFF", none, NONE], when: {name: [pgaudit.log, audit_log_enabled]}}
azurerm_mysql_flexible_server_configuration: {like: azurerm_postgresql_flexible_server_configuration}
azurerm_cosmosdb_account:
  noun: database
  stateful: true
  change: database-change
  checks:
    - {rule: public-endpoint, test: world, field: ip_range_filter, unless: {public_network_access_enabled: [false]}}
    - {rule: network-change, test: changes, field: ip_range_filter}
    - {rule: network-change, test: changes, field: public_network_access_enabled}
    - {rule: backups-weakened, test: lowered, field: backup.retention_in_hours}
    - {rule: tls-weakened, test: tls-lowered, field: minimal_tls_version}
azurerm_redis_cache:
  noun: cache
  stateful: true
  change: database-change
  checks:
    - {rule: encryption-off, test: is, field: non_ssl_port_enabled, values: [true]}
    - {rule: network-change, test: changes, field: public_network_access_enabled}
    - {rule: backups-weakened, test: leaves, field: redis_configuration.rdb_backup_enabled, values: [true]}
    - {rule: tls-weakened, test: tls-lowered, field: minimum_tls_version}
azurerm_mssql_firewall_rule:
  noun: database
  change: network-change
  checks:
    - {rule: public-endpoint, test: address-range, of: [start_ip_address, end_ip_address]}
azurerm_cosmosdb_postgresql_firewall_rule: {like: azurerm_mssql_firewall_rule}
azurerm_mongo_cluster_firewall_rule: {like: azurerm_mssql_firewall_rule}
azurerm_mysql_flexible_server_firewall_rule: {like: azurerm_mssql_firewall_rule}
azurerm_postgresql_firewall_rule: {like: azurerm_mssql_firewall_rule}
azurerm_postgresql_flexible_server_firewall_rule: {like: azurerm_mssql_firewall_rule}
azurerm_synapse_firewall_rule: {like: azurerm_mssql_firewall_rule}
azurerm_redis_firewall_rule:
  noun: cache
  change: network-change
  checks:
    - {rule: public-endpoint, test: address-range, of: [start_ip, end_ip]}
azurerm_cosmosdb_cassandra_cluster: {noun: database, stateful: true, change: database-change}
azurerm_cosmosdb_cassandra_datacenter: {noun: database, stateful: true, change: database-change}
azurerm_cosmosdb_cassandra_keyspace: {noun: database, stateful: true, change: database-change}
azurerm_cosmosdb_cassandra_table: {noun: database, stateful: true, change: database-change}
azurerm_cosmosdb_gremlin_database: {noun: database, stateful: true, change: database-change}
azurerm_cosmosdb_gremlin_graph: {noun: database, stateful: true, change: database-change}
azurerm_cosmosdb_mongo_collection: {noun: database, stateful: true, change: database-change}
azurerm_cosmosdb_mongo_database: {noun: database, stateful: true, change: database-change}
azurerm_cosmosdb_postgresql_cluster: {noun: database, stateful: true, change: database-change}
azurerm_cosmosdb_sql_container: {noun: database, stateful: true, change: database-change}
azurerm_cosmosdb_sql_database: {noun: database, stateful: true, change: database-change}
azurerm_cosmosdb_table: {noun: database, stateful: true, change: database-change}
azurerm_databricks_workspace: {noun: database, stateful: true, change: database-change}
azurerm_healthcare_dicom_service: {noun: database, stateful: true, change: database-change}
azurerm_healthcare_fhir_service: {noun: database, stateful: true, change: database-change}
azurerm_kusto_database: {noun: database, stateful: true, change: database-change}
azurerm_managed_redis: {noun: database, stateful: true, change: database-change}
azurerm_mongo_cluster: {noun: database, stateful: true, change: database-change}
azurerm_mssql_managed_database: {noun: database, stateful: true, change: database-change}
azurerm_mssql_managed_instance:
  noun: database
  stateful: true
  change: database-change
  checks:
    - {rule: tls-weakened, test: tls-lowered, field: minimum_tls_version}
azurerm_mysql_flexible_database: {noun: database, stateful: true, change: database-change}
azurerm_oracle_autonomous_database: {noun: database, stateful: true, change: database-change}
azurerm_oracle_cloud_vm_cluster: {noun: database, stateful: true, change: database-change}
azurerm_postgresql_database: {noun: database, stateful: true, change: database-change}
azurerm_postgresql_flexible_server_backup: {noun: database, stateful: true, change: database-change}
azurerm_postgresql_flexible_server_database: {noun: database, stateful: true, change: database-change}
azurerm_redis_enterprise_cluster: {noun: database, stateful: true, change: database-change}
azurerm_redis_enterprise_database: {noun: database, stateful: true, change: database-change}
azurerm_synapse_sql_pool: {noun: database, stateful: true, change: database-change}
azurerm_cosmosdb_*: {noun: database setting, change: database-change}
azurerm_kusto_*: {noun: database setting, change: database-change}
azurerm_mssql_*: {noun: database setting, change: database-change}
azurerm_oracle_*: {noun: database setting, change: database-change}
azurerm_postgresql_*: {noun: database setting, change: database-change}
azurerm_redis_*: {noun: database setting, change: database-change}
azurerm_synapse_*: {noun: database setting, change: database-change}

# Keys and secrets

azurerm_key_vault:
  noun: key vault
  stateful: true
  change: secret-change
  checks:
    - {rule: deletion-protection-off, test: leaves, field: purge_protection_enabled, values: [true]}
    - {rule: retention-shortened, test: lowered, field: soft_delete_retention_days}
    - {rule: iam-change, test: set, field: access_policy}
    - {rule: network-change, test: changes, field: network_acls}
    - {rule: network-change, test: changes, field: public_network_access_enabled}
azurerm_key_vault_secret:
  noun: secret
  change: secret-change
  checks:
    - {rule: secret-in-source, test: literal, field: value}
    - {rule: secret-in-source, test: literal, field: value_wo}
azurerm_key_vault_key: {noun: key, stateful: true, change: secret-change}
azurerm_key_vault_managed_hardware_security_module: {noun: key, stateful: true, change: secret-change}
azurerm_key_vault_managed_hardware_security_module_key: {noun: key, stateful: true, change: secret-change}
azurerm_dedicated_hardware_security_module: {noun: key, stateful: true, change: secret-change}
azurerm_*_certificate: {noun: credential, change: secret-change}
azurerm_*_transparent_data_encryption: {noun: credential, change: secret-change}
azurerm_application_insights_api_key: {noun: credential, change: secret-change}
azurerm_automation_credential: {noun: credential, change: secret-change}
azurerm_container_registry_credential_set: {noun: credential, change: secret-change}
azurerm_container_registry_token_password: {noun: credential, change: secret-change}
azurerm_disk_encryption_set: {noun: credential, change: secret-change}
azurerm_key_vault_*: {noun: credential, change: secret-change}
azurerm_managed_disk_sas_token: {noun: credential, change: secret-change}
azurerm_ssh_public_key: {noun: credential, change: secret-change}
azurerm_storage_encryption_scope: {noun: credential, change: secret-change}

# Audit logs

azurerm_monitor_diagnostic_setting:
  noun: diagnostic setting
  removal: audit-removed
  target: [target_resource_id]
  parents: ["*"]
  checks:
    - {rule: audit-off, test: leaves, field: enabled_log.category, values: ["*Audit*", "*audit*", Administrative, Security], unless: {enabled_log.category_group: [audit, allLogs]}}
    - {rule: audit-off, test: leaves, field: enabled_log.category_group, values: [audit, allLogs]}
    - {rule: logging-weakened, test: shrinks, field: enabled_log.category}
    - {rule: logging-weakened, test: changes, field: log_analytics_workspace_id}
    - {rule: data-forwarded, test: changes, field: storage_account_id}
    - {rule: data-forwarded, test: changes, field: eventhub_authorization_rule_id}
    - {rule: data-forwarded, test: set, field: partner_solution_id}
azurerm_monitor_aad_diagnostic_setting:
  noun: diagnostic setting
  removal: audit-removed
  checks:
    - {rule: audit-off, test: shrinks, field: enabled_log.category}
azurerm_mssql_server_extended_auditing_policy:
  noun: auditing policy
  removal: audit-removed
  target: [server_id]
  parents: [azurerm_mssql_server]
  checks:
    - {rule: audit-off, test: is, field: enabled, values: [false]}
    - {rule: retention-shortened, test: lowered, field: retention_in_days, values: [0]}
azurerm_mssql_database_extended_auditing_policy: {like: azurerm_mssql_server_extended_auditing_policy, target: [database_id], parents: [azurerm_mssql_database]}
azurerm_*_auditing_policy: {noun: auditing policy, removal: audit-removed}
azurerm_network_watcher_flow_log:
  noun: flow log
  removal: audit-removed
  target: [target_resource_id]
  parents: ["*"]
  checks:
    - {rule: audit-off, test: is, field: enabled, values: [false]}
    - {rule: retention-shortened, test: lowered, field: retention_policy.days, values: [0]}
azurerm_log_analytics_workspace:
  noun: log workspace
  stateful: true
  checks:
    - {rule: retention-shortened, test: lowered, field: retention_in_days}

# Networks

azurerm_network_security_group:
  noun: security group
  change: network-change
  sets: [security_rule]
  checks:
    - rule: admin-port-open
      test: ingress
      field: security_rule
      computed: true
      ingress: {protocol: protocol, ports: [destination_port_range, destination_port_ranges], sources: [source_address_prefix, source_address_prefixes], named: true, unless: {access: Deny, direction: Outbound}}
azurerm_network_security_rule:
  noun: security group rule
  change: network-change
  target: [network_security_group_name]
  checks:
    - rule: admin-port-open
      test: ingress
      ingress: {protocol: protocol, ports: [destination_port_range, destination_port_ranges], sources: [source_address_prefix, source_address_prefixes], named: true, unless: {access: Deny, direction: Outbound}}
azurerm_dns_*: {noun: DNS setting, change: network-change}
azurerm_private_dns_*: {noun: DNS setting, change: network-change}
azurerm_*_custom_domain: {noun: DNS setting, change: network-change}
azurerm_*_custom_hostname_binding: {noun: DNS setting, change: network-change}
azurerm_traffic_manager_*: {noun: DNS setting, change: network-change}
azurerm_*_virtual_network_rule: {noun: network setting, change: network-change}
azurerm_*_private_endpoint: {noun: network setting, change: network-change}
azurerm_*_outbound_firewall_rule: {noun: network setting, change: network-change}
azurerm_api_management: {noun: network setting, change: network-change}
azurerm_api_management_*: {noun: network setting, change: network-change}
azurerm_app_service_virtual_network_swift_connection: {noun: network setting, change: network-change}
azurerm_application_gateway: {noun: network setting, change: network-change}
azurerm_application_load_balancer: {noun: network setting, change: network-change}
azurerm_application_load_balancer_*: {noun: network setting, change: network-change}
azurerm_application_security_group: {noun: network setting, change: network-change}
azurerm_bastion_host: {noun: network setting, change: network-change}
azurerm_cdn_*: {noun: network setting, change: network-change}
azurerm_express_route_*: {noun: network setting, change: network-change}
azurerm_firewall: {noun: network setting, change: network-change}
azurerm_firewall_*: {noun: network setting, change: network-change}
azurerm_frontdoor: {noun: network setting, change: network-change}
azurerm_frontdoor_*: {noun: network setting, change: network-change}
azurerm_ip_group: {noun: network setting, change: network-change}
azurerm_ip_group_cidr: {noun: network setting, change: network-change}
azurerm_lb: {noun: network setting, change: network-change}
azurerm_lb_*: {noun: network setting, change: network-change}
azurerm_local_network_gateway: {noun: network setting, change: network-change}
azurerm_nat_gateway: {noun: network setting, change: network-change}
azurerm_nat_gateway_*: {noun: network setting, change: network-change}
azurerm_network_*: {noun: network setting, change: network-change}
azurerm_nginx_*: {noun: network setting, change: network-change}
azurerm_palo_alto_*: {noun: network setting, change: network-change}
azurerm_point_to_site_vpn_gateway: {noun: network setting, change: network-change}
azurerm_private_*: {noun: network setting, change: network-change}
azurerm_public_ip: {noun: network setting, change: network-change}
azurerm_public_ip_prefix: {noun: network setting, change: network-change}
azurerm_route: {noun: network setting, change: network-change}
azurerm_route_*: {noun: network setting, change: network-change}
azurerm_storage_account_network_rules: {noun: network setting, change: network-change}
azurerm_storage_account_static_website: {noun: network setting, change: network-change}
azurerm_subnet: {noun: network setting, change: network-change}
azurerm_subnet_*: {noun: network setting, change: network-change}
azurerm_virtual_hub: {noun: network setting, change: network-change}
azurerm_virtual_hub_*: {noun: network setting, change: network-change}
azurerm_virtual_network: {noun: network setting, change: network-change}
azurerm_virtual_network_*: {noun: network setting, change: network-change}
azurerm_virtual_wan: {noun: network setting, change: network-change}
azurerm_vpn_*: {noun: network setting, change: network-change}
azurerm_web_application_firewall_policy: {noun: network setting, change: network-change}

# Compute

azurerm_kubernetes_cluster:
  noun: cluster
  stateful: true
  checks:
    - {rule: public-endpoint, test: is, field: private_cluster_enabled, values: [false], default: false, unless: {api_server_access_profile.authorized_ip_ranges: ["*"]}}
    - {rule: public-endpoint, test: world, field: api_server_access_profile.authorized_ip_ranges, unless: {private_cluster_enabled: [true]}}
    - {rule: network-change, test: set, field: api_server_access_profile}
    - {rule: wildcard-admin, test: is, field: role_based_access_control_enabled, values: [false]}
    - {rule: iam-change, test: changes, field: azure_active_directory_role_based_access_control}
    - {rule: iam-change, test: leaves, field: local_account_disabled, values: [true]}
    - {rule: logging-weakened, test: cleared, field: oms_agent}
    - {rule: key-protection-weakened, test: cleared, field: key_management_service}
    - {rule: login-change, test: changes, field: linux_profile.ssh_key}
    - {rule: secret-change, test: changes, field: windows_profile.admin_password}
azurerm_kubernetes_cluster_node_pool:
  noun: node pool
  checks:
    - {rule: network-change, test: set, field: node_public_ip_enabled, when: {node_public_ip_enabled: [true]}}
azurerm_linux_virtual_machine:
  noun: virtual machine
  checks:
    - {rule: iam-change, test: changes, field: identity}
    - {rule: encryption-turned-off, test: leaves, field: encryption_at_host_enabled, values: [true]}
    - {rule: secret-change, test: changes, field: admin_password}
    - {rule: login-change, test: changes, field: admin_ssh_key}
    - {rule: login-change, test: set, field: disable_password_authentication, when: {disable_password_authentication: [false]}}
azurerm_linux_virtual_machine_scale_set: {like: azurerm_linux_virtual_machine}
azurerm_windows_virtual_machine:
  like: azurerm_linux_virtual_machine
  checks:
    - {rule: iam-change, test: changes, field: identity}
    - {rule: encryption-turned-off, test: leaves, field: encryption_at_host_enabled, values: [true]}
    - {rule: secret-change, test: changes, field: admin_password}
azurerm_windows_virtual_machine_scale_set: {like: azurerm_windows_virtual_machine}
azurerm_orchestrated_virtual_machine_scale_set:
  like: azurerm_linux_virtual_machine
  checks:
    - {rule: iam-change, test: changes, field: identity}
    - {rule: encryption-turned-off, test: leaves, field: encryption_at_host_enabled, values: [true]}
    - {rule: secret-change, test: changes, field: os_profile.linux_configuration.admin_password}
    - {rule: secret-change, test: changes, field: os_profile.windows_configuration.admin_password}
    - {rule: login-change, test: changes, field: os_profile.linux_configuration.admin_ssh_key}
azurerm_linux_web_app:
  noun: app
  checks:
    - {rule: encryption-turned-off, test: leaves, field: https_only, values: [true]}
    - {rule: network-change, test: changes, field: public_network_access_enabled}
    - {rule: network-change, test: changes, field: site_config.ip_restriction}
    - {rule: network-change, test: changes, field: site_config.ip_restriction_default_action}
    - {rule: iam-change, test: changes, field: identity}
    - {rule: iam-change, test: changes, field: auth_settings_v2}
    - {rule: tls-weakened, test: tls-lowered, field: site_config.minimum_tls_version}
    - {rule: tls-weakened, test: tls-lowered, field: site_config.scm_minimum_tls_version}
azurerm_linux_function_app: {like: azurerm_linux_web_app}
azurerm_linux_function_app_slot: {like: azurerm_linux_web_app}
azurerm_linux_web_app_slot: {like: azurerm_linux_web_app}
azurerm_windows_function_app: {like: azurerm_linux_web_app}
azurerm_windows_function_app_slot: {like: azurerm_linux_web_app}
azurerm_windows_web_app: {like: azurerm_linux_web_app}
azurerm_windows_web_app_slot: {like: azurerm_linux_web_app}
azurerm_function_app_flex_consumption: {like: azurerm_linux_web_app}
azurerm_container_app:
  noun: app
  checks:
    - {rule: mutable-image, test: mutable-image, field: template.container.image}
    - {rule: network-change, test: set, field: ingress.external_enabled, when: {ingress.external_enabled: [true]}}
    - {rule: network-change, test: changes, field: ingress.ip_security_restriction}
    - {rule: iam-change, test: changes, field: identity}
    - {rule: secret-change, test: set, field: secret}
azurerm_servicebus_namespace:
  noun: namespace
  stateful: true
  checks:
    - {rule: network-change, test: changes, field: public_network_access_enabled}
    - {rule: tls-weakened, test: tls-lowered, field: minimum_tls_version}
azurerm_eventhub_namespace: {like: azurerm_servicebus_namespace}
azurerm_monitor_metric_alert:
  noun: alert
  checks:
    - {rule: logging-weakened, test: leaves, field: enabled, values: [true]}
azurerm_monitor_action_group: {like: azurerm_monitor_metric_alert}
azurerm_monitor_activity_log_alert: {like: azurerm_monitor_metric_alert}
azurerm_monitor_scheduled_query_rules_alert: {like: azurerm_monitor_metric_alert}
azurerm_monitor_scheduled_query_rules_alert_v2: {like: azurerm_monitor_metric_alert}
azurerm_monitor_smart_detector_alert_rule: {like: azurerm_monitor_metric_alert}
azurerm_container_registry_task_schedule_run_now: {noun: script, change: runs-code}
azurerm_kusto_script: {noun: script, change: runs-code}
azurerm_resource_deployment_script_*: {noun: script, change: runs-code}
azurerm_virtual_machine_extension: {noun: script, change: runs-code}
azurerm_virtual_machine_run_command: {noun: script, change: runs-code}
azurerm_virtual_machine_scale_set_extension: {noun: script, change: runs-code}
azurerm_*_template_deployment: {noun: deployment, change: runs-template}

# Types that are harmless until they are destroyed

azurerm_app_configuration_feature: {}
azurerm_app_configuration_key: {}
azurerm_application_insights:
  noun: telemetry store
  checks:
    - {rule: retention-shortened, test: lowered, field: retention_in_days}
azurerm_application_insights_analytics_item: {}
azurerm_application_insights_smart_detection_rule: {}
azurerm_application_insights_standard_web_test: {}
azurerm_application_insights_web_test: {}
azurerm_application_insights_workbook: {}
azurerm_application_insights_workbook_template: {}
azurerm_availability_set: {}
azurerm_consumption_budget_management_group: {}
azurerm_consumption_budget_resource_group: {}
azurerm_consumption_budget_subscription: {}
azurerm_container_app_environment: {}
azurerm_container_registry_cache_rule: {}
azurerm_container_registry_webhook: {}
azurerm_cost_anomaly_alert: {}
azurerm_cost_management_scheduled_action: {}
azurerm_dashboard_grafana: {}
azurerm_eventgrid_domain: {}
azurerm_eventgrid_domain_topic: {}
azurerm_eventgrid_event_subscription:
  noun: subscription
  checks:
    - {rule: data-forwarded, test: set, field: webhook_endpoint.url}
    - {rule: retention-shortened, test: lowered, field: retry_policy.event_time_to_live}
azurerm_eventgrid_system_topic: {}
azurerm_eventgrid_system_topic_event_subscription:
  noun: subscription
  checks:
    - {rule: data-forwarded, test: set, field: webhook_endpoint.url}
    - {rule: retention-shortened, test: lowered, field: retry_policy.event_time_to_live}
azurerm_eventgrid_topic: {}
azurerm_eventhub_consumer_group: {}
azurerm_image: {}
azurerm_log_analytics_query_pack: {}
azurerm_log_analytics_query_pack_query: {}
azurerm_log_analytics_saved_search: {}
azurerm_log_analytics_solution: {}
azurerm_maintenance_assignment_dedicated_host: {}
azurerm_maintenance_assignment_dynamic_scope: {}
azurerm_maintenance_assignment_virtual_machine: {}
azurerm_maintenance_assignment_virtual_machine_scale_set: {}
azurerm_maintenance_configuration: {}
azurerm_monitor_alert_processing_rule_action_group: {}
azurerm_monitor_alert_prometheus_rule_group: {}
azurerm_monitor_autoscale_setting: {}
azurerm_monitor_data_collection_endpoint: {}
azurerm_monitor_data_collection_rule: {}
azurerm_monitor_data_collection_rule_association: {}
azurerm_monitor_workspace: {}
azurerm_network_watcher: {}
azurerm_portal_dashboard: {}
azurerm_proximity_placement_group: {}
azurerm_resource_provider_registration: {}
azurerm_service_plan: {}
azurerm_servicebus_queue:
  noun: queue
  checks:
    - {rule: retention-shortened, test: shortened, field: auto_delete_on_idle}
    - {rule: retention-shortened, test: shortened, field: default_message_ttl}
    - {rule: data-forwarded, test: changes, field: forward_to}
    - {rule: data-forwarded, test: changes, field: forward_dead_lettered_messages_to}
azurerm_servicebus_subscription:
  noun: subscription
  checks:
    - {rule: retention-shortened, test: shortened, field: auto_delete_on_idle}
    - {rule: retention-shortened, test: shortened, field: default_message_ttl}
    - {rule: data-forwarded, test: changes, field: forward_to}
    - {rule: data-forwarded, test: changes, field: forward_dead_lettered_messages_to}
azurerm_servicebus_subscription_rule: {}
azurerm_servicebus_topic:
  noun: topic
  checks:
    - {rule: retention-shortened, test: shortened, field: auto_delete_on_idle}
    - {rule: retention-shortened, test: shortened, field: default_message_ttl}
azurerm_shared_image: {}
azurerm_shared_image_version: {}
azurerm_storage_blob: {}
azurerm_storage_queue: {}
azurerm_storage_share_directory: {}
azurerm_storage_share_file: {}
azurerm_virtual_machine_data_disk_attachment: {}
