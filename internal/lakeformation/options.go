package lakeformation

import (
	"context"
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
	// Remove has the flags to turn off, as true, and the entries to take off each list.
	Remove Options
}

// Parts names each flag that is on, and each entry.
func (o Options) Parts() (parts []string) {
	o.keep(func(part string) bool {
		parts = append(parts, part)
		return true
	})
	return parts
}

// keep is o with only some of its Parts.
func (o Options) keep(keeps func(part string) bool) Options {
	flag := func(name string, value *bool) *bool { return new(aws.ToBool(value) && keeps("the setting for "+name)) }
	list := func(name string, entries []string) []string {
		return slices.DeleteFunc(slices.Clone(entries), func(entry string) bool { return !keeps(name + " " + entry) })
	}
	o.FullTableAccess, o.Filtering = flag("full table access", o.FullTableAccess), flag("external data filtering", o.Filtering)
	o.TrustedOwners = list("the trusted resource owner", o.TrustedOwners)
	o.FilteringAccounts = list("external data filtering by account", o.FilteringAccounts)
	o.SessionTagValues = list("the session tag value", o.SessionTagValues)
	return o
}

// EditOptions makes an edit. It does not remove what another call to it has set, so a setting
// can pass from one resource to another within an apply, whichever of them runs first.
func (s *Service) EditOptions(ctx context.Context, e OptionsEdit) error {
	for _, part := range e.Set.Parts() {
		s.claims.Store(part, true)
	}
	return s.UpdateSettings(ctx, func(settings *Settings) bool {
		return OptionsEdit{e.Set, e.Remove.keep(func(part string) bool { return !s.claimed(part) })}.Apply(settings)
	})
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
	setFlag := func(flag **bool, value, remove *bool) {
		if aws.ToBool(remove) {
			value = new(false)
		}
		if value != nil && *value != aws.ToBool(*flag) {
			*flag, changed = value, true
		}
	}
	setFlag(&settings.AllowFullTableExternalDataAccess, e.Set.FullTableAccess, e.Remove.FullTableAccess)
	setFlag(&settings.AllowExternalDataFiltering, e.Set.Filtering, e.Remove.Filtering)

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
