# Only what holds data is listed, so that losing it blocks. No rule reads these types' values.

azurerm_cosmosdb_account: {noun: database, stateful: true, change: unclassified}
azurerm_key_vault: {noun: key vault, stateful: true, change: unclassified}
azurerm_key_vault_key: {noun: key, stateful: true, change: unclassified}
azurerm_kubernetes_cluster: {noun: cluster, stateful: true, change: unclassified}
azurerm_managed_disk: {noun: volume, stateful: true, change: unclassified}
azurerm_mssql_database: {noun: database, stateful: true, change: unclassified}
azurerm_mssql_server: {noun: database server, stateful: true, change: unclassified}
azurerm_mysql_flexible_server: {noun: database server, stateful: true, change: unclassified}
azurerm_postgresql_flexible_server: {noun: database server, stateful: true, change: unclassified}
azurerm_storage_account: {noun: storage account, stateful: true, change: unclassified}
azurerm_storage_container: {noun: bucket, stateful: true, change: unclassified}
