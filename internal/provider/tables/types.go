// Package tables holds the provider's types for table buckets, namespaces, databases, tables, their policies and replication.
package tables

import "terraform-provider-lakehouse/internal/provider/tfkit"

// Types returns every type of this area.
func Types() []tfkit.Type {
	return []tfkit.Type{
		bucketResource(), bucketDataSource(), bucketList(),
		namespaceResource(), namespaceList(),
		databaseResource(), databaseDataSource(), databaseList(),
		tableResource(), tableDataSource(), tableList(),
		bucketPolicyResource(), tablePolicyResource(), replicationResource(), replicationStatusDataSource(),
	}
}
