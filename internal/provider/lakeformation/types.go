// Package lakeformation holds the provider's types for Lake Formation: grants, tags, filters,
// locations, enforcement, sharing and access reports.
package lakeformation

import "terraform-provider-lakehouse/internal/provider/tfkit"

// Types returns every type of this area.
func Types() []tfkit.Type {
	return []tfkit.Type{
		grantResource(), grantList(),
		exclusiveResource(),
		optInResource(), optInList(),
		tagResource(), tagList(),
		assignmentResource(),
		expressionResource(),
		filterResource(),
		locationResource(),
		adminResource(),
		settingsResource(), settingsDataSource(),
		shareResource(), shareList(),
		linkResource(), linkList(),
		enforcementResource(),
		accessDataSource(),
		callerDataSource(),
	}
}
