package lakeformation

import (
	"maps"
	"slices"
	"strconv"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/lakeformation/types"

	"terraform-provider-lakehouse/internal/principal"
)

// The cross-account versions: https://docs.aws.amazon.com/lake-formation/latest/dg/optimize-ram.html.
const (
	FirstVersion = 1
	// DirectVersion shares with roles, and by LF-tags, through RAM.
	DirectVersion = 3
	// HybridVersion shares in hybrid mode, and from federated catalogs.
	HybridVersion = 4
	// LastVersion cannot be left again.
	LastVersion = 5

	versionParameter = "CROSS_ACCOUNT_VERSION"
)

// Options are the data lake settings for other accounts and for outside engines.
type Options struct {
	CrossAccountVersion int64
	// In an edit, nil leaves a flag as it is.
	FullTableAccess, Filtering *bool

	TrustedOwners, FilteringAccounts, SessionTagValues []string
}

// OptionsOf has both flags set.
func OptionsOf(settings Settings) Options {
	version, _ := strconv.ParseInt(settings.Parameters[versionParameter], 10, 64)
	o := Options{
		CrossAccountVersion: max(version, FirstVersion),
		FullTableAccess:     new(aws.ToBool(settings.AllowFullTableExternalDataAccess)),
		Filtering:           new(aws.ToBool(settings.AllowExternalDataFiltering)),
		TrustedOwners:       settings.TrustedResourceOwners,
		SessionTagValues:    settings.AuthorizedSessionTagValueList,
	}
	for _, listed := range settings.ExternalDataFilteringAllowList {
		o.FilteringAccounts = append(o.FilteringAccounts, string(PrincipalFromAWS(&listed)))
	}
	return o
}

// OptionsEdit changes some Options, and leaves every other setting and parameter.
type OptionsEdit struct {
	// Set has the lowest version wanted, the flags to write, and the entries to add to each list.
	Set Options
	// Remove has the entries to take off each list.
	Remove Options
}

// Apply is an edit for [Service.UpdateSettings].
func (e OptionsEdit) Apply(settings *Settings) (changed bool) {
	now := OptionsOf(*settings)
	if e.Set.CrossAccountVersion > now.CrossAccountVersion {
		parameters := map[string]string{}
		maps.Copy(parameters, settings.Parameters)
		parameters[versionParameter] = strconv.FormatInt(e.Set.CrossAccountVersion, 10)
		settings.Parameters, changed = parameters, true
	}
	setFlag := func(flag **bool, value *bool) {
		if value != nil && *value != aws.ToBool(*flag) {
			*flag, changed = value, true
		}
	}
	setFlag(&settings.AllowFullTableExternalDataAccess, e.Set.FullTableAccess)
	setFlag(&settings.AllowExternalDataFiltering, e.Set.Filtering)

	edited := func(list, add, remove []string) []string {
		next := slices.DeleteFunc(slices.Clone(list), func(entry string) bool { return slices.Contains(remove, entry) })
		for _, entry := range add {
			if !slices.Contains(next, entry) {
				next = append(next, entry)
			}
		}
		changed = changed || !slices.Equal(list, next)
		return next
	}
	settings.TrustedResourceOwners = edited(now.TrustedOwners, e.Set.TrustedOwners, e.Remove.TrustedOwners)
	settings.AuthorizedSessionTagValueList = edited(now.SessionTagValues, e.Set.SessionTagValues, e.Remove.SessionTagValues)
	if accounts := edited(now.FilteringAccounts, e.Set.FilteringAccounts, e.Remove.FilteringAccounts); !slices.Equal(accounts, now.FilteringAccounts) {
		settings.ExternalDataFilteringAllowList = []types.DataLakePrincipal{}
		for _, account := range accounts {
			settings.ExternalDataFilteringAllowList = append(settings.ExternalDataFilteringAllowList, *principalToAWS(principal.ID(account)))
		}
	}
	return changed
}
