# The AWS provider's types. Each entry is parsed by itself, so it starts in the
# first column and uses `like`, not anchors. docs/policy.md describes the keys.
# A key that ends in _* covers the types under it that have no entry.

# S3

aws_s3_bucket:
  noun: bucket
  stateful: true
  checks:
    - {rule: public-sharing, test: is, field: acl, values: [public-read, public-read-write, authenticated-read], computed: true}
    - {rule: public-sharing, test: is, field: grant.uri, values: ["*/global/AllUsers", "*/global/AuthenticatedUsers"], computed: true}
    - {rule: public-policy, test: public-policy, field: policy, computed: true}
    - {rule: iam-change, test: set, field: policy}
    - {rule: iam-change, test: set, field: grant}
    - {rule: encryption-turned-off, test: cleared, field: server_side_encryption_configuration}
    - {rule: versioning-off, test: leaves, field: versioning.enabled, values: [true]}
    - {rule: logging-weakened, test: cleared, field: logging}
    - {rule: deletion-protection-off, test: becomes, field: force_destroy, values: [true]}
    - {rule: retention-shortened, test: deletes-more, field: lifecycle_rule}
    - {rule: irreversible-lock, test: set, field: object_lock_configuration.rule.default_retention.mode, when: {object_lock_configuration.rule.default_retention.mode: [COMPLIANCE]}}
aws_s3_directory_bucket: {noun: bucket, stateful: true}
aws_s3_bucket_acl:
  noun: bucket
  target: [bucket]
  checks:
    - {rule: public-sharing, test: is, field: acl, values: [public-read, public-read-write, authenticated-read]}
    - {rule: public-sharing, test: is, field: access_control_policy.grant.grantee.uri, values: ["*/global/AllUsers", "*/global/AuthenticatedUsers"], computed: true}
    - {rule: iam-change, test: set, field: access_control_policy, unless: {acl: ["*"]}}
aws_s3_bucket_policy:
  noun: bucket
  change: iam-change
  target: [bucket]
  checks:
    - {rule: public-policy, test: public-policy, field: policy}
aws_s3_bucket_public_access_block:
  noun: public access block
  removal: public-access-block-removed
  target: [bucket]
  parents: [aws_s3_bucket]
  checks:
    - {rule: public-access-block-off, test: is, field: block_public_acls, values: [false], default: false}
    - {rule: public-access-block-off, test: is, field: block_public_policy, values: [false], default: false}
    - {rule: public-access-block-off, test: is, field: ignore_public_acls, values: [false], default: false}
    - {rule: public-access-block-off, test: is, field: restrict_public_buckets, values: [false], default: false}
aws_s3_account_public_access_block: {like: aws_s3_bucket_public_access_block, target: [account_id], parents: []}
aws_s3_bucket_server_side_encryption_configuration:
  noun: bucket's encryption setting
  removal: encryption-removed
  target: [bucket]
  parents: [aws_s3_bucket]
  checks:
    - {rule: encryption-turned-off, test: cleared, field: rule.apply_server_side_encryption_by_default.sse_algorithm}
    - {rule: key-protection-weakened, test: leaves, field: rule.apply_server_side_encryption_by_default.sse_algorithm, values: ["aws:kms*"]}
    - {rule: secret-change, test: changes, field: rule.apply_server_side_encryption_by_default.kms_master_key_id}
aws_s3_bucket_versioning:
  noun: bucket's versioning
  removal: safeguard-removed
  target: [bucket]
  parents: [aws_s3_bucket]
  checks:
    - {rule: versioning-off, test: is, field: versioning_configuration.status, values: [Suspended]}
    - {rule: versioning-off, test: leaves, field: versioning_configuration.status, values: [Enabled], unless: {versioning_configuration.status: [Suspended]}}
    - {rule: versioning-off, test: leaves, field: versioning_configuration.mfa_delete, values: [Enabled]}
aws_s3_bucket_logging: {noun: bucket's access logging, removal: safeguard-removed, target: [bucket], parents: [aws_s3_bucket]}
aws_s3_bucket_replication_configuration: {like: aws_s3_bucket_logging, noun: bucket's replication, change: iam-change}
aws_s3_bucket_object_lock_configuration:
  like: aws_s3_bucket_logging
  noun: bucket's object lock
  checks:
    - {rule: retention-shortened, test: lowered, field: rule.default_retention.days}
    - {rule: retention-shortened, test: lowered, field: rule.default_retention.years}
    - {rule: deletion-protection-off, test: leaves, field: rule.default_retention.mode, values: [COMPLIANCE]}
    - {rule: irreversible-lock, test: set, field: rule.default_retention.mode, when: {rule.default_retention.mode: [COMPLIANCE]}}
    - {rule: irreversible-lock, test: changes, field: rule.default_retention.days, when: {rule.default_retention.mode: [COMPLIANCE]}}
    - {rule: irreversible-lock, test: changes, field: rule.default_retention.years, when: {rule.default_retention.mode: [COMPLIANCE]}}
aws_s3_bucket_lifecycle_configuration:
  noun: bucket's lifecycle
  target: [bucket]
  parents: [aws_s3_bucket]
  attaches: true
  checks:
    - {rule: retention-shortened, test: deletes-more, field: rule}
aws_s3_bucket_ownership_controls:
  noun: bucket's ownership setting
  checks:
    - {rule: iam-change, test: leaves, field: rule.object_ownership, values: [BucketOwnerEnforced]}
aws_s3_bucket_cors_configuration: {noun: bucket's CORS setting, change: network-change}
aws_s3_bucket_website_configuration: {noun: bucket's website, change: network-change}
aws_s3_access_point:
  noun: access point
  change: iam-change
  checks:
    - {rule: public-policy, test: public-policy, field: policy, computed: true}
aws_s3_object:
  noun: object
  checks:
    - {rule: public-sharing, test: is, field: acl, values: [public-read, public-read-write, authenticated-read], computed: true}
    - {rule: irreversible-lock, test: set, field: object_lock_retain_until_date, when: {object_lock_mode: [COMPLIANCE]}}
aws_s3_bucket_object: {like: aws_s3_object}
aws_s3_bucket_accelerate_configuration: {}
aws_s3_bucket_intelligent_tiering_configuration: {}
aws_s3_bucket_metric: {}
aws_s3_bucket_notification: {}
aws_s3_bucket_analytics_configuration: {}
aws_s3_bucket_inventory: {}
aws_s3_object_copy: {like: aws_s3_object}
aws_s3control_access_point_policy: {like: aws_s3_bucket_policy, noun: access point, target: [access_point_arn]}
aws_s3control_bucket: {noun: bucket, stateful: true}
aws_s3control_bucket_policy: {like: aws_s3_bucket_policy}
aws_s3tables_table: {noun: table, stateful: true, change: database-change}
aws_s3tables_table_bucket: {noun: bucket, stateful: true}
aws_glacier_vault:
  noun: vault
  stateful: true
  checks:
    - {rule: public-policy, test: public-policy, field: access_policy}
    - {rule: iam-change, test: set, field: access_policy}

# RDS and other databases

aws_db_instance:
  noun: database
  stateful: true
  change: database-change
  checks:
    # A replica or a restored copy is encrypted if its source is, and Aurora if its cluster is.
    - rule: encryption-off
      test: is
      field: storage_encrypted
      values: [false]
      default: false
      unless: {replicate_source_db: ["*"], snapshot_identifier: ["*"], restore_to_point_in_time: ["*"], engine: ["aurora*"]}
    - {rule: encryption-turned-off, test: leaves, field: storage_encrypted, values: [true], when: {snapshot_identifier: ["*"], storage_encrypted: [false]}}
    - {rule: public-endpoint, test: is, field: publicly_accessible, values: [true], computed: true}
    - {rule: backups-weakened, test: lowered, field: backup_retention_period}
    - {rule: backups-weakened, test: leaves, field: multi_az, values: [true]}
    - {rule: backups-weakened, test: becomes, field: skip_final_snapshot, values: [true]}
    - {rule: backups-weakened, test: becomes, field: delete_automated_backups, values: [true]}
    - {rule: deletion-protection-off, test: leaves, field: deletion_protection, values: [true]}
    - {rule: audit-off, test: leaves, field: enabled_cloudwatch_logs_exports, values: [audit]}
    - {rule: logging-weakened, test: shrinks, field: enabled_cloudwatch_logs_exports}
    - {rule: network-change, test: changes, field: vpc_security_group_ids}
    - {rule: secret-change, test: changes, field: password}
    - {rule: secret-change, test: changes, field: password_wo_version}
aws_rds_cluster:
  noun: database cluster
  stateful: true
  change: database-change
  checks:
    - rule: encryption-off
      test: is
      field: storage_encrypted
      values: [false]
      unless: {replication_source_identifier: ["*"], snapshot_identifier: ["*"], restore_to_point_in_time: ["*"]}
    - {rule: backups-weakened, test: lowered, field: backup_retention_period}
    - {rule: backups-weakened, test: lowered, field: backtrack_window}
    - {rule: backups-weakened, test: becomes, field: skip_final_snapshot, values: [true]}
    - {rule: deletion-protection-off, test: leaves, field: deletion_protection, values: [true]}
    - {rule: audit-off, test: leaves, field: enabled_cloudwatch_logs_exports, values: [audit]}
    - {rule: logging-weakened, test: shrinks, field: enabled_cloudwatch_logs_exports}
    - {rule: network-change, test: changes, field: vpc_security_group_ids}
    - {rule: secret-change, test: changes, field: master_password}
    - {rule: secret-change, test: changes, field: master_password_wo_version}
aws_rds_cluster_instance:
  noun: database instance
  change: database-change
  checks:
    - {rule: public-endpoint, test: is, field: publicly_accessible, values: [true], computed: true}
aws_docdb_cluster:
  noun: database cluster
  stateful: true
  change: database-change
  checks:
    - {rule: encryption-off, test: is, field: storage_encrypted, values: [false], default: false, unless: {snapshot_identifier: ["*"]}}
    - {rule: backups-weakened, test: becomes, field: skip_final_snapshot, values: [true]}
    - {rule: backups-weakened, test: lowered, field: backup_retention_period}
    - {rule: deletion-protection-off, test: leaves, field: deletion_protection, values: [true]}
aws_neptune_cluster: {like: aws_docdb_cluster}
aws_docdb_cluster_instance: {noun: database instance, change: database-change}
aws_neptune_cluster_instance: {like: aws_rds_cluster_instance}
aws_rds_global_cluster: {noun: global database, stateful: true, change: database-change}
aws_db_snapshot:
  noun: snapshot
  stateful: true
  checks:
    - {rule: public-sharing, test: is, field: shared_accounts, values: [all]}
    - {rule: iam-change, test: set, field: shared_accounts}
aws_db_cluster_snapshot: {like: aws_db_snapshot}
aws_db_snapshot_copy: {like: aws_db_snapshot}
aws_rds_cluster_snapshot_copy: {like: aws_db_snapshot}
aws_db_instance_automated_backups_replication:
  noun: database's backup copy
  removal: safeguard-removed
  target: [source_db_instance_arn]
  parents: [aws_db_instance]
  checks:
    - {rule: backups-weakened, test: lowered, field: retention_period}
aws_db_instance_role_association: {noun: database role, change: iam-change}
aws_rds_cluster_role_association: {like: aws_db_instance_role_association}
aws_rds_cluster_activity_stream: {noun: activity stream, removal: audit-removed, target: [resource_arn], parents: [aws_rds_cluster]}
aws_db_*: {noun: database setting, change: database-change}
aws_rds_*: {noun: database setting, change: database-change}
aws_memorydb_cluster: {like: aws_elasticache_cluster, noun: database cluster}
aws_msk_cluster:
  noun: Kafka cluster
  stateful: true
  change: database-change
  checks:
    - {rule: public-endpoint, test: is, field: broker_node_group_info.connectivity_info.public_access.type, values: [SERVICE_PROVIDED_EIPS], computed: true}
    - {rule: encryption-off, test: is, field: encryption_info.encryption_in_transit.client_broker, values: [PLAINTEXT], computed: true}
aws_redshiftserverless_namespace: {noun: data warehouse, stateful: true, change: database-change}
aws_timestreamwrite_table:
  noun: table
  stateful: true
  change: database-change
  checks:
    - {rule: retention-shortened, test: lowered, field: retention_properties.magnetic_store_retention_period_in_days}
aws_db_parameter_group: {noun: database setting, change: database-change}
aws_db_option_group: {like: aws_db_parameter_group}
aws_rds_cluster_parameter_group: {like: aws_db_parameter_group}
aws_elasticache_parameter_group: {like: aws_db_parameter_group}
aws_db_proxy: {noun: database proxy, change: database-change}
aws_db_subnet_group: {noun: subnet group, change: network-change}
aws_elasticache_subnet_group: {like: aws_db_subnet_group}
aws_db_event_subscription: {}
aws_redshift_cluster:
  noun: data warehouse
  stateful: true
  change: database-change
  checks:
    - {rule: encryption-off, test: is, field: encrypted, values: [false]}
    - {rule: public-endpoint, test: is, field: publicly_accessible, values: [true]}
    - {rule: backups-weakened, test: lowered, field: automated_snapshot_retention_period}
aws_elasticache_cluster:
  noun: cache
  stateful: true
  change: database-change
  checks:
    - {rule: backups-weakened, test: lowered, field: snapshot_retention_limit}
aws_elasticache_replication_group:
  like: aws_elasticache_cluster
  checks:
    - {rule: encryption-off, test: is, field: at_rest_encryption_enabled, values: [false]}
    - {rule: encryption-turned-off, test: leaves, field: transit_encryption_enabled, values: [true]}
    - {rule: backups-weakened, test: lowered, field: snapshot_retention_limit}
aws_opensearch_domain:
  noun: search domain
  stateful: true
  change: database-change
  checks:
    - {rule: encryption-off, test: is, field: encrypt_at_rest.enabled, values: [false]}
    - {rule: public-policy, test: public-policy, field: access_policies, computed: true, unless: {vpc_options: ["*"]}}
    - {rule: iam-change, test: changes, field: access_policies}
    - {rule: tls-weakened, test: tls-lowered, field: domain_endpoint_options.tls_security_policy}
    - {rule: encryption-turned-off, test: leaves, field: domain_endpoint_options.enforce_https, values: [true]}
aws_elasticsearch_domain: {like: aws_opensearch_domain}

# DynamoDB. A table is always encrypted: the setting only chooses the key.

aws_dynamodb_table:
  noun: table
  stateful: true
  change: database-change
  checks:
    - {rule: backups-weakened, test: leaves, field: point_in_time_recovery.enabled, values: [true]}
    - {rule: backups-weakened, test: shrinks, field: replica.region_name}
    - {rule: deletion-protection-off, test: leaves, field: deletion_protection_enabled, values: [true]}
    - {rule: key-protection-weakened, test: leaves, field: server_side_encryption.enabled, values: [true]}
    - {rule: retention-shortened, test: becomes, field: ttl.enabled, values: [true]}
aws_dynamodb_table_replica: {noun: table replica, stateful: true, change: database-change}
aws_dynamodb_table_item: {noun: table item, change: database-change}
aws_dynamodb_global_table: {noun: table, stateful: true, change: database-change}
aws_dynamodb_tag: {}
aws_dynamodb_*: {noun: table setting, change: database-change}
aws_dynamodb_resource_policy: {like: aws_s3_bucket_policy, noun: table, target: [resource_arn]}

# EC2, and storage for it

aws_instance:
  noun: instance
  checks:
    - {rule: encryption-off, test: is, field: root_block_device.encrypted, values: [false], computed: true}
    - {rule: encryption-off, test: is, field: ebs_block_device.encrypted, values: [false], computed: true}
    - {rule: network-change, test: set, field: associate_public_ip_address, when: {associate_public_ip_address: [true]}}
    - {rule: network-change, test: changes, field: vpc_security_group_ids}
    - {rule: network-change, test: becomes, field: source_dest_check, values: [false]}
    - {rule: iam-change, test: changes, field: iam_instance_profile}
    - {rule: iam-change, test: leaves, field: metadata_options.http_tokens, values: [required]}
    - {rule: deletion-protection-off, test: leaves, field: disable_api_termination, values: [true]}
    - {rule: login-change, test: changes, field: key_name}
aws_spot_instance_request: {like: aws_instance}
aws_launch_configuration:
  noun: launch configuration
  checks:
    - {rule: encryption-off, test: is, field: root_block_device.encrypted, values: [false], computed: true}
    - {rule: encryption-off, test: is, field: ebs_block_device.encrypted, values: [false], computed: true}
    - {rule: network-change, test: set, field: associate_public_ip_address, when: {associate_public_ip_address: [true]}}
    - {rule: network-change, test: changes, field: security_groups}
    - {rule: iam-change, test: changes, field: iam_instance_profile}
    - {rule: login-change, test: changes, field: key_name}
aws_launch_template:
  noun: launch template
  checks:
    - {rule: encryption-off, test: is, field: block_device_mappings.ebs.encrypted, values: [false]}
    - {rule: network-change, test: set, field: network_interfaces.associate_public_ip_address, when: {network_interfaces.associate_public_ip_address: [true]}}
    - {rule: network-change, test: changes, field: vpc_security_group_ids}
    - {rule: network-change, test: changes, field: network_interfaces.security_groups}
    - {rule: iam-change, test: changes, field: iam_instance_profile}
    - {rule: iam-change, test: leaves, field: metadata_options.http_tokens, values: [required]}
    - {rule: login-change, test: changes, field: key_name}
aws_ebs_volume:
  noun: volume
  stateful: true
  checks:
    - {rule: encryption-off, test: is, field: encrypted, values: [false]}
    - {rule: backups-weakened, test: leaves, field: final_snapshot, values: [true]}
aws_ebs_snapshot: {noun: snapshot, stateful: true}
aws_ebs_snapshot_copy: {like: aws_ebs_snapshot}
aws_ebs_default_kms_key: {noun: default for new volumes, change: secret-change}
aws_ec2_image_block_public_access: {like: aws_ebs_snapshot_block_public_access}
aws_fsx_lustre_file_system:
  noun: file system
  stateful: true
  checks:
    - {rule: backups-weakened, test: lowered, field: automatic_backup_retention_days}
    - {rule: network-change, test: changes, field: security_group_ids}
aws_fsx_ontap_file_system: {like: aws_fsx_lustre_file_system}
aws_fsx_openzfs_file_system: {like: aws_fsx_lustre_file_system}
aws_fsx_windows_file_system: {like: aws_fsx_lustre_file_system}
aws_ebs_encryption_by_default:
  noun: default for new volumes
  removal: encryption-removed
  checks:
    - {rule: encryption-turned-off, test: is, field: enabled, values: [false]}
aws_ebs_snapshot_block_public_access:
  noun: public access block
  removal: public-access-block-removed
  checks:
    - {rule: public-sharing, test: is, field: state, values: [unblocked]}
aws_snapshot_create_volume_permission:
  noun: snapshot
  change: iam-change
  target: [snapshot_id]
  checks:
    - {rule: public-sharing, test: is, field: account_id, values: [all]}
aws_ami_launch_permission:
  noun: image
  change: iam-change
  target: [image_id]
  checks:
    - {rule: public-sharing, test: is, field: group, values: [all]}
aws_efs_file_system:
  noun: file system
  stateful: true
  checks:
    - {rule: encryption-off, test: is, field: encrypted, values: [false], default: false}
aws_efs_backup_policy:
  noun: file system's backup
  removal: safeguard-removed
  target: [file_system_id]
  parents: [aws_efs_file_system]
  checks:
    - {rule: backups-weakened, test: leaves, field: backup_policy.status, values: [ENABLED]}
aws_efs_file_system_policy: {noun: file system, change: iam-change}
aws_efs_mount_target: {noun: mount target, change: network-change}
aws_backup_vault: {noun: backup vault, stateful: true}
aws_backup_plan:
  noun: backup plan
  removal: safeguard-removed
  checks:
    - {rule: backups-weakened, test: shrinks, field: rule.rule_name}
    - {rule: retention-shortened, test: lowered, field: rule.lifecycle.delete_after, values: [0, -1]}
    - {rule: retention-shortened, test: lowered, field: rule.copy_action.lifecycle.delete_after, values: [0]}
aws_backup_selection: {noun: backup selection, removal: safeguard-removed}
aws_key_pair: {noun: SSH key pair, change: secret-change}
aws_volume_attachment: {noun: volume attachment}
aws_autoscaling_group: {noun: Auto Scaling group}
aws_autoscaling_attachment: {}
aws_autoscaling_lifecycle_hook: {}
aws_autoscaling_group_tag: {}
aws_autoscaling_notification: {}
aws_autoscaling_policy: {}
aws_autoscaling_schedule: {}
aws_appautoscaling_policy: {}
aws_appautoscaling_target: {}
aws_ec2_tag: {}
aws_placement_group: {}

# VPC and security groups

aws_security_group:
  noun: security group
  change: network-change
  quiet: [revoke_rules_on_delete]
  sets: [ingress, egress]
  checks:
    - rule: admin-port-open
      test: ingress
      field: ingress
      computed: true
      ingress: {protocol: protocol, from: from_port, to: to_port, sources: [cidr_blocks, ipv6_cidr_blocks]}
aws_default_security_group: {like: aws_security_group}
aws_security_group_rule:
  noun: security group rule
  change: network-change
  target: [security_group_id]
  checks:
    - rule: admin-port-open
      test: ingress
      when: {type: [ingress]}
      ingress: {protocol: protocol, from: from_port, to: to_port, sources: [cidr_blocks, ipv6_cidr_blocks]}
aws_vpc_security_group_ingress_rule:
  like: aws_security_group_rule
  checks:
    - rule: admin-port-open
      test: ingress
      ingress: {protocol: ip_protocol, from: from_port, to: to_port, sources: [cidr_ipv4, cidr_ipv6]}
aws_vpc_security_group_egress_rule: {noun: security group rule, change: network-change}
aws_flow_log:
  noun: flow log
  removal: audit-removed
  target: [vpc_id, subnet_id, eni_id, transit_gateway_id]
  parents: [aws_vpc, aws_subnet, aws_network_interface, aws_ec2_transit_gateway]
  checks:
    - {rule: logging-weakened, test: leaves, field: traffic_type, values: [ALL]}
aws_vpc: {noun: VPC, change: network-change}
aws_default_vpc: {like: aws_vpc}
aws_subnet: {noun: subnet, change: network-change}
aws_route: {noun: route, change: network-change}
aws_route_table: {noun: route table, change: network-change, sets: [route]}
aws_default_route_table: {like: aws_route_table}
aws_route_table_association: {noun: route table association, change: network-change}
aws_main_route_table_association: {like: aws_route_table_association}
aws_network_acl: {noun: network ACL, change: network-change, sets: [ingress, egress]}
aws_default_network_acl: {like: aws_network_acl}
aws_network_acl_association: {noun: network ACL association, change: network-change}
aws_network_acl_rule: {noun: network ACL rule, change: network-change}
aws_network_interface: {noun: network interface, change: network-change}
aws_network_interface_sg_attachment: {noun: security group attachment, change: network-change}
aws_internet_gateway: {noun: gateway, change: network-change}
aws_internet_gateway_attachment: {like: aws_internet_gateway}
aws_egress_only_internet_gateway: {like: aws_internet_gateway}
aws_nat_gateway: {like: aws_internet_gateway}
aws_vpn_gateway: {like: aws_internet_gateway}
aws_customer_gateway: {like: aws_internet_gateway}
aws_ec2_transit_gateway: {like: aws_internet_gateway}
aws_ec2_transit_gateway_route: {like: aws_route}
aws_ec2_transit_gateway_route_table: {noun: route table, change: network-change}
aws_ec2_transit_gateway_vpc_attachment: {noun: gateway attachment, change: network-change}
aws_ec2_managed_prefix_list: {noun: prefix list, change: network-change, sets: [entry]}
aws_ec2_managed_prefix_list_entry: {noun: prefix list entry, change: network-change}
aws_eip: {noun: public address, change: network-change}
aws_eip_association: {like: aws_eip}
aws_vpc_dhcp_options: {noun: DHCP setting, change: network-change}
aws_vpc_dhcp_options_association: {like: aws_vpc_dhcp_options}
aws_vpc_endpoint: {noun: VPC endpoint, change: network-change}
aws_vpc_endpoint_service: {like: aws_vpc_endpoint}
aws_vpc_ipv4_cidr_block_association: {noun: address range, change: network-change}
aws_vpc_peering_connection: {noun: peering connection, change: network-change}
aws_vpc_peering_connection_accepter: {like: aws_vpc_peering_connection}
aws_vpn_connection: {noun: VPN connection, change: network-change}
aws_default_subnet: {like: aws_subnet}
aws_vpc_endpoint_policy: {noun: VPC endpoint, change: iam-change}
aws_ec2_client_vpn_*: {noun: VPN setting, change: network-change}
aws_ec2_traffic_mirror_*: {noun: traffic mirror, change: network-change}
aws_ec2_transit_gateway_*: {noun: gateway setting, change: network-change}
aws_network_interface_*: {noun: network interface, change: network-change}
aws_networkfirewall_*: {noun: firewall setting, change: network-change}
aws_vpc_*: {noun: VPC setting, change: network-change}
aws_vpn_*: {noun: VPN setting, change: network-change}

# IAM

aws_iam_policy:
  noun: policy
  change: iam-change
  checks:
    - {rule: wildcard-admin, test: admin-policy, field: policy}
aws_iam_role_policy: {like: aws_iam_policy, target: [role]}
aws_iam_user_policy: {like: aws_iam_policy, target: [user]}
aws_iam_group_policy: {like: aws_iam_policy, target: [group]}
aws_iam_role:
  noun: role
  change: iam-change
  checks:
    - {rule: public-trust, test: public-policy, field: assume_role_policy}
    - {rule: public-federation, test: open-federation, field: assume_role_policy}
    - {rule: trust-any-subject, test: any-subject, field: assume_role_policy}
    - {rule: wildcard-admin, test: admin-policy, field: inline_policy.policy, computed: true}
    - {rule: admin-policy-attached, test: is, field: managed_policy_arns, values: ["arn:*:iam::aws:policy/AdministratorAccess"], computed: true}
aws_iam_role_policy_attachment:
  noun: policy attachment
  change: iam-change
  target: [role]
  checks:
    - {rule: admin-policy-attached, test: is, field: policy_arn, values: ["arn:*:iam::aws:policy/AdministratorAccess"]}
aws_iam_user_policy_attachment: {like: aws_iam_role_policy_attachment, target: [user]}
aws_iam_group_policy_attachment: {like: aws_iam_role_policy_attachment, target: [group]}
aws_iam_policy_attachment: {like: aws_iam_role_policy_attachment, target: [roles, users, groups]}
aws_iam_role_policy_attachments_exclusive:
  noun: set of policies
  change: iam-change
  target: [role_name]
  checks:
    - {rule: admin-policy-attached, test: is, field: policy_arns, values: ["arn:*:iam::aws:policy/AdministratorAccess"]}
aws_iam_user_policy_attachments_exclusive: {like: aws_iam_role_policy_attachments_exclusive, target: [user_name]}
aws_iam_group_policy_attachments_exclusive: {like: aws_iam_role_policy_attachments_exclusive, target: [group_name]}
aws_ssoadmin_managed_policy_attachment:
  noun: policy attachment
  change: iam-change
  target: [permission_set_arn]
  checks:
    - {rule: admin-policy-attached, test: is, field: managed_policy_arn, values: ["arn:*:iam::aws:policy/AdministratorAccess"]}
aws_ssoadmin_permission_set_inline_policy:
  noun: policy
  change: iam-change
  target: [permission_set_arn]
  checks:
    - {rule: wildcard-admin, test: admin-policy, field: inline_policy}
aws_ssoadmin_permission_set: {noun: permission set, change: iam-change}
aws_ssoadmin_account_assignment: {noun: assignment, change: iam-change}
aws_organizations_policy:
  noun: organisation policy
  change: iam-change
  checks:
    # It only limits what others grant, so allowing everything is no fault.
    - {rule: deny-weakened, test: denies-less, field: content}
aws_organizations_policy_attachment: {noun: policy attachment, change: iam-change}
aws_iam_user: {noun: user, change: iam-change}
aws_iam_group: {noun: group, change: iam-change}
aws_iam_group_membership: {noun: membership, change: iam-change}
aws_iam_user_group_membership: {like: aws_iam_group_membership}
aws_iam_instance_profile: {noun: instance profile, change: iam-change}
aws_iam_service_linked_role: {noun: role, change: iam-change}
aws_iam_openid_connect_provider: {noun: identity provider, change: iam-change}
aws_iam_saml_provider: {like: aws_iam_openid_connect_provider}
aws_iam_account_password_policy: {noun: password policy, change: iam-change}
aws_iam_access_key: {noun: access key, change: iam-change}
aws_iam_user_login_profile: {noun: console login, change: iam-change}
aws_iam_user_ssh_key: {noun: SSH key, change: iam-change}
aws_iam_server_certificate: {noun: certificate, change: secret-change}
aws_iam_*: {noun: IAM setting, change: iam-change}
aws_identitystore_*: {noun: identity, change: iam-change}
aws_ssoadmin_*: {noun: sign-on setting, change: iam-change}
aws_cognito_user_pool: {noun: user pool, stateful: true, change: iam-change}

# KMS, Secrets Manager and parameters

aws_kms_key:
  noun: key
  stateful: true
  change: secret-change
  checks:
    - {rule: public-policy, test: public-policy, field: policy, computed: true}
    - {rule: iam-change, test: changes, field: policy}
    - {rule: key-protection-weakened, test: leaves, field: enable_key_rotation, values: [true]}
    - {rule: deletion-protection-off, test: lowered, field: deletion_window_in_days, values: [30]}
aws_kms_external_key: {noun: key, stateful: true, change: secret-change}
aws_kms_replica_key: {like: aws_kms_external_key}
aws_kms_replica_external_key: {like: aws_kms_external_key}
aws_kms_*: {noun: key setting, change: secret-change}
aws_kms_key_policy: {like: aws_s3_bucket_policy, noun: key, target: [key_id]}
aws_kms_alias: {noun: key alias, change: secret-change}
aws_kms_grant: {noun: grant, change: iam-change}
aws_secretsmanager_secret:
  noun: secret
  stateful: true
  change: secret-change
  checks:
    - {rule: public-policy, test: public-policy, field: policy, computed: true}
    - {rule: deletion-protection-off, test: lowered, field: recovery_window_in_days}
aws_secretsmanager_secret_policy: {like: aws_s3_bucket_policy, noun: secret, target: [secret_arn]}
aws_secretsmanager_secret_rotation: {noun: secret's rotation, change: secret-change}
aws_secretsmanager_secret_version:
  noun: secret version
  change: secret-change
  checks:
    - {rule: secret-in-source, test: literal, field: secret_binary}
aws_ssm_parameter:
  noun: parameter
  checks:
    - {rule: encryption-turned-off, test: leaves, field: type, values: [SecureString]}
    - {rule: secret-in-source, test: literal, field: value, when: {type: [SecureString]}}
    - {rule: secret-in-source, test: literal, field: value_wo, when: {type: [SecureString]}}
    - {rule: secret-change, test: set, field: value, when: {type: [SecureString]}}
    - {rule: secret-change, test: set, field: value_wo_version, when: {type: [SecureString]}}
    - {rule: secret-change, test: set, field: value, when: {name: ["*password", "*Password", "*PASSWORD", "*secret", "*Secret", "*SECRET", "*token", "*Token", "*TOKEN"]}, unless: {type: [SecureString]}}
    - {rule: secret-change, test: set, field: insecure_value, when: {name: ["*password", "*Password", "*PASSWORD", "*secret", "*Secret", "*SECRET", "*token", "*Token", "*TOKEN"]}, unless: {type: [SecureString]}}
aws_acm_certificate: {noun: certificate, change: secret-change}
aws_acm_certificate_validation: {}

# CloudTrail and other audit records

aws_cloudtrail:
  noun: audit trail
  removal: audit-removed
  checks:
    - {rule: audit-off, test: is, field: enable_logging, values: [false]}
    - {rule: audit-off, test: leaves, field: is_multi_region_trail, values: [true]}
    - {rule: audit-off, test: leaves, field: is_organization_trail, values: [true]}
    - {rule: audit-off, test: leaves, field: include_global_service_events, values: [true]}
    - {rule: audit-off, test: becomes, field: event_selector.include_management_events, values: [false], unless: {event_selector.include_management_events: [true]}}
    - {rule: encryption-turned-off, test: cleared, field: kms_key_id}
    - {rule: logging-weakened, test: leaves, field: enable_log_file_validation, values: [true]}
    - {rule: logging-weakened, test: cleared, field: cloud_watch_logs_group_arn}
    - {rule: logging-weakened, test: changes, field: s3_bucket_name}
    - {rule: logging-weakened, test: changes, field: event_selector}
    - {rule: logging-weakened, test: changes, field: advanced_event_selector}
aws_cloudtrail_event_data_store:
  noun: audit store
  stateful: true
  removal: audit-removed
  checks:
    - {rule: retention-shortened, test: lowered, field: retention_period}
    - {rule: deletion-protection-off, test: leaves, field: termination_protection_enabled, values: [true]}
aws_config_configuration_recorder: {noun: configuration recorder, removal: audit-removed}
aws_config_delivery_channel: {noun: delivery channel, removal: audit-removed}
aws_config_configuration_recorder_status:
  noun: configuration recording
  removal: audit-removed
  checks:
    - {rule: audit-off, test: is, field: is_enabled, values: [false]}
aws_guardduty_detector:
  noun: threat detector
  removal: audit-removed
  checks:
    - {rule: audit-off, test: is, field: enable, values: [false]}

# CloudWatch and EventBridge

aws_cloudwatch_log_group:
  noun: log group
  checks:
    - {rule: retention-shortened, test: lowered, field: retention_in_days, values: [0]}
    - {rule: encryption-turned-off, test: cleared, field: kms_key_id}
    - {rule: deletion-protection-off, test: leaves, field: deletion_protection_enabled, values: [true]}
aws_cloudwatch_metric_alarm:
  noun: alarm
  checks:
    - {rule: logging-weakened, test: leaves, field: actions_enabled, values: [true]}
    - {rule: logging-weakened, test: cleared, field: alarm_actions}
aws_cloudwatch_composite_alarm: {like: aws_cloudwatch_metric_alarm}
aws_cloudwatch_log_resource_policy: {noun: log policy, change: iam-change}
aws_cloudwatch_log_destination_policy: {like: aws_cloudwatch_log_resource_policy}
aws_cloudwatch_log_delivery_destination_policy: {like: aws_cloudwatch_log_resource_policy}
aws_cloudwatch_log_data_protection_policy: {noun: log masking, removal: safeguard-removed, target: [log_group_name], parents: [aws_cloudwatch_log_group]}
aws_cloudwatch_event_bus_policy: {like: aws_s3_bucket_policy, noun: event bus, target: [event_bus_name]}
aws_cloudwatch_event_permission: {noun: permission, change: iam-change}
aws_cloudwatch_dashboard: {noun: dashboard}
aws_cloudwatch_event_bus: {}
aws_cloudwatch_event_rule: {}
aws_cloudwatch_event_target:
  noun: event target
  checks:
    - {rule: login-change, test: set, field: ecs_target.enable_execute_command, when: {ecs_target.enable_execute_command: [true]}}
aws_cloudwatch_log_metric_filter: {}
aws_cloudwatch_log_stream: {}
aws_cloudwatch_log_subscription_filter:
  noun: log subscription
  checks:
    - {rule: data-forwarded, test: set, field: destination_arn}
aws_cloudwatch_query_definition: {}

# EKS, ECS and ECR

aws_eks_cluster:
  noun: cluster
  stateful: true
  checks:
    - {rule: public-endpoint, test: world, field: vpc_config.public_access_cidrs, default: 0.0.0.0/0, when: {vpc_config.endpoint_public_access: [true]}}
    - {rule: audit-off, test: leaves, field: enabled_cluster_log_types, values: [audit]}
    - {rule: logging-weakened, test: shrinks, field: enabled_cluster_log_types}
    - {rule: encryption-turned-off, test: cleared, field: encryption_config}
    - {rule: network-change, test: set, field: vpc_config}
    - {rule: iam-change, test: changes, field: access_config}
    - {rule: deletion-protection-off, test: leaves, field: deletion_protection, values: [true]}
aws_eks_node_group:
  noun: node group
  checks:
    # With a key and no source groups, EKS opens SSH on the nodes to everyone.
    - {rule: admin-port-open, test: is, field: remote_access.ec2_ssh_key, values: ["*"], unless: {remote_access.source_security_group_ids: ["*"]}}
    - {rule: iam-change, test: changes, field: node_role_arn}
aws_eks_addon:
  noun: add-on
  checks:
    - {rule: iam-change, test: changes, field: service_account_role_arn}
aws_eks_fargate_profile: {}
aws_eks_access_entry: {noun: access entry, change: iam-change}
aws_eks_access_policy_association: {noun: access policy, change: iam-change}
aws_eks_identity_provider_config: {noun: identity provider, change: iam-change}
aws_eks_pod_identity_association: {noun: pod identity, change: iam-change}
aws_ecs_cluster: {noun: cluster}
aws_ecs_service:
  noun: service
  checks:
    - {rule: network-change, test: set, field: network_configuration.assign_public_ip, when: {network_configuration.assign_public_ip: [true]}}
    - {rule: network-change, test: changes, field: network_configuration}
    - {rule: login-change, test: set, field: enable_execute_command, when: {enable_execute_command: [true]}}
aws_ecr_repository: {noun: image repository, stateful: true}
aws_ecr_repository_policy: {like: aws_s3_bucket_policy, noun: image repository, target: [repository]}

# Load balancers

aws_lb:
  noun: load balancer
  change: network-change
  quiet: [idle_timeout, client_keep_alive, enable_deletion_protection, access_logs, connection_logs]
  checks:
    - {rule: deletion-protection-off, test: leaves, field: enable_deletion_protection, values: [true]}
    - {rule: logging-weakened, test: leaves, field: access_logs.enabled, values: [true]}
    - {rule: logging-weakened, test: leaves, field: connection_logs.enabled, values: [true]}
aws_alb: {like: aws_lb}
aws_elb:
  noun: load balancer
  change: network-change
  quiet: [idle_timeout, health_check, instances, access_logs]
  checks:
    - {rule: logging-weakened, test: leaves, field: access_logs.enabled, values: [true]}
aws_lb_listener:
  noun: listener
  change: network-change
  checks:
    - {rule: encryption-turned-off, test: leaves, field: protocol, values: [HTTPS, TLS], unless: {default_action.type: [redirect]}}
aws_alb_listener: {like: aws_lb_listener}
aws_lb_listener_rule: {noun: listener rule, change: network-change}
aws_alb_listener_rule: {like: aws_lb_listener_rule}
aws_lb_listener_certificate: {noun: listener certificate, change: secret-change}
aws_alb_listener_certificate: {like: aws_lb_listener_certificate}
aws_elb_attachment: {like: aws_lb_target_group_attachment}
aws_lb_*: {noun: load balancer setting, change: network-change}
aws_load_balancer_*: {noun: load balancer setting, change: network-change}
aws_lb_target_group: {noun: target group}
aws_alb_target_group: {like: aws_lb_target_group}
aws_lb_target_group_attachment: {noun: target, change: network-change}
aws_alb_target_group_attachment: {like: aws_lb_target_group_attachment}
aws_cloudfront_distribution: {noun: distribution, change: network-change, quiet: [comment]}
aws_wafv2_web_acl: {noun: web firewall, change: network-change}
aws_wafv2_web_acl_association: {like: aws_wafv2_web_acl}

# Route 53

aws_route53_zone: {noun: DNS zone, change: network-change, quiet: [comment]}
aws_route53_zone_association: {noun: DNS zone association, change: network-change}
aws_route53_record: {noun: DNS record, change: network-change, quiet: [allow_overwrite]}
aws_route53_hosted_zone_dnssec: {noun: DNSSEC setting, change: network-change}
aws_route53_resolver_endpoint: {noun: resolver, change: network-change}
aws_route53_resolver_rule: {noun: resolver rule, change: network-change}
aws_route53_resolver_rule_association: {like: aws_route53_resolver_rule}
aws_route53_query_log: {noun: DNS query log, removal: safeguard-removed, target: [zone_id], parents: [aws_route53_zone]}
aws_route53_health_check: {noun: health check}
aws_route53_*: {noun: DNS setting, change: network-change}

# Lambda

aws_lambda_function:
  noun: function
  checks:
    - {rule: iam-change, test: changes, field: role}
    - {rule: network-change, test: changes, field: vpc_config}
    - {rule: key-protection-weakened, test: cleared, field: kms_key_arn}
    - {rule: mutable-image, test: mutable-image, field: image_uri}
aws_lambda_permission: {noun: permission, change: iam-change}
aws_lambda_layer_version_permission: {like: aws_lambda_permission}
aws_lambda_function_url: {noun: function URL, change: network-change}
aws_lambda_invocation: {noun: invocation, change: runs-code}
aws_lambda_alias: {}
aws_lambda_event_source_mapping: {}
aws_lambda_function_event_invoke_config: {}
aws_lambda_layer_version: {}
aws_lambda_provisioned_concurrency_config: {}

# SQS, SNS and Kinesis

aws_sqs_queue:
  noun: queue
  checks:
    - {rule: public-policy, test: public-policy, field: policy, computed: true}
    - {rule: iam-change, test: set, field: policy}
    - {rule: encryption-off, test: is, field: sqs_managed_sse_enabled, values: [false], computed: true, unless: {kms_master_key_id: ["*"]}}
    - {rule: key-protection-weakened, test: cleared, field: kms_master_key_id}
    - {rule: retention-shortened, test: lowered, field: message_retention_seconds}
    - {rule: backups-weakened, test: cleared, field: redrive_policy}
aws_sqs_queue_policy: {like: aws_s3_bucket_policy, noun: queue, target: [queue_url]}
aws_sqs_queue_redrive_policy: {noun: dead-letter setting, removal: safeguard-removed, target: [queue_url], parents: [aws_sqs_queue]}
aws_sqs_queue_redrive_allow_policy: {}
aws_sns_topic:
  noun: topic
  checks:
    - {rule: public-policy, test: public-policy, field: policy, computed: true}
    - {rule: iam-change, test: set, field: policy}
    - {rule: encryption-turned-off, test: cleared, field: kms_master_key_id}
aws_sns_topic_policy: {like: aws_s3_bucket_policy, noun: topic, target: [arn]}
aws_sns_topic_subscription:
  noun: subscription
  checks:
    - {rule: data-forwarded, test: set, field: endpoint, when: {protocol: [http, https]}}
    - {rule: data-forwarded, test: changes, field: endpoint, unless: {protocol: [http, https]}}
aws_kinesis_stream:
  noun: stream
  stateful: true
  checks:
    - {rule: encryption-turned-off, test: leaves, field: encryption_type, values: [KMS]}
    - {rule: retention-shortened, test: lowered, field: retention_period}

# Further databases, warehouses and brokers

aws_dax_cluster:
  noun: cache
  change: database-change
  checks:
    - {rule: encryption-off, test: is, field: server_side_encryption.enabled, values: [false], default: false}
aws_mq_broker:
  noun: broker
  stateful: true
  change: database-change
  checks:
    - {rule: public-endpoint, test: is, field: publicly_accessible, values: [true], computed: true}
aws_lightsail_database: {like: aws_mq_broker, noun: database}
aws_timestreaminfluxdb_db_cluster: {like: aws_mq_broker, noun: database}
aws_timestreaminfluxdb_db_instance: {like: aws_mq_broker, noun: database}
aws_dms_replication_instance: {like: aws_rds_cluster_instance, noun: database endpoint}
aws_redshiftserverless_workgroup: {like: aws_rds_cluster_instance, noun: database endpoint}
aws_neptunegraph_graph:
  noun: database
  stateful: true
  change: database-change
  checks:
    - {rule: public-endpoint, test: is, field: public_connectivity, values: [true], computed: true}
    - {rule: deletion-protection-off, test: leaves, field: deletion_protection, values: [true]}
aws_qldb_ledger:
  noun: ledger
  stateful: true
  change: database-change
  checks:
    - {rule: deletion-protection-off, test: leaves, field: deletion_protection, values: [true]}
aws_athena_database: {noun: database, stateful: true, change: database-change}
aws_cloudsearch_domain:
  noun: database
  stateful: true
  change: database-change
  checks:
    - {rule: tls-weakened, test: tls-lowered, field: endpoint_options.tls_security_policy}
    - {rule: encryption-turned-off, test: leaves, field: endpoint_options.enforce_https, values: [true]}
aws_docdb_global_cluster: {noun: database, stateful: true, change: database-change}
aws_docdbelastic_cluster: {noun: database, stateful: true, change: database-change}
aws_dsql_cluster: {noun: database, stateful: true, change: database-change}
aws_finspace_kx_database: {noun: database, stateful: true, change: database-change}
aws_glue_catalog_database: {noun: database, stateful: true, change: database-change}
aws_kendra_index: {noun: database, stateful: true, change: database-change}
aws_keyspaces_keyspace: {noun: database, stateful: true, change: database-change}
aws_keyspaces_table: {noun: database, stateful: true, change: database-change}
aws_memorydb_multi_region_cluster: {noun: database, stateful: true, change: database-change}
aws_neptune_global_cluster: {noun: database, stateful: true, change: database-change}
aws_odb_cloud_autonomous_vm_cluster: {noun: database, stateful: true, change: database-change}
aws_odb_cloud_exadata_infrastructure: {noun: database, stateful: true, change: database-change}
aws_odb_cloud_vm_cluster: {noun: database, stateful: true, change: database-change}
aws_opensearchserverless_collection: {noun: database, stateful: true, change: database-change}
aws_s3tables_namespace: {noun: database, stateful: true, change: database-change}
aws_s3vectors_index: {noun: database, stateful: true, change: database-change}
aws_sagemaker_feature_group: {noun: database, stateful: true, change: database-change}
aws_timestreamwrite_database: {noun: database, stateful: true, change: database-change}
aws_elasticache_global_replication_group: {noun: cache, stateful: true, change: database-change}
aws_elasticache_serverless_cache: {noun: cache, stateful: true, change: database-change}
aws_msk_serverless_cluster: {noun: Kafka cluster, stateful: true, change: database-change}
aws_msk_topic: {noun: topic, stateful: true}
aws_dax_*: {noun: database setting, change: database-change}
aws_dms_*: {noun: database setting, change: database-change}
aws_docdb_*: {noun: database setting, change: database-change}
aws_dsql_*: {noun: database setting, change: database-change}
aws_elasticache_*: {noun: database setting, change: database-change}
aws_memorydb_*: {noun: database setting, change: database-change}
aws_mq_*: {noun: database setting, change: database-change}
aws_msk_*: {noun: database setting, change: database-change}
aws_neptune_*: {noun: database setting, change: database-change}
aws_odb_*: {noun: database setting, change: database-change}
aws_opensearch_*: {noun: database setting, change: database-change}
aws_opensearchserverless_*: {noun: database setting, change: database-change}
aws_redshift_*: {noun: database setting, change: database-change}
aws_redshiftserverless_*: {noun: database setting, change: database-change}
aws_glue_catalog: {noun: database setting, change: database-change}
aws_glue_catalog_table: {noun: database setting, change: database-change}
aws_glue_partition: {noun: database setting, change: database-change}
aws_glue_partition_index: {noun: database setting, change: database-change}
aws_elasticache_user: {noun: database user, change: iam-change}
aws_elasticache_user_group: {noun: database user, change: iam-change}
aws_elasticache_user_group_association: {noun: database user, change: iam-change}
aws_memorydb_acl: {noun: database user, change: iam-change}
aws_memorydb_user: {noun: database user, change: iam-change}
aws_msk_scram_secret_association: {noun: database user, change: iam-change}
aws_msk_single_scram_secret_association: {noun: database user, change: iam-change}
aws_redshift_cluster_iam_roles: {noun: database user, change: iam-change}
aws_redshift_data_share_authorization: {noun: database user, change: iam-change}
aws_redshift_endpoint_authorization: {noun: database user, change: iam-change}
aws_opensearchserverless_access_policy: {noun: database user, change: iam-change}
aws_opensearchserverless_security_config: {noun: database user, change: iam-change}
aws_opensearchserverless_security_policy: {noun: database user, change: iam-change}
aws_opensearch_domain_saml_options: {noun: database user, change: iam-change}
aws_elasticsearch_domain_saml_options: {noun: database user, change: iam-change}
aws_dax_subnet_group: {noun: subnet group, change: network-change}
aws_docdb_subnet_group: {noun: subnet group, change: network-change}
aws_memorydb_subnet_group: {noun: subnet group, change: network-change}
aws_neptune_subnet_group: {noun: subnet group, change: network-change}
aws_redshift_subnet_group: {noun: subnet group, change: network-change}
aws_redshift_logging: {noun: audit log, removal: audit-removed, target: [cluster_identifier], parents: [aws_redshift_cluster]}
aws_redshift_snapshot_copy:
  noun: backup copy
  removal: safeguard-removed
  target: [cluster_identifier]
  parents: [aws_redshift_cluster]
  checks:
    - {rule: retention-shortened, test: lowered, field: retention_period}
aws_redshift_snapshot_schedule_association: {noun: backup copy, removal: safeguard-removed, target: [cluster_identifier], parents: [aws_redshift_cluster]}
aws_docdb_event_subscription: {}
aws_neptune_event_subscription: {}
aws_redshift_event_subscription: {}
aws_dms_event_subscription: {}

# Further storage and backups

aws_docdb_cluster_snapshot: {noun: snapshot, stateful: true}
aws_neptune_cluster_snapshot: {noun: snapshot, stateful: true}
aws_memorydb_snapshot: {noun: snapshot, stateful: true}
aws_redshift_cluster_snapshot:
  noun: snapshot
  stateful: true
  checks:
    - {rule: retention-shortened, test: lowered, field: manual_snapshot_retention_period, values: [-1]}
aws_redshiftserverless_snapshot:
  noun: snapshot
  stateful: true
  checks:
    - {rule: retention-shortened, test: lowered, field: retention_period, values: [-1]}
aws_ebs_snapshot_import: {noun: snapshot, stateful: true}
aws_fsx_backup: {noun: snapshot, stateful: true}
aws_fsx_openzfs_snapshot: {noun: snapshot, stateful: true}
aws_ebs_volume_copy: {noun: volume, stateful: true}
aws_finspace_kx_volume: {noun: volume, stateful: true}
aws_fsx_ontap_volume: {noun: volume, stateful: true}
aws_fsx_openzfs_volume: {noun: volume, stateful: true}
aws_fsx_ontap_storage_virtual_machine:
  noun: volume
  stateful: true
  checks:
    - {rule: secret-change, test: changes, field: svm_admin_password}
aws_lightsail_disk: {noun: volume, stateful: true}
aws_s3files_file_system: {noun: volume, stateful: true}
aws_storagegateway_cached_iscsi_volume: {noun: volume, stateful: true}
aws_storagegateway_stored_iscsi_volume: {noun: volume, stateful: true}
aws_workspaces_workspace: {noun: volume, stateful: true}
aws_lightsail_bucket: {noun: bucket, stateful: true}
aws_media_store_container: {noun: bucket, stateful: true}
aws_s3vectors_vector_bucket: {noun: bucket, stateful: true}
aws_codeartifact_domain: {noun: repository, stateful: true}
aws_codeartifact_repository: {noun: repository, stateful: true}
aws_codecommit_repository: {noun: repository, stateful: true}
aws_codecatalyst_source_repository: {noun: repository, stateful: true}
aws_ecrpublic_repository: {noun: repository, stateful: true}
aws_backup_logically_air_gapped_vault: {noun: store, stateful: true}
aws_cloudfront_key_value_store: {noun: store, stateful: true}
aws_cloudwatch_event_archive:
  noun: store
  stateful: true
  checks:
    - {rule: retention-shortened, test: lowered, field: retention_days, values: [0]}
aws_customerprofiles_domain: {noun: store, stateful: true}
aws_kinesis_video_stream:
  noun: store
  stateful: true
  checks:
    - {rule: retention-shortened, test: lowered, field: data_retention_in_hours}
aws_prometheus_workspace: {noun: store, stateful: true}
aws_rekognition_collection: {noun: store, stateful: true}
aws_backup_vault_lock_configuration:
  noun: protection
  removal: safeguard-removed
  change: guardrail-change
  checks:
    - {rule: irreversible-lock, test: set, field: changeable_for_days}
aws_backup_region_settings: {noun: protection, removal: safeguard-removed, change: guardrail-change}
aws_backup_global_settings: {noun: protection, removal: safeguard-removed, change: guardrail-change}
aws_rbin_rule: {noun: protection, removal: safeguard-removed, change: guardrail-change}
aws_dlm_lifecycle_policy:
  noun: protection
  removal: safeguard-removed
  checks:
    - {rule: retention-shortened, test: lowered, field: policy_details.schedule.retain_rule.count}
aws_efs_replication_configuration: {noun: protection, removal: safeguard-removed}
aws_ecr_replication_configuration: {noun: protection, removal: safeguard-removed}
aws_ecr_registry_scanning_configuration: {noun: protection, removal: safeguard-removed}
aws_s3tables_table_bucket_replication: {noun: protection, removal: safeguard-removed}
aws_s3tables_table_replication: {noun: protection, removal: safeguard-removed}
aws_sns_topic_data_protection_policy: {noun: protection, removal: safeguard-removed}
aws_ecr_lifecycle_policy:
  noun: image repository
  target: [repository]
  parents: [aws_ecr_repository]
  attaches: true
  checks:
    - {rule: retention-shortened, test: changes, field: policy}
aws_s3control_bucket_lifecycle_configuration:
  noun: bucket's lifecycle
  checks:
    - {rule: retention-shortened, test: deletes-more, field: rule}
aws_glue_data_catalog_encryption_settings:
  noun: catalogue's encryption setting
  removal: encryption-removed
  checks:
    - {rule: encryption-off, test: is, field: data_catalog_encryption_settings.encryption_at_rest.catalog_encryption_mode, values: [DISABLED]}
aws_kinesis_firehose_delivery_stream:
  noun: delivery stream
  checks:
    - {rule: encryption-turned-off, test: leaves, field: server_side_encryption.enabled, values: [true]}
    - {rule: iam-change, test: changes, field: extended_s3_configuration.role_arn}
    - {rule: data-forwarded, test: changes, field: extended_s3_configuration.bucket_arn}
    - {rule: data-forwarded, test: set, field: http_endpoint_configuration.url}
    - {rule: data-forwarded, test: set, field: splunk_configuration.hec_endpoint}
aws_athena_workgroup:
  noun: workgroup
  checks:
    - {rule: encryption-turned-off, test: cleared, field: configuration.result_configuration.encryption_configuration}

# Further resource policies and grants

aws_kinesis_resource_policy:
  noun: resource
  change: iam-change
  checks:
    - {rule: public-policy, test: public-policy, field: policy}
aws_acmpca_policy: {like: aws_kinesis_resource_policy}
aws_backup_vault_policy: {like: aws_kinesis_resource_policy}
aws_codebuild_resource_policy: {like: aws_kinesis_resource_policy}
aws_ecr_registry_policy: {like: aws_kinesis_resource_policy}
aws_glacier_vault_lock:
  like: aws_kinesis_resource_policy
  checks:
    - {rule: public-policy, test: public-policy, field: policy}
    - {rule: irreversible-lock, test: set, field: complete_lock, when: {complete_lock: [true]}}
aws_glue_resource_policy: {like: aws_kinesis_resource_policy}
aws_media_store_container_policy: {like: aws_kinesis_resource_policy}
aws_msk_cluster_policy: {like: aws_kinesis_resource_policy}
aws_networkfirewall_resource_policy: {like: aws_kinesis_resource_policy}
aws_oam_sink_policy: {like: aws_kinesis_resource_policy}
aws_redshift_resource_policy: {like: aws_kinesis_resource_policy}
aws_redshiftserverless_resource_policy: {like: aws_kinesis_resource_policy}
aws_s3control_access_grants_instance_resource_policy: {like: aws_kinesis_resource_policy}
aws_s3control_object_lambda_access_point_policy: {like: aws_kinesis_resource_policy}
aws_s3files_file_system_policy: {like: aws_kinesis_resource_policy}
aws_schemas_registry_policy: {like: aws_kinesis_resource_policy}
aws_ses_identity_policy: {like: aws_kinesis_resource_policy}
aws_sesv2_email_identity_policy: {like: aws_kinesis_resource_policy}
aws_vpclattice_resource_policy: {like: aws_kinesis_resource_policy}
aws_codeartifact_domain_permissions_policy:
  noun: resource
  change: iam-change
  checks:
    - {rule: public-policy, test: public-policy, field: policy_document, computed: true}
aws_codeartifact_repository_permissions_policy: {like: aws_codeartifact_domain_permissions_policy}
aws_prometheus_resource_policy: {like: aws_codeartifact_domain_permissions_policy}
aws_xray_resource_policy: {like: aws_codeartifact_domain_permissions_policy}
aws_s3tables_table_policy:
  noun: resource
  change: iam-change
  checks:
    - {rule: public-policy, test: public-policy, field: resource_policy}
aws_s3tables_table_bucket_policy: {like: aws_s3tables_table_policy}
aws_sagemaker_model_package_group_policy: {like: aws_s3tables_table_policy}
aws_s3vectors_vector_bucket_policy: {like: aws_kinesis_resource_policy}
aws_s3control_multi_region_access_point_policy:
  noun: access point
  change: iam-change
  checks:
    - {rule: public-policy, test: public-policy, field: details.policy}
# A domain inside a VPC is often open to all that can reach it, and this type does not say where it is.
aws_opensearch_domain_policy:
  noun: search domain
  change: iam-change
  checks:
    - {rule: deny-weakened, test: denies-less, field: access_policies}
aws_elasticsearch_domain_policy: {like: aws_opensearch_domain_policy}
aws_cloudsearch_domain_service_access_policy:
  noun: search domain
  change: iam-change
  checks:
    - {rule: public-policy, test: public-policy, field: access_policy}
aws_organizations_account: {noun: account, stateful: true, change: iam-change}
aws_organizations_organization: {noun: account, stateful: true, change: iam-change}
aws_directory_service_directory: {noun: directory, stateful: true, change: iam-change}
aws_cognito_identity_pool: {noun: directory, stateful: true, change: iam-change}
aws_verifiedpermissions_policy_store: {noun: directory, stateful: true, change: iam-change}
aws_workmail_organization: {noun: directory, stateful: true, change: iam-change}
aws_account_*: {noun: access setting, change: iam-change}
aws_acmpca_permission: {noun: access setting, change: iam-change}
aws_api_gateway_account: {noun: access setting, change: iam-change}
aws_api_gateway_authorizer: {noun: access setting, change: iam-change}
aws_api_gateway_rest_api_policy: {noun: access setting, change: iam-change}
aws_apigatewayv2_authorizer: {noun: access setting, change: iam-change}
aws_appstream_user: {noun: access setting, change: iam-change}
aws_appstream_user_stack_association: {noun: access setting, change: iam-change}
aws_budgets_budget_action: {noun: access setting, change: iam-change}
aws_chatbot_*: {noun: access setting, change: iam-change}
aws_cloud9_environment_membership: {noun: access setting, change: iam-change}
aws_cloudfront_origin_access_control: {noun: access setting, change: iam-change}
aws_cloudfront_origin_access_identity: {noun: access setting, change: iam-change}
aws_cloudwatch_log_account_policy: {noun: access setting, change: iam-change}
aws_codeconnections_*: {noun: access setting, change: iam-change}
aws_codestarconnections_*: {noun: access setting, change: iam-change}
aws_cognito_*: {noun: access setting, change: iam-change}
aws_connect_security_profile: {noun: access setting, change: iam-change}
aws_connect_user: {noun: access setting, change: iam-change}
aws_directory_*: {noun: access setting, change: iam-change}
aws_ec2_instance_metadata_defaults: {noun: access setting, change: iam-change}
aws_ec2_serial_console_access: {noun: access setting, change: iam-change}
aws_ecrpublic_repository_policy: {noun: access setting, change: iam-change}
aws_emr_studio_session_mapping: {noun: access setting, change: iam-change}
aws_finspace_kx_user: {noun: access setting, change: iam-change}
aws_grafana_role_association: {noun: access setting, change: iam-change}
aws_grafana_workspace_saml_configuration: {noun: access setting, change: iam-change}
aws_grafana_workspace_service_account: {noun: access setting, change: iam-change}
aws_iot_authorizer: {noun: access setting, change: iam-change}
aws_iot_policy: {noun: access setting, change: iam-change}
aws_iot_policy_attachment: {noun: access setting, change: iam-change}
aws_iot_provisioning_template: {noun: access setting, change: iam-change}
aws_iot_role_alias: {noun: access setting, change: iam-change}
aws_iot_thing_principal_attachment: {noun: access setting, change: iam-change}
aws_lakeformation_*: {noun: access setting, change: iam-change}
aws_licensemanager_grant: {noun: access setting, change: iam-change}
aws_licensemanager_grant_accepter: {noun: access setting, change: iam-change}
aws_lightsail_bucket_resource_access: {noun: access setting, change: iam-change}
aws_oam_link: {noun: access setting, change: iam-change}
aws_organizations_*: {noun: access setting, change: iam-change}
aws_quicksight_custom_permissions: {noun: access setting, change: iam-change}
aws_quicksight_folder_membership: {noun: access setting, change: iam-change}
aws_quicksight_group: {noun: access setting, change: iam-change}
aws_quicksight_group_membership: {noun: access setting, change: iam-change}
aws_quicksight_iam_policy_assignment: {noun: access setting, change: iam-change}
aws_quicksight_role_custom_permission: {noun: access setting, change: iam-change}
aws_quicksight_role_membership: {noun: access setting, change: iam-change}
aws_quicksight_user: {noun: access setting, change: iam-change}
aws_quicksight_user_custom_permission: {noun: access setting, change: iam-change}
aws_ram_*: {noun: access setting, change: iam-change}
aws_rolesanywhere_*: {noun: access setting, change: iam-change}
aws_s3_bucket_abac: {noun: access setting, change: iam-change}
aws_s3control_*: {noun: access setting, change: iam-change}
aws_servicecatalog_constraint: {noun: access setting, change: iam-change}
aws_servicecatalog_organizations_access: {noun: access setting, change: iam-change}
aws_servicecatalog_portfolio_share: {noun: access setting, change: iam-change}
aws_servicecatalog_principal_portfolio_association: {noun: access setting, change: iam-change}
aws_shield_drt_access_log_bucket_association: {noun: access setting, change: iam-change}
aws_shield_drt_access_role_arn_association: {noun: access setting, change: iam-change}
aws_signer_signing_profile_permission: {noun: access setting, change: iam-change}
aws_ssm_activation: {noun: access setting, change: iam-change}
aws_transfer_access: {noun: access setting, change: iam-change}
aws_transfer_ssh_key: {noun: access setting, change: iam-change}
aws_transfer_user: {noun: access setting, change: iam-change}
aws_verifiedaccess_*: {noun: access setting, change: iam-change}
aws_verifiedpermissions_*: {noun: access setting, change: iam-change}
aws_vpclattice_auth_policy: {noun: access setting, change: iam-change}
aws_workmail_group: {noun: access setting, change: iam-change}
aws_workmail_user: {noun: access setting, change: iam-change}
aws_organizations_tag: {}
aws_cognito_managed_login_branding: {}
aws_cognito_user_pool_ui_customization: {}
aws_s3control_storage_lens_configuration: {}

# Further keys and secrets

aws_acmpca_certificate_authority: {noun: key, stateful: true, change: secret-change}
aws_cloudhsm_v2_cluster: {noun: key, stateful: true, change: secret-change}
aws_cloudhsm_v2_hsm: {noun: key, stateful: true, change: secret-change}
aws_paymentcryptography_key: {noun: key, stateful: true, change: secret-change}
aws_acmpca_*: {noun: credential, change: secret-change}
aws_api_gateway_api_key: {noun: credential, change: secret-change}
aws_api_gateway_client_certificate: {noun: credential, change: secret-change}
aws_api_gateway_usage_plan_key: {noun: credential, change: secret-change}
aws_appflow_connector_profile: {noun: credential, change: secret-change}
aws_appsync_api_key: {noun: credential, change: secret-change}
aws_bedrockagentcore_api_key_credential_provider: {noun: credential, change: secret-change}
aws_bedrockagentcore_oauth2_credential_provider: {noun: credential, change: secret-change}
aws_bedrockagentcore_token_vault_cmk: {noun: credential, change: secret-change}
aws_cloudfront_key_group: {noun: credential, change: secret-change}
aws_cloudfront_public_key: {noun: credential, change: secret-change}
aws_cloudfront_trust_store: {noun: credential, change: secret-change}
aws_cloudwatch_event_connection: {noun: credential, change: secret-change}
aws_codebuild_source_credential: {noun: credential, change: secret-change}
aws_dms_certificate: {noun: credential, change: secret-change}
aws_emr_security_configuration: {noun: credential, change: secret-change}
aws_glue_connection: {noun: credential, change: secret-change}
aws_glue_security_configuration: {noun: credential, change: secret-change}
aws_grafana_workspace_api_key: {noun: credential, change: secret-change}
aws_grafana_workspace_service_account_token: {noun: credential, change: secret-change}
aws_iot_ca_certificate: {noun: credential, change: secret-change}
aws_iot_certificate: {noun: credential, change: secret-change}
aws_lambda_code_signing_config: {noun: credential, change: secret-change}
aws_lightsail_bucket_access_key: {noun: credential, change: secret-change}
aws_lightsail_certificate: {noun: credential, change: secret-change}
aws_lightsail_key_pair: {noun: credential, change: secret-change}
aws_paymentcryptography_key_alias: {noun: credential, change: secret-change}
aws_quicksight_key_registration: {noun: credential, change: secret-change}
aws_signer_signing_profile: {noun: credential, change: secret-change}
aws_sns_platform_application: {noun: credential, change: secret-change}
aws_transfer_certificate: {noun: credential, change: secret-change}
aws_transfer_host_key: {noun: credential, change: secret-change}
aws_wafv2_api_key: {noun: credential, change: secret-change}
aws_xray_encryption_config: {noun: credential, change: secret-change}

# Further audit records and guardrails

aws_accessanalyzer_analyzer: {noun: security monitor, removal: audit-removed}
aws_auditmanager_account_registration: {noun: security monitor, removal: audit-removed}
aws_detective_graph: {noun: security monitor, removal: audit-removed}
aws_guardduty_publishing_destination: {noun: security monitor, removal: audit-removed}
aws_inspector2_enabler: {noun: security monitor, removal: audit-removed}
aws_securityhub_account: {noun: security monitor, removal: audit-removed}
aws_securityhub_account_v2: {noun: security monitor, removal: audit-removed}
aws_securitylake_aws_log_source: {noun: security monitor, removal: audit-removed}
aws_securitylake_custom_log_source: {noun: security monitor, removal: audit-removed}
aws_securitylake_data_lake:
  noun: audit store
  stateful: true
  removal: audit-removed
  checks:
    - {rule: retention-shortened, test: lowered, field: configuration.lifecycle_configuration.expiration.days, values: [0]}
aws_macie2_account:
  noun: security monitor
  removal: audit-removed
  checks:
    - {rule: audit-off, test: leaves, field: status, values: [ENABLED]}
aws_guardduty_detector_feature: {like: aws_macie2_account, parents: [aws_guardduty_detector], target: [detector_id]}
aws_bedrock_model_invocation_logging_configuration: {noun: log, removal: safeguard-removed}
aws_cloudfront_realtime_log_config: {noun: log, removal: safeguard-removed}
aws_cloudwatch_log_delivery: {noun: log, removal: safeguard-removed}
aws_cognito_log_delivery_configuration: {noun: log, removal: safeguard-removed}
aws_directory_service_log_subscription: {noun: log, removal: safeguard-removed}
aws_iot_logging_options: {noun: log, removal: safeguard-removed}
aws_networkfirewall_logging_configuration: {noun: log, removal: safeguard-removed}
aws_route53_resolver_query_log_config: {noun: log, removal: safeguard-removed}
aws_route53_resolver_query_log_config_association: {noun: log, removal: safeguard-removed}
aws_verifiedaccess_instance_logging_configuration: {noun: log, removal: safeguard-removed}
aws_vpclattice_access_log_subscription: {noun: log, removal: safeguard-removed}
aws_wafv2_web_acl_logging_configuration: {noun: log, removal: safeguard-removed}
aws_accessanalyzer_*: {noun: guardrail, change: guardrail-change}
aws_auditmanager_*: {noun: guardrail, change: guardrail-change}
aws_bedrock_guardrail: {noun: guardrail, change: guardrail-change}
aws_bedrock_guardrail_version: {noun: guardrail, change: guardrail-change}
aws_cloudtrail_*: {noun: guardrail, change: guardrail-change}
aws_config_*: {noun: guardrail, change: guardrail-change}
aws_controltower_*: {noun: guardrail, change: guardrail-change}
aws_detective_*: {noun: guardrail, change: guardrail-change}
aws_ec2_allowed_images_settings: {noun: guardrail, change: guardrail-change}
aws_emr_block_public_access_configuration: {noun: guardrail, change: guardrail-change}
aws_fms_*: {noun: guardrail, change: guardrail-change}
aws_guardduty_*: {noun: guardrail, change: guardrail-change}
aws_inspector2_*: {noun: guardrail, change: guardrail-change}
aws_inspector_*: {noun: guardrail, change: guardrail-change}
aws_macie2_*: {noun: guardrail, change: guardrail-change}
aws_securityhub_*: {noun: guardrail, change: guardrail-change}
aws_securitylake_*: {noun: guardrail, change: guardrail-change}

# Further networks and exposure

aws_lightsail_instance_public_ports:
  noun: firewall
  change: network-change
  checks:
    - {rule: admin-port-open, test: ingress, field: port_info, ingress: {protocol: protocol, from: from_port, to: to_port, sources: [cidrs]}}
aws_api_gateway_stage:
  noun: API stage
  checks:
    - {rule: network-change, test: set, field: stage_name}
    - {rule: logging-weakened, test: cleared, field: access_log_settings}
aws_apigatewayv2_stage:
  noun: API stage
  checks:
    - {rule: network-change, test: set, field: name}
    - {rule: logging-weakened, test: cleared, field: access_log_settings}
aws_api_gateway_*: {noun: API setting, change: network-change}
aws_apigatewayv2_*: {noun: API setting, change: network-change}
aws_appsync_api: {noun: API setting, change: network-change}
aws_appsync_domain_name: {noun: API setting, change: network-change}
aws_appsync_domain_name_api_association: {noun: API setting, change: network-change}
aws_appsync_graphql_api: {noun: API setting, change: network-change}
aws_api_gateway_deployment: {}
aws_api_gateway_documentation_part: {}
aws_api_gateway_documentation_version: {}
aws_api_gateway_gateway_response: {}
aws_api_gateway_integration_response: {}
aws_api_gateway_method_response: {}
aws_api_gateway_model: {}
aws_api_gateway_request_validator: {}
aws_api_gateway_resource: {}
aws_api_gateway_usage_plan: {}
aws_apigatewayv2_deployment: {}
aws_apigatewayv2_integration_response: {}
aws_apigatewayv2_model: {}
aws_apigatewayv2_route_response: {}
aws_cloudfront_cache_policy: {}
aws_cloudfront_monitoring_subscription: {}
aws_cloudfront_origin_request_policy: {}
aws_ec2_network_insights_access_scope: {}
aws_ec2_network_insights_analysis: {}
aws_ec2_network_insights_path: {}
aws_shield_*: {noun: web firewall, change: network-change}
aws_waf_*: {noun: web firewall, change: network-change}
aws_wafregional_*: {noun: web firewall, change: network-change}
aws_wafv2_*: {noun: web firewall, change: network-change}
aws_amplify_domain_association: {noun: DNS setting, change: network-change}
aws_apprunner_custom_domain_association: {noun: DNS setting, change: network-change}
aws_eip_domain_name: {noun: DNS setting, change: network-change}
aws_lightsail_domain: {noun: DNS setting, change: network-change}
aws_lightsail_domain_entry: {noun: DNS setting, change: network-change}
aws_route53domains_*: {noun: DNS setting, change: network-change}
aws_route53profiles_*: {noun: DNS setting, change: network-change}
aws_route53recoverycontrolconfig_*: {noun: DNS setting, change: network-change}
aws_service_discovery_*: {noun: DNS setting, change: network-change}
aws_appmesh_*: {noun: network setting, change: network-change}
aws_apprunner_vpc_connector: {noun: network setting, change: network-change}
aws_apprunner_vpc_ingress_connection: {noun: network setting, change: network-change}
aws_autoscaling_traffic_source_attachment: {noun: network setting, change: network-change}
aws_cloudfront_*: {noun: network setting, change: network-change}
aws_default_vpc_dhcp_options: {noun: network setting, change: network-change}
aws_dx_*: {noun: network setting, change: network-change}
aws_ec2_carrier_gateway: {noun: network setting, change: network-change}
aws_ec2_instance_connect_endpoint: {noun: network setting, change: network-change}
aws_ec2_local_gateway_*: {noun: network setting, change: network-change}
aws_ec2_secondary_network: {noun: network setting, change: network-change}
aws_ec2_secondary_subnet: {noun: network setting, change: network-change}
aws_ec2_subnet_cidr_reservation: {noun: network setting, change: network-change}
aws_ecs_express_gateway_service: {noun: network setting, change: network-change}
aws_elasticsearch_vpc_endpoint: {noun: network setting, change: network-change}
aws_globalaccelerator_*: {noun: network setting, change: network-change}
aws_lightsail_distribution: {noun: network setting, change: network-change}
aws_lightsail_lb: {noun: network setting, change: network-change}
aws_lightsail_lb_*: {noun: network setting, change: network-change}
aws_lightsail_static_ip: {noun: network setting, change: network-change}
aws_lightsail_static_ip_attachment: {noun: network setting, change: network-change}
aws_medialive_input_security_group: {noun: network setting, change: network-change}
aws_msk_vpc_connection: {noun: network setting, change: network-change}
aws_nat_gateway_eip_association: {noun: network setting, change: network-change}
aws_networkmanager_*: {noun: network setting, change: network-change}
aws_opensearch_vpc_endpoint: {noun: network setting, change: network-change}
aws_opensearchserverless_vpc_endpoint: {noun: network setting, change: network-change}
aws_proxy_protocol_policy: {noun: network setting, change: network-change}
aws_quicksight_ip_restriction: {noun: network setting, change: network-change}
aws_quicksight_vpc_connection: {noun: network setting, change: network-change}
aws_redshiftserverless_endpoint_access: {noun: network setting, change: network-change}
aws_s3files_mount_target: {noun: network setting, change: network-change}
aws_s3outposts_endpoint: {noun: network setting, change: network-change}
aws_ses_receipt_filter: {noun: network setting, change: network-change}
aws_storagegateway_nfs_file_share: {noun: network setting, change: network-change}
aws_storagegateway_smb_file_share: {noun: network setting, change: network-change}
aws_transfer_connector: {noun: network setting, change: network-change}
aws_transfer_server: {noun: network setting, change: network-change}
aws_vpclattice_*: {noun: network setting, change: network-change}
aws_workspaces_ip_group: {noun: network setting, change: network-change}

# What runs code or templates during the apply

aws_redshiftdata_statement: {noun: command, change: runs-code}
aws_ssm_association: {noun: command, change: runs-code}
aws_ssm_maintenance_window_task: {noun: command, change: runs-code}
aws_cloudcontrolapi_resource: {noun: stack, change: runs-template}
aws_cloudformation_*: {noun: stack, change: runs-template}
aws_serverlessapplicationrepository_cloudformation_stack: {noun: stack, change: runs-template}
aws_servicecatalog_provisioned_product: {noun: stack, change: runs-template}

# Workloads, which matter for the role that they run as

aws_ecs_task_definition:
  noun: task definition
  checks:
    - {rule: container-privileges, test: privileged-container, field: container_definitions}
    - {rule: mutable-image, test: mutable-container, field: container_definitions}
    - {rule: host-access, test: is, field: pid_mode, values: [host]}
    - {rule: host-access, test: is, field: network_mode, values: [host], computed: true}
    - {rule: host-access, test: is, field: volume.host_path, values: ["*"]}
    - {rule: iam-change, test: changes, field: task_role_arn}
    - {rule: iam-change, test: changes, field: execution_role_arn}
aws_batch_job_definition:
  noun: job definition
  checks:
    - {rule: container-privileges, test: privileged-container, field: container_properties}
    - {rule: mutable-image, test: mutable-container, field: container_properties}
aws_codebuild_project:
  noun: build project
  checks:
    - {rule: container-privileges, test: is, field: environment.privileged_mode, values: [true]}
    - {rule: public-sharing, test: is, field: project_visibility, values: [PUBLIC_READ]}
    - {rule: iam-change, test: changes, field: service_role}
aws_apprunner_service:
  noun: service
  checks:
    - {rule: mutable-image, test: mutable-image, field: source_configuration.image_repository.image_identifier}
    - {rule: iam-change, test: changes, field: instance_configuration.instance_role_arn}
    - {rule: network-change, test: changes, field: network_configuration}
aws_scheduler_schedule:
  noun: schedule
  checks:
    - {rule: iam-change, test: changes, field: target.role_arn}
    - {rule: login-change, test: set, field: target.ecs_parameters.enable_execute_command, when: {target.ecs_parameters.enable_execute_command: [true]}}
aws_mwaa_environment:
  noun: Airflow environment
  stateful: true
  checks:
    - {rule: network-change, test: set, field: webserver_access_mode, when: {webserver_access_mode: [PUBLIC_ONLY]}}
    - {rule: iam-change, test: changes, field: execution_role_arn}
aws_ssm_document:
  noun: document
  checks:
    - {rule: public-sharing, test: is, field: permissions.account_ids, values: [All, all]}
    - {rule: iam-change, test: set, field: permissions}
aws_sfn_state_machine:
  noun: workload
  checks:
    - {rule: iam-change, test: changes, field: role_arn}
aws_codepipeline: {like: aws_sfn_state_machine}
aws_glue_job: {like: aws_sfn_state_machine}
aws_pipes_pipe: {like: aws_sfn_state_machine}
aws_sagemaker_notebook_instance: {like: aws_sfn_state_machine}
aws_sagemaker_pipeline: {like: aws_sfn_state_machine}
aws_cloudwatch_metric_stream:
  like: aws_sfn_state_machine
  checks:
    - {rule: iam-change, test: changes, field: role_arn}
    - {rule: data-forwarded, test: changes, field: firehose_arn}
aws_synthetics_canary:
  noun: workload
  checks:
    - {rule: iam-change, test: changes, field: execution_role_arn}
aws_sagemaker_model: {like: aws_synthetics_canary}

# Types that are harmless until they are destroyed

aws_ami: {}
aws_ami_copy: {}
aws_ami_from_instance: {}
aws_amplify_backend_environment: {}
aws_amplify_branch: {}
aws_app_cookie_stickiness_policy: {}
aws_appautoscaling_scheduled_action: {}
aws_appconfig_application: {}
aws_appconfig_configuration_profile: {}
aws_appconfig_deployment: {}
aws_appconfig_deployment_strategy: {}
aws_appconfig_environment: {}
aws_appconfig_extension: {}
aws_appconfig_extension_association: {}
aws_appconfig_hosted_configuration_version: {}
aws_applicationinsights_application: {}
aws_apprunner_auto_scaling_configuration_version: {}
aws_apprunner_default_auto_scaling_configuration_version: {}
aws_apprunner_observability_configuration: {}
aws_appsync_api_cache: {}
aws_appsync_function: {}
aws_appsync_resolver: {}
aws_appsync_type: {}
aws_athena_capacity_reservation: {}
aws_athena_data_catalog: {}
aws_athena_named_query: {}
aws_athena_prepared_statement: {}
aws_autoscalingplans_scaling_plan: {}
aws_backup_framework: {}
aws_backup_report_plan: {}
aws_backup_restore_testing_plan: {}
aws_backup_restore_testing_selection: {}
aws_backup_vault_notifications: {}
aws_batch_compute_environment: {}
aws_batch_job_queue: {}
aws_batch_scheduling_policy: {}
aws_bcmdataexports_export: {}
aws_bedrock_inference_profile: {}
aws_bedrockagent_prompt: {}
aws_billing_view: {}
aws_budgets_budget: {}
aws_ce_anomaly_monitor: {}
aws_ce_anomaly_subscription: {}
aws_ce_cost_allocation_tag: {}
aws_ce_cost_category: {}
aws_cloudfrontkeyvaluestore_key: {}
aws_cloudfrontkeyvaluestore_keys_exclusive: {}
aws_cloudwatch_contributor_insight_rule: {}
aws_cloudwatch_contributor_managed_insight_rule: {}
aws_cloudwatch_log_anomaly_detector: {}
aws_cloudwatch_log_delivery_destination:
  noun: log destination
  checks:
    - {rule: data-forwarded, test: changes, field: delivery_destination_configuration.destination_resource_arn}
aws_cloudwatch_log_delivery_source: {}
aws_cloudwatch_log_index_policy: {}
aws_cloudwatch_log_transformer: {}
aws_codebuild_fleet: {}
aws_codebuild_report_group: {}
aws_codecommit_trigger: {}
aws_codedeploy_app: {}
aws_codedeploy_deployment_config: {}
aws_codedeploy_deployment_group: {}
aws_codeguruprofiler_profiling_group: {}
aws_codestarnotifications_notification_rule: {}
aws_computeoptimizer_enrollment_status: {}
aws_computeoptimizer_recommendation_preferences: {}
aws_connect_contact_flow: {}
aws_connect_contact_flow_module: {}
aws_connect_hours_of_operation: {}
aws_connect_queue: {}
aws_connect_quick_connect: {}
aws_connect_routing_profile: {}
aws_costoptimizationhub_enrollment_status: {}
aws_costoptimizationhub_preferences: {}
aws_cur_report_definition: {}
aws_devicefarm_device_pool: {}
aws_devicefarm_instance_profile: {}
aws_devicefarm_network_profile: {}
aws_devicefarm_project: {}
aws_devicefarm_test_grid_project: {}
aws_devicefarm_upload: {}
aws_devopsguru_event_sources_config: {}
aws_devopsguru_notification_channel: {}
aws_devopsguru_resource_collection: {}
aws_devopsguru_service_integration: {}
aws_ebs_fast_snapshot_restore: {}
aws_ec2_capacity_reservation: {}
aws_ec2_default_credit_specification: {}
aws_ecr_pull_through_cache_rule: {}
aws_ecs_capacity_provider: {}
aws_ecs_cluster_capacity_providers: {}
aws_ecs_tag: {}
aws_ecs_task_set: {}
aws_efs_access_point: {}
aws_elastic_beanstalk_application: {}
aws_elastic_beanstalk_application_version: {}
aws_elastictranscoder_preset: {}
aws_emr_instance_fleet: {}
aws_emr_instance_group: {}
aws_emr_managed_scaling_policy: {}
aws_evidently_feature: {}
aws_evidently_launch: {}
aws_evidently_project: {}
aws_evidently_segment: {}
aws_glue_catalog_table_optimizer: {}
aws_glue_classifier: {}
aws_glue_crawler: {}
aws_glue_data_quality_ruleset: {}
aws_glue_registry: {}
aws_glue_schema: {}
aws_glue_trigger: {}
aws_glue_workflow: {}
aws_imagebuilder_component: {}
aws_imagebuilder_container_recipe: {}
aws_imagebuilder_image_pipeline: {}
aws_imagebuilder_image_recipe: {}
aws_imagebuilder_workflow: {}
aws_internetmonitor_monitor: {}
aws_iot_billing_group: {}
aws_iot_thing: {}
aws_iot_thing_group: {}
aws_iot_thing_type: {}
aws_kinesis_stream_consumer: {}
aws_lambda_function_recursion_config: {}
aws_lambda_runtime_management_config: {}
aws_lex_bot: {}
aws_lex_bot_alias: {}
aws_lex_intent: {}
aws_lex_slot_type: {}
aws_lexv2models_bot: {}
aws_lexv2models_bot_locale: {}
aws_lexv2models_bot_version: {}
aws_lexv2models_intent: {}
aws_lexv2models_slot: {}
aws_lexv2models_slot_type: {}
aws_location_map: {}
aws_location_place_index: {}
aws_location_route_calculator: {}
aws_media_convert_queue: {}
aws_networkflowmonitor_monitor: {}
aws_networkflowmonitor_scope: {}
aws_networkmonitor_monitor: {}
aws_networkmonitor_probe: {}
aws_notifications_channel_association: {}
aws_notifications_event_rule: {}
aws_notifications_notification_configuration: {}
aws_notifications_notification_hub: {}
aws_notificationscontacts_email_contact: {}
aws_pinpoint_app: {}
aws_pinpoint_email_template: {}
aws_prometheus_alert_manager_definition: {}
aws_prometheus_rule_group_namespace: {}
aws_quicksight_refresh_schedule: {}
aws_quicksight_theme: {}
aws_resiliencehub_resiliency_policy: {}
aws_resourceexplorer2_index: {}
aws_resourceexplorer2_view: {}
aws_resourcegroups_group: {}
aws_resourcegroups_resource: {}
aws_route53recoveryreadiness_cell: {}
aws_route53recoveryreadiness_readiness_check: {}
aws_route53recoveryreadiness_recovery_group: {}
aws_route53recoveryreadiness_resource_set: {}
aws_rum_app_monitor: {}
aws_rum_metrics_destination: {}
aws_s3_bucket_metadata_configuration: {}
aws_s3_bucket_request_payment_configuration: {}
aws_sagemaker_endpoint: {}
aws_sagemaker_endpoint_configuration: {}
aws_sagemaker_model_card: {}
aws_sagemaker_model_package_group: {}
aws_scheduler_schedule_group: {}
aws_schemas_discoverer: {}
aws_schemas_registry: {}
aws_schemas_schema: {}
aws_secretsmanager_tag: {}
aws_servicecatalogappregistry_application: {}
aws_servicecatalogappregistry_attribute_group: {}
aws_servicecatalogappregistry_attribute_group_association: {}
aws_servicequotas_auto_management: {}
aws_servicequotas_service_quota: {}
aws_servicequotas_template: {}
aws_servicequotas_template_association: {}
aws_ses_configuration_set: {}
aws_ses_domain_dkim: {}
aws_ses_domain_identity: {}
aws_ses_domain_identity_verification: {}
aws_ses_domain_mail_from: {}
aws_ses_email_identity: {}
aws_ses_event_destination: {}
aws_ses_identity_notification_topic: {}
aws_ses_template: {}
aws_sesv2_configuration_set: {}
aws_sesv2_configuration_set_event_destination: {}
aws_sesv2_email_identity: {}
aws_sesv2_email_identity_feedback_attributes: {}
aws_sesv2_email_identity_mail_from_attributes: {}
aws_sfn_activity: {}
aws_sfn_alias: {}
aws_sns_sms_preferences: {}
aws_ssm_maintenance_window: {}
aws_ssm_patch_baseline: {}
aws_ssm_patch_group: {}
aws_ssmcontacts_contact: {}
aws_ssmcontacts_contact_channel: {}
aws_ssmcontacts_plan: {}
aws_ssmcontacts_rotation: {}
aws_ssmincidents_response_plan: {}
aws_swf_domain: {}
aws_synthetics_group: {}
aws_synthetics_group_association: {}
aws_transcribe_language_model: {}
aws_transcribe_medical_vocabulary: {}
aws_transcribe_vocabulary: {}
aws_transcribe_vocabulary_filter: {}
aws_transfer_tag: {}
aws_xray_group: {}
aws_xray_indexing_rule: {}
aws_xray_sampling_rule: {}
