package lakeformation

import (
	"maps"
	"slices"
	"time"

	"lakehouse-sandbox/internal/wire"
)

const maxAdministrators = 30

// Settings is the API's DataLakeSettings.
type Settings struct {
	DataLakeAdmins                   []Principal
	ReadOnlyAdmins                   []Principal
	CreateDatabaseDefaultPermissions []PrincipalPermissions
	CreateTableDefaultPermissions    []PrincipalPermissions
	Parameters                       map[string]string
	TrustedResourceOwners            []string
	AllowExternalDataFiltering       bool
	AllowFullTableExternalDataAccess *bool `json:",omitempty"`
	ExternalDataFilteringAllowList   []Principal
	AuthorizedSessionTagValueList    []string `json:",omitempty"`
}

// OpenDefaults returns the default permissions that leave access to IAM alone.
func OpenDefaults() []PrincipalPermissions {
	return []PrincipalPermissions{{Principal{IAMAllowedPrincipals}, []Permission{All}}}
}

// NamesIAM reports whether default permissions give IAM_ALLOWED_PRINCIPALS anything.
func NamesIAM(defaults []PrincipalPermissions) bool {
	return slices.ContainsFunc(defaults, func(d PrincipalPermissions) bool {
		return d.Principal.ID == IAMAllowedPrincipals && len(d.Permissions) > 0
	})
}

// CheckDefaults refuses default permissions for anyone but IAM_ALLOWED_PRINCIPALS.
// That is documented for the account's settings, and assumed for catalogs and
// databases. An entry with no permissions gives nothing, and passes.
// https://docs.aws.amazon.com/lake-formation/latest/APIReference/API_DataLakeSettings.html
func CheckDefaults(defaults []PrincipalPermissions) error {
	for _, d := range defaults {
		if _, err := parsePermissions(d.Permissions); err != nil {
			return err
		}
		if len(d.Permissions) > 0 && d.Principal.ID != IAMAllowedPrincipals {
			return invalid("Default permissions can be given only to %s.", IAMAllowedPrincipals)
		}
	}
	return nil
}

func initialSettings(admin string) Settings {
	s := Settings{
		DataLakeAdmins:                   []Principal{{admin}},
		CreateDatabaseDefaultPermissions: OpenDefaults(),
		CreateTableDefaultPermissions:    OpenDefaults(),
		// A new account on AWS has this off, as it has no administrator.
		AllowFullTableExternalDataAccess: new(true),
	}
	s.fill()
	return s
}

// fill gives what was left out the values that AWS reads back. Documented:
// omitted lists are cleared. Assumed: omitted parameters are reset.
func (s *Settings) fill() {
	s.DataLakeAdmins = orEmpty(s.DataLakeAdmins)
	s.ReadOnlyAdmins = orEmpty(s.ReadOnlyAdmins)
	s.CreateDatabaseDefaultPermissions = orEmpty(s.CreateDatabaseDefaultPermissions)
	s.CreateTableDefaultPermissions = orEmpty(s.CreateTableDefaultPermissions)
	s.TrustedResourceOwners = orEmpty(s.TrustedResourceOwners)
	s.ExternalDataFilteringAllowList = orEmpty(s.ExternalDataFilteringAllowList)
	parameters := map[string]string{versionParameter: "1", "SET_CONTEXT": "TRUE"}
	maps.Copy(parameters, s.Parameters)
	s.Parameters = parameters
}

func orEmpty[T any](items []T) []T {
	if items == nil {
		return []T{}
	}
	return items
}

func (s *Settings) defaultNames() (names []string) {
	for kind, defaults := range map[string][]PrincipalPermissions{"database": s.CreateDatabaseDefaultPermissions, "table": s.CreateTableDefaultPermissions} {
		if NamesIAM(defaults) {
			names = append(names, IAMAllowedPrincipals+" "+kind+" ALL")
		}
	}
	return names
}

// Settings returns the account's settings, which the caller must not change.
func (s *Service) Settings() Settings { return s.settings }

// IsAdministrator reports whether a role or user is a data lake administrator by now.
func (s *Service) IsAdministrator(principal string) bool {
	from, ok := s.appointed[principal]
	return ok && !s.env.Now().Before(from)
}

// SeesEverything reports whether a principal is an administrator, read-only or not.
func (s *Service) SeesEverything(principal string) bool {
	return s.IsAdministrator(principal) || slices.Contains(s.settings.ReadOnlyAdmins, Principal{principal})
}

type settingsMessage struct {
	DataLakeSettings *Settings
}

func (s *Service) getSettings(*wire.Call, *inCatalog) (*settingsMessage, error) {
	return &settingsMessage{&s.settings}, nil
}

type putSettingsRequest struct {
	inCatalog
	settingsMessage
}

// putSettings replaces everything, and needs IAM's permission only (documented).
// Observed: a deleted role stays in the list, and writing it back fails.
// https://github.com/aws/aws-cdk/issues/19492
func (s *Service) putSettings(_ *wire.Call, in *putSettingsRequest) (*wire.Empty, error) {
	next := in.DataLakeSettings
	if next == nil {
		return nil, validation("Value null at 'dataLakeSettings' failed to satisfy constraint: Member must not be null")
	}
	for _, list := range []*[]Principal{&next.DataLakeAdmins, &next.ReadOnlyAdmins} {
		if len(*list) > maxAdministrators {
			return nil, lengthError("dataLakeSettings.dataLakeAdmins", 0, maxAdministrators)
		}
		var distinct []Principal
		for _, p := range *list {
			if !iamPrincipalPattern.MatchString(p.ID) && !samlPattern.MatchString(p.ID) || s.foreignIdentity(p.ID) {
				return nil, errPrincipal(p.ID)
			}
			if err := s.checkPrincipal(p.ID); err != nil {
				return nil, err
			}
			if !slices.Contains(distinct, p) {
				distinct = append(distinct, p)
			}
		}
		*list = distinct
	}
	for _, p := range next.ReadOnlyAdmins {
		if slices.Contains(next.DataLakeAdmins, p) {
			return nil, invalid("Principal %s cannot be both a data lake administrator and a read-only administrator.", p.ID)
		}
	}
	if err := CheckDefaults(slices.Concat(next.CreateDatabaseDefaultPermissions, next.CreateTableDefaultPermissions)); err != nil {
		return nil, err
	}
	_, versionGiven := next.Parameters[versionParameter]
	next.fill()
	// Documented: version 5 cannot be undone. Assumed: leaving the parameter out keeps it.
	switch v := next.Parameters[versionParameter]; {
	case len(v) != 1 || v < "1" || v > "5":
		return nil, invalid("Invalid CROSS_ACCOUNT_VERSION: %s", v)
	case s.settings.version() < versionWildcards:
	case !versionGiven:
		next.Parameters[versionParameter] = s.settings.Parameters[versionParameter]
	case next.version() < versionWildcards:
		return nil, invalid("CROSS_ACCOUNT_VERSION cannot be downgraded from %d.", versionWildcards)
	}

	appointed := map[string]time.Time{}
	for _, p := range next.DataLakeAdmins {
		from, ok := s.appointed[p.ID]
		if !ok {
			from = s.env.Now().Add(switchAdminPropagation.Get(s.env))
		}
		appointed[p.ID] = from
	}
	s.settings, s.appointed = *next, appointed
	return nil, nil
}
