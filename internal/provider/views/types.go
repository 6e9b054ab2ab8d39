// Package views holds the provider's types for views, materialized views and their refresh.
package views

import "terraform-provider-lakehouse/internal/provider/tfkit"

// Types returns every type of this area.
func Types() []tfkit.Type {
	return []tfkit.Type{
		viewResource(), viewDataSource(), viewList(),
		mvResource(), mvDataSource(), mvList(), refreshResource(), refreshAction(),
	}
}
