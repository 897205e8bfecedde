# Only what holds data is listed, so that losing it blocks. No rule reads these types' values.

google_alloydb_cluster: {noun: database cluster, stateful: true, change: unclassified}
google_bigquery_dataset: {noun: dataset, stateful: true, change: unclassified}
google_bigquery_table: {noun: table, stateful: true, change: unclassified}
google_bigtable_instance: {noun: database, stateful: true, change: unclassified}
google_compute_disk: {noun: volume, stateful: true, change: unclassified}
google_container_cluster: {noun: cluster, stateful: true, change: unclassified}
google_filestore_instance: {noun: file system, stateful: true, change: unclassified}
google_kms_crypto_key: {noun: key, stateful: true, change: unclassified}
google_secret_manager_secret: {noun: secret, stateful: true, change: unclassified}
google_spanner_database: {noun: database, stateful: true, change: unclassified}
google_spanner_instance: {noun: database, stateful: true, change: unclassified}
google_sql_database: {noun: database, stateful: true, change: unclassified}
google_sql_database_instance: {noun: database, stateful: true, change: unclassified}
google_storage_bucket: {noun: bucket, stateful: true, change: unclassified}
