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
    - {rule: retention-shortened, test: lowered, field: lifecycle_rule.expiration.days, values: [0]}
    - {rule: deletion-protection-off, test: becomes, field: force_destroy, values: [true]}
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
aws_s3_bucket_lifecycle_configuration:
  noun: bucket's lifecycle
  target: [bucket]
  parents: [aws_s3_bucket]
  attaches: true
  checks:
    - {rule: retention-shortened, test: lowered, field: rule.expiration.days, values: [0]}
    - {rule: retention-shortened, test: lowered, field: rule.noncurrent_version_expiration.noncurrent_days, values: [0]}
    - {rule: retention-shortened, test: shrinks, field: rule.filter.prefix}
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
    - {rule: secret-in-source, test: literal, field: password}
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
    - {rule: secret-in-source, test: literal, field: master_password}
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
aws_memorydb_cluster: {noun: database cluster, stateful: true, change: database-change}
aws_msk_cluster: {noun: Kafka cluster, stateful: true, change: database-change}
aws_redshiftserverless_namespace: {noun: data warehouse, stateful: true, change: database-change}
aws_timestreamwrite_table: {noun: table, stateful: true, change: database-change}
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
    - {rule: secret-in-source, test: literal, field: master_password}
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
aws_spot_instance_request: {like: aws_instance}
aws_launch_configuration:
  noun: launch configuration
  checks:
    - {rule: encryption-off, test: is, field: root_block_device.encrypted, values: [false], computed: true}
    - {rule: encryption-off, test: is, field: ebs_block_device.encrypted, values: [false], computed: true}
    - {rule: network-change, test: set, field: associate_public_ip_address, when: {associate_public_ip_address: [true]}}
    - {rule: network-change, test: changes, field: security_groups}
    - {rule: iam-change, test: changes, field: iam_instance_profile}
aws_launch_template:
  noun: launch template
  checks:
    - {rule: encryption-off, test: is, field: block_device_mappings.ebs.encrypted, values: [false]}
    - {rule: network-change, test: set, field: network_interfaces.associate_public_ip_address, when: {network_interfaces.associate_public_ip_address: [true]}}
    - {rule: network-change, test: changes, field: vpc_security_group_ids}
    - {rule: network-change, test: changes, field: network_interfaces.security_groups}
    - {rule: iam-change, test: changes, field: iam_instance_profile}
    - {rule: iam-change, test: leaves, field: metadata_options.http_tokens, values: [required]}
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
aws_fsx_lustre_file_system: {noun: file system, stateful: true, change: unclassified}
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
aws_organizations_policy: {noun: organisation policy, change: iam-change}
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
    - {rule: secret-in-source, test: literal, field: secret_string}
    - {rule: secret-in-source, test: literal, field: secret_binary}
aws_ssm_parameter:
  noun: parameter
  checks:
    - {rule: encryption-turned-off, test: leaves, field: type, values: [SecureString]}
    - {rule: secret-in-source, test: literal, field: value, when: {type: [SecureString]}}
    - {rule: secret-change, test: set, field: value, when: {type: [SecureString]}}
    - {rule: secret-change, test: set, field: value_wo_version, when: {type: [SecureString]}}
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
aws_cloudwatch_event_target: {}
aws_cloudwatch_log_metric_filter: {}
aws_cloudwatch_log_stream: {}
aws_cloudwatch_log_subscription_filter: {}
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
aws_sns_topic_subscription: {noun: subscription}
aws_kinesis_stream:
  noun: stream
  stateful: true
  checks:
    - {rule: encryption-turned-off, test: leaves, field: encryption_type, values: [KMS]}
    - {rule: retention-shortened, test: lowered, field: retention_period}
