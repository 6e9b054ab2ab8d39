package sharing

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"terraform-provider-lakehouse/internal/access"
	"terraform-provider-lakehouse/internal/aws/fault"
	"terraform-provider-lakehouse/internal/catalog"
	"terraform-provider-lakehouse/internal/lakeformation"
	"terraform-provider-lakehouse/internal/policy"
	"terraform-provider-lakehouse/internal/principal"
)

// Obstacle is a reason why AWS would refuse a share, or accept it and deliver nothing.
type Obstacle struct {
	Summary string
	// Err has the cure.
	Err error
}

// Survey is what a share meets in the owner's account.
type Survey struct {
	Obstacles []Obstacle
	// Unchecked says why there may be more, or is nil.
	Unchecked error

	// hybrid is nil if it is not known whether the share needs opt-ins.
	hybrid *bool
	// notAdmin has the cure if the caller is certainly not an administrator.
	notAdmin error
}

// NeedsOptIns reports whether the share is known to lie in a location in hybrid mode.
func (s Survey) NeedsOptIns() bool { return s.hybrid != nil && *s.hybrid }

// Moment says which state of the account a Survey is about.
type Moment int

// The moments. Only the last reads afresh.
const (
	AtRefresh Moment = iota
	// AfterPlan counts what this process has planned so far as done.
	AfterPlan
	AtApply
)

// Survey checks what a share needs. Only a refresh, which writes nothing, takes any caller.
func (s *Service) Survey(ctx context.Context, share Share, when Moment) Survey {
	survey := s.prerequisites(ctx, share, when)
	if survey.notAdmin != nil && (when == AtApply || when == AfterPlan && !s.ExpectedAdmin.Load()) {
		survey.add("Only an administrator can share", survey.notAdmin)
	}
	return survey
}

// SurveyGrant is Survey for the plan of a plain grant to another account, which anybody with the grant option can make.
func (s *Service) SurveyGrant(ctx context.Context, share Share) Survey {
	return s.prerequisites(ctx, share, AfterPlan)
}

// prerequisites follows https://docs.aws.amazon.com/lake-formation/latest/dg/cross-account-prereqs.html.
func (s *Service) prerequisites(ctx context.Context, share Share, when Moment) (survey Survey) {
	q := access.Query{Target: s.lake.Renames.Undo().Target(share.Target), Principals: share.Recipients, Shared: when != AtApply}
	known := true
	if when == AfterPlan {
		q.Changes, known = s.Expected.Changes()
	}
	var standing access.Standing
	var standingErr error
	// Searching for what a tag policy matches costs too much for every refresh.
	if known && (when != AtRefresh || share.Target.Kind != lakeformation.KindTagPolicy) {
		if standing, standingErr = s.access.Standing(ctx, q); standingErr == nil {
			survey.hybrid = &standing.Hybrid
			survey.Obstacles = share.standingObstacles(standing)
		}
	}

	settings, settingsErr := s.settings(ctx, when)
	if settingsErr == nil {
		survey.notAdmin = s.lake.RequireAdminIn(settings)
	}
	version := lakeformation.OptionsOf(settings).CrossAccountVersion
	if when != AtApply {
		version = max(version, s.ExpectedVersion.Load())
	}
	if least, why := share.leastVersion(standing.Hybrid); settingsErr == nil && version < least {
		survey.add("Cross-account version too low", fault.Needing(fmt.Errorf(
			"%s needs cross-account version %d, and the account has version %d", why, least, version), fault.NeedsCrossAccountVersion))
	}

	document, policyErr := s.glue.ResourcePolicy(ctx)
	if errors.Is(policyErr, fault.ErrNotFound) {
		policyErr = nil
	}
	if err := share.checkCatalogPolicy(s.scope, policy.Decode(document)); err != nil {
		survey.add("The catalog's resource policy blocks sharing", err)
	}

	managed, keyErr := s.glue.UsesManagedKey(ctx)
	if managed {
		survey.add("The catalog's encryption key cannot be shared", errors.New("the Data Catalog is encrypted with the key "+
			"that AWS manages for Glue, which no other account may use; encrypt it with a key of your own, and let the recipients decrypt with that"))
	}
	survey.Unchecked = errors.Join(standingErr, settingsErr, policyErr, keyErr)
	return survey
}

func (s *Survey) add(summary string, err error) {
	s.Obstacles = append(s.Obstacles, Obstacle{summary, err})
}

func (s *Service) settings(ctx context.Context, when Moment) (lakeformation.Settings, error) {
	if when == AtApply {
		return s.lake.Settings(ctx)
	}
	return s.lake.CachedSettings(ctx)
}

func (s Share) leastVersion(hybrid bool) (version int64, why string) {
	switch {
	case s.Target.Catalog.IsS3Tables():
		return lakeformation.HybridVersion, "sharing from a table bucket"
	case hybrid:
		return lakeformation.HybridVersion, "sharing from a location in hybrid mode"
	case s.Target.Kind == lakeformation.KindTagPolicy:
		return lakeformation.DirectVersion, "sharing by LF-tags"
	case slices.ContainsFunc(s.Recipients, func(p principal.ID) bool { return !p.IsAccounts() }):
		return lakeformation.DirectVersion, "sharing with a role or user"
	}
	return lakeformation.FirstVersion, ""
}

func (s Share) standingObstacles(standing access.Standing) []Obstacle {
	var survey Survey
	onFiles := s.permissions().Intersect(lakeformation.Permissions{lakeformation.All, lakeformation.Delete, lakeformation.Insert, lakeformation.Select})
	inIAMMode := slices.ContainsFunc(standing.Unregistered, func(t lakeformation.Target) bool { return t.Catalog.IsS3Tables() })
	if len(standing.Unregistered) > 0 && (len(onFiles) > 0 || inIAMMode) {
		needs := fault.NeedsRegistration
		if inIAMMode {
			needs = fault.NeedsGovernedTableBuckets
		}
		survey.add("Shared data is not registered", fault.Needing(fmt.Errorf("another account reads only with Lake Formation's "+
			"credentials, and no registered location holds the files of %s", lakeformation.List(standing.Unregistered)), needs))
	}
	if len(standing.Open) > 0 && !inIAMMode {
		survey.add("IAM_ALLOWED_PRINCIPALS is in the way", fault.Needing(fmt.Errorf("another account is refused what is open to IAM, "+
			"or opens its new tables to IAM, unless it is opted in on a location in hybrid mode; that holds for %s",
			lakeformation.List(standing.Open)), fault.NeedsEnforcement))
	}
	return survey.Obstacles
}

// checkCatalogPolicy follows https://docs.aws.amazon.com/lake-formation/latest/dg/hybrid-cross-account.html.
func (s Share) checkCatalogPolicy(scope catalog.Scope, document string) error {
	parsed, err := policy.Parse(document)
	if err != nil {
		return nil //nolint:nilerr // no policy blocks nothing, and AWS stores none that cannot be read
	}
	const service, action = "ram.amazonaws.com", "glue:ShareResource"
	everything := []string{scope.ARN("glue", "catalog"), scope.ARN("glue", "database/*"), scope.ARN("glue", "table/*/*")}
	needed := everything
	if s.Target.Database != "" {
		needed = []string{everything[0], scope.DatabaseARN(s.Target.Catalog, s.Target.Database), tableARN(scope, s.Target)}
	}
	blocked := slices.DeleteFunc(slices.Clone(needed), func(arn string) bool { return parsed.AllowsService(service, action, arn) != policy.No })
	if len(blocked) == 0 {
		return nil
	}
	resources, _ := json.Marshal(everything)
	return fault.WithCure(fmt.Errorf("the Data Catalog has a resource policy that does not allow %s to %s on %s, "+
		"so AWS would accept the grant and the recipient would get nothing", action, service, lakeformation.List(blocked)),
		fault.Cure{Text: fmt.Sprintf("Add this statement to the policy, in an apply of its own, and save it with EnableHybrid set to TRUE:\n\n"+
			`  {"Effect": "Allow", "Principal": {"Service": %q}, "Action": %q, "Resource": %s}`, service, action, resources)})
}

// tableARN is that of a target's table, or a pattern for all that its database has.
func tableARN(scope catalog.Scope, target lakeformation.Target) string {
	name := target.TableName()
	if name.Name == "" {
		name.Name = "*"
	}
	return scope.TableARN(name)
}
