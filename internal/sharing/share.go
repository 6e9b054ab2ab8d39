package sharing

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"terraform-provider-lakehouse/internal/aws/fault"
	"terraform-provider-lakehouse/internal/catalog"
	"terraform-provider-lakehouse/internal/lakeformation"
	"terraform-provider-lakehouse/internal/principal"
)

// Kinds are the kinds of target that can be shared.
var Kinds = []lakeformation.Kind{
	lakeformation.KindDatabase, lakeformation.KindAllTables, lakeformation.KindTable,
	lakeformation.KindColumns, lakeformation.KindDataFilter, lakeformation.KindTagPolicy,
}

var reading = lakeformation.Permissions{lakeformation.Describe, lakeformation.Select}

// Share is what an owner gives other accounts. A database stands for its tables too.
type Share struct {
	Target     lakeformation.Target `json:"target"`
	Recipients []principal.ID       `json:"recipients"`
	// Permissions is nil for those of SELECT and DESCRIBE that fit.
	Permissions lakeformation.Permissions `json:"permissions"`
}

// ParseShare reads a target's id with the field recipients, and perhaps permissions.
func ParseShare(scope catalog.Scope, id string) (Share, error) {
	target, fields, err := lakeformation.ParseTarget(scope, id, Kinds, "recipients", "permissions")
	if err != nil {
		return Share{}, err
	}
	recipients, recipientsErr := principal.ParseAll(fields["recipients"])
	permissions, permissionsErr := lakeformation.ParsePermissions(fields["permissions"])
	if len(fields["recipients"]) == 0 {
		recipientsErr = errors.New("recipients is missing")
	}
	share := Share{Target: target, Recipients: recipients, Permissions: permissions}
	return share, errors.Join(recipientsErr, permissionsErr, share.Check(scope.Account))
}

// ParseRecipient reads an account, an organization, an organizational unit, or a role or user.
func ParseRecipient(text string) (principal.ID, error) {
	p, err := principal.Parse(text)
	if _, _, _, isIAM := p.IAM(); err == nil && !isIAM && !p.IsAccounts() {
		return "", fmt.Errorf("%s cannot receive a share; give another account's id, or the ARN of an organization, "+
			"an organizational unit, or another account's role or user", p)
	}
	return p, err
}

// CheckWritten finds the faults that need no account, in a share of which any part may be unknown.
func CheckWritten(target lakeformation.Spec, recipients []principal.ID, permissions lakeformation.Permissions) error {
	if len(target.ExcludedColumns) > 0 && slices.ContainsFunc(recipients, principal.ID.IsAccounts) {
		return fault.At(fault.Argument("target", "excluded_columns"), errors.New("an account needs the grant option to pass a share on, "+
			"and AWS gives none with excluded_columns; name the columns to share in columns"))
	}
	if target.TagPolicy != nil && target.TagPolicy.Expression != "" && slices.ContainsFunc(recipients, principal.ID.IsAccounts) {
		return fault.At(fault.Argument("target", "tag_policy", "expression"), errors.New("another account cannot read a named expression, "+
			"and so cannot tell which tables it may pass on; write the expression's keys and values in tags"))
	}
	if target.Kind() == lakeformation.KindDatabase {
		permissions = permissions.Minus(lakeformation.Permissions{lakeformation.Delete, lakeformation.Insert, lakeformation.Select})
	}
	if err := target.CheckPermissions(permissions); err != nil {
		return fault.At(fault.Argument("permissions"), err)
	}
	return nil
}

// Check finds the faults that need only the owner's account id.
func (s Share) Check(account string) error {
	if owner := s.Target.Catalog.Account; owner != account {
		return fault.At(fault.Argument("target", "catalog"), fmt.Errorf("the target belongs to account %s, "+
			"and only its owner can share it; use a provider configuration for that account", owner))
	}
	if i := slices.IndexFunc(s.Recipients, func(p principal.ID) bool { return !p.IsOutside(account) }); i >= 0 {
		return fault.Needing(fault.At(fault.Argument("recipients"),
			fmt.Errorf("%s is in the owner's own account, and needs only a grant", s.Recipients[i])), fault.NeedsGrant)
	}
	onTarget := s.Target
	if onTarget.ResourceType == lakeformation.KindDatabase {
		onTarget.Kind = lakeformation.KindDatabase
	}
	if err := onTarget.CheckRecipients(account, s.Recipients, s.Permissions); err != nil {
		return fault.At(fault.Argument("permissions"), err)
	}
	return nil
}

func (s Share) permissions() lakeformation.Permissions {
	if s.Permissions == nil {
		return reading
	}
	return s.Permissions
}

func (s Share) database() lakeformation.Target {
	return lakeformation.DatabaseTarget(s.Target.Catalog, s.Target.Database)
}

// tables is the target of the grant on tables.
func (s Share) tables() lakeformation.Target {
	if s.Target.Kind == lakeformation.KindDatabase {
		return lakeformation.AllTablesTarget(s.Target.Catalog, s.Target.Database)
	}
	return s.Target
}

// Grants is every grant that the share needs. A whole account gets the grant option, without
// which nobody in it could read: https://docs.aws.amazon.com/lake-formation/latest/dg/cross-account-read-data.html.
func (s Share) Grants() (grants []lakeformation.Grant) {
	add := func(target lakeformation.Target, permissions lakeformation.Permissions) {
		for _, recipient := range s.Recipients {
			g := lakeformation.Grant{Principal: recipient, Target: target, Permissions: permissions.Intersect(target.Fitting())}
			if recipient.IsAccounts() {
				g.Grantable = g.Permissions
			}
			grants = append(grants, g)
		}
	}
	describe := lakeformation.Permissions{lakeformation.Describe}
	add(s.tables(), s.permissions())
	switch s.Target.Kind {
	case lakeformation.KindDatabase:
		add(s.Target, s.permissions().Union(describe))
	case lakeformation.KindAllTables:
		add(s.database(), describe)
	default:
	}
	// With these, the receiver can grant on by the same tags.
	for _, key := range slices.Sorted(maps.Keys(s.Target.Tags)) {
		add(lakeformation.Target{Kind: lakeformation.KindTag, Catalog: s.Target.Catalog, TagKey: key, TagValues: s.Target.Tags[key]}, describe)
	}
	return lakeformation.Merge(grants)
}

// ChangesCarrier reports whether an edit from an old share moves its tables to another kind of RAM share:
// https://github.com/aws/aws-lakeformation-best-practices, under data-sharing.
func (s Share) ChangesCarrier(old Share) bool {
	return s.tables().Object().Kind != old.tables().Object().Kind &&
		slices.ContainsFunc(s.Recipients, func(p principal.ID) bool { return slices.Contains(old.Recipients, p) })
}

// OwnGrants is Grants without those on LF-tags, which several shares may need.
func (s Share) OwnGrants() []lakeformation.Grant { return slices.DeleteFunc(s.Grants(), isOnTag) }

func isOnTag(g lakeformation.Grant) bool { return g.Target.Kind == lakeformation.KindTag }

// holdings is what the share needs. In hybrid mode a table's opt-in counts only beside one on its database:
// https://docs.aws.amazon.com/lake-formation/latest/dg/notes-hybrid.html.
func (s Share) holdings(hybrid bool) Holdings {
	h := Holdings{Grants: s.Grants()}
	if hybrid && s.Target.Kind != lakeformation.KindTagPolicy {
		for _, target := range []lakeformation.Target{s.database(), s.tables().Object()} {
			h.OptIns = append(h.OptIns, lakeformation.OptInSet{Principals: s.Recipients, Target: target}.OptIns()...)
		}
	}
	return h
}

// SharesAmong describes as shares the grants that an account has made to others.
func SharesAmong(account string, grants []lakeformation.Grant) (shares []Share) {
	grants = slices.DeleteFunc(slices.Clone(grants), func(g lakeformation.Grant) bool {
		_, err := ParseRecipient(string(g.Principal))
		return err != nil || !g.Principal.IsOutside(account) || g.Target.Catalog.Account != account
	})
	for _, set := range lakeformation.GrantSets(grants) {
		share := Share{Target: set.Target, Recipients: set.Principals, Permissions: set.Permissions}
		if set.Target.Kind == lakeformation.KindDatabase || !slices.Contains(Kinds, set.Target.Kind) {
			continue
		}
		if slices.Equal(set.Permissions, reading.Intersect(set.Target.Fitting())) {
			share.Permissions = nil
		}
		if set.Target.Kind == lakeformation.KindAllTables && share.Permissions == nil {
			share.Target = share.database()
		}
		shares = append(shares, share)
	}
	return shares
}
