package lakeformation

import (
	"encoding/json"
	"iter"
	"maps"
	"regexp"
	"slices"
	"strings"

	"lakehouse-sandbox/internal/iam"
	"lakehouse-sandbox/internal/wire"
)

const (
	servicePrincipal  = iam.LakeFormationService
	serviceRoleName   = iam.LakeFormationRoleName
	serviceRolePath   = iam.LakeFormationRolePath
	serviceRolePolicy = "LakeFormationDataAccessPolicyForS3"
	maxLocations      = 10000
)

var (
	s3LocationPattern  = regexp.MustCompile(`^arn:aws[a-z-]*:s3:::[a-z0-9][a-z0-9.-]+[a-z0-9](/.*)?$`)
	tableBucketPattern = regexp.MustCompile(`^arn:aws[a-z-]*:s3tables:[a-z0-9-]+:\d{12}:bucket/(\*|[a-z0-9-]+)$`)
)

// Registration is the API's ResourceInfo.
type Registration struct {
	ResourceArn                  string
	RoleArn                      string
	LastModified                 wire.Time
	WithFederation               bool
	HybridAccessEnabled          bool
	WithPrivilegedAccess         bool
	ExpectedResourceOwnerAccount string `json:",omitempty"`

	// registrant is who registered the location.
	registrant string
}

// trimLocation is assumed: a trailing slash names the same location.
func trimLocation(arn string) string { return strings.TrimRight(arn, "/") }

// LocationARN returns the ARN of an s3:// URL. Anything else comes back as it is.
func (s *Service) LocationARN(location string) string {
	for _, scheme := range []string{"s3://", "s3a://", "s3n://"} {
		if path, ok := strings.CutPrefix(location, scheme); ok {
			return trimLocation(s.env.S3ARN(path))
		}
	}
	return location
}

// prefixes yields a location's ARN and then each one that covers it.
func prefixes(arn string) iter.Seq[string] {
	return func(yield func(string) bool) {
		if tableBucketPattern.MatchString(arn) {
			_ = yield(arn) && yield(arn[:strings.LastIndex(arn, "/")]+"/*")
			return
		}
		for arn != "" && yield(arn) {
			arn = arn[:max(strings.LastIndex(arn, "/"), 0)]
		}
	}
}

// Registration returns the nearest registration that covers an S3 or table bucket ARN.
func (s *Service) Registration(arn string) (Registration, bool) {
	for prefix := range prefixes(arn) {
		if r := s.locations[prefix]; r != nil {
			return *r, true
		}
	}
	return Registration{}, false
}

// Vend returns the identity with which a caller reaches a registered location.
// Documented: that takes lakeformation:GetDataAccess, and a role that trusts Lake Formation.
func (s *Service) Vend(caller wire.Caller, r Registration) (wire.Caller, error) {
	if err := s.iam.Home(caller).Authorize(caller, "lakeformation:GetDataAccess", "*"); err != nil {
		return wire.Caller{}, err
	}
	return s.RegisteredRole(r)
}

// RegisteredRole returns a session of the role that a location is registered with.
func (s *Service) RegisteredRole(r Registration) (wire.Caller, error) {
	role, err := s.iam.AssumeForService(r.RoleArn, servicePrincipal, "AWSLF-00-AT-"+s.account)
	if err != nil {
		return wire.Caller{}, denied("Unable to assume role. Please verify Lake Formation has access to role %s", r.RoleArn)
	}
	return role, nil
}

type registerRequest struct {
	Registration
	UseServiceLinkedRole bool
}

func (s *Service) serviceRoleARN() string { return s.env.IAMARN("role/" + serviceRolePath) }

func (s *Service) checkRegistration(c *wire.Call, r *Registration) error {
	tableBucket := tableBucketPattern.MatchString(r.ResourceArn)
	switch {
	case !tableBucket && !s3LocationPattern.MatchString(r.ResourceArn):
		return invalid("Un-supported resource arn format: %s", r.ResourceArn)
	case tableBucket && r.HybridAccessEnabled && !switchHybridS3Tables.Get(s.env):
		return invalid("Hybrid access mode is not supported for S3 Tables.")
	case r.RoleArn == s.serviceRoleARN() && tableBucket:
		return invalid("The service-linked role cannot be used to register S3 Tables.")
	case r.RoleArn == s.serviceRoleARN() && s.iam.PrincipalID(r.RoleArn) == "":
		return s.iam.AuthorizeLakeFormationRole(c.Caller)
	case r.RoleArn == s.serviceRoleARN():
		return nil
	case !strings.Contains(r.RoleArn, ":role/") || s.iam.CheckPrincipal(r.RoleArn) != nil:
		return errPrincipal(r.RoleArn)
	}
	if registerNeedsGetRole.Get(s.env) {
		if err := s.iam.Authorize(c.Caller, "iam:GetRole", r.RoleArn); err != nil {
			return err
		}
	}
	return s.iam.PassRole(c.Caller, r.RoleArn, servicePrincipal)
}

var registerNeedsGetRole = wire.BoolSwitch("lf_register_needs_get_role", false,
	"Registering a location needs iam:GetRole on its role, as well as iam:PassRole.")

// registerResource needs IAM's permissions only (documented).
func (s *Service) registerResource(c *wire.Call, in *registerRequest) (*wire.Empty, error) {
	r := in.Registration
	r.ResourceArn, r.LastModified, r.registrant = trimLocation(r.ResourceArn), s.env.Timestamp(), c.Caller.ARN
	switch {
	case in.UseServiceLinkedRole && (r.RoleArn == "" || r.RoleArn == s.serviceRoleARN()):
		r.RoleArn = s.serviceRoleARN()
	case in.UseServiceLinkedRole || r.RoleArn == "":
		return nil, invalid("Exactly one of RoleArn and UseServiceLinkedRole must be specified.")
	}
	if r.WithPrivilegedAccess {
		if err := s.iam.Authorize(c.Caller, "lakeformation:RegisterResourceWithPrivilegedAccess", "*"); err != nil {
			return nil, err
		}
	}
	if err := s.checkRegistration(c, &r); err != nil {
		return nil, err
	}
	switch {
	case s.locations[r.ResourceArn] != nil:
		return nil, failure("AlreadyExistsException", "Resource is already registered") // observed
	case len(s.locations) >= maxLocations:
		return nil, overLimit("The limit of %d registered paths has been reached.", maxLocations)
	}
	s.locations[r.ResourceArn] = &r
	if r.RoleArn == s.serviceRoleARN() {
		return nil, s.editServiceRole(func(paths []string) []string { return append(paths, r.ResourceArn) })
	}
	return nil, nil
}

// editServiceRole reads, waits and writes, so that overlapping calls lose updates as observed.
// https://github.com/hashicorp/terraform-provider-aws/issues/49685
func (s *Service) editServiceRole(edit func([]string) []string) error {
	paths := edit(slices.Clone(s.serviceRolePaths))
	s.pause()
	s.serviceRolePaths = paths
	if _, err := s.iam.PutRole(serviceRolePath, iam.Trusting(servicePrincipal)); err != nil {
		return err
	}
	if len(paths) == 0 {
		return s.iam.PutRolePolicy(serviceRoleName, serviceRolePolicy, "")
	}
	var objects, buckets []string
	for _, path := range paths {
		bucket, _, _ := strings.Cut(path, "/")
		objects, buckets = append(objects, path+"/*"), append(buckets, bucket)
	}
	slices.Sort(buckets)
	type statement struct {
		Sid, Effect      string
		Action, Resource []string
	}
	document, err := json.Marshal(struct {
		Version   string
		Statement []statement
	}{"2012-10-17", []statement{
		{"LakeFormationDataAccessPermissionsForS3", "Allow", []string{"s3:PutObject", "s3:GetObject", "s3:DeleteObject"}, objects},
		{"LakeFormationDataAccessPermissionsForS3ListBucket", "Allow", []string{"s3:ListBucket"}, slices.Compact(buckets)},
	}})
	if err != nil {
		return err
	}
	return s.iam.PutRolePolicy(serviceRoleName, serviceRolePolicy, string(document))
}

type locationRequest struct{ ResourceArn string }

func (s *Service) registered(arn string) (*Registration, error) {
	if r := s.locations[trimLocation(arn)]; r != nil {
		return r, nil
	}
	return nil, notFound("Entity not found")
}

type updateResourceRequest struct {
	ResourceArn, RoleArn                string
	WithFederation, HybridAccessEnabled *bool
	ExpectedResourceOwnerAccount        string
}

// updateResource is assumed to keep the flags that are left out. Documented:
// a registration with the service-linked role cannot be edited.
func (s *Service) updateResource(c *wire.Call, in *updateResourceRequest) (*wire.Empty, error) {
	if in.RoleArn == "" {
		return nil, validation("Value null at 'roleArn' failed to satisfy constraint: Member must not be null")
	}
	r, err := s.registered(in.ResourceArn)
	if err != nil {
		return nil, err
	}
	if r.RoleArn == s.serviceRoleARN() || in.RoleArn == s.serviceRoleARN() {
		return nil, invalid("Resource managed by Service Linked Role cannot be updated.")
	}
	next := *r
	next.RoleArn, next.LastModified = in.RoleArn, s.env.Timestamp()
	if in.WithFederation != nil {
		next.WithFederation = *in.WithFederation
	}
	if in.HybridAccessEnabled != nil {
		next.HybridAccessEnabled = *in.HybridAccessEnabled
	}
	if in.ExpectedResourceOwnerAccount != "" {
		next.ExpectedResourceOwnerAccount = in.ExpectedResourceOwnerAccount
	}
	if err := s.checkRegistration(c, &next); err != nil {
		return nil, err
	}
	*r = next
	return nil, nil
}

// deregisterResource is assumed to end the grants on locations that are no longer covered.
func (s *Service) deregisterResource(_ *wire.Call, in *locationRequest) (*wire.Empty, error) {
	r, err := s.registered(in.ResourceArn)
	if err != nil {
		return nil, err
	}
	var reply error
	serviceRole := r.RoleArn == s.serviceRoleARN() && s.iam.CheckPrincipal(r.RoleArn) == nil
	if serviceRole && len(keep(slices.Collect(maps.Values(s.locations)), func(o *Registration) bool { return o.RoleArn == r.RoleArn })) == 1 {
		// The text is observed; what becomes of the location is not.
		reply = invalid("Must manually delete service-linked role to deregister last S3 location.")
		if switchLastLocation.Get(s.env) == "kept" {
			return nil, reply
		}
	}
	delete(s.locations, r.ResourceArn)
	s.grants.removeWhere(func(g *grant) bool {
		if g.target.kind != kindLocation {
			return false
		}
		_, covered := s.Registration(g.target.name)
		return !covered
	})
	without := func(paths []string) []string { return keep(paths, func(p string) bool { return p != r.ResourceArn }) }
	if !serviceRole {
		s.serviceRolePaths = without(s.serviceRolePaths)
	} else if err := s.editServiceRole(without); err != nil {
		return nil, err
	}
	return nil, reply
}

type describeResourceReply struct{ ResourceInfo *Registration }

func (s *Service) describeResource(_ *wire.Call, in *locationRequest) (*describeResourceReply, error) {
	r, err := s.registered(in.ResourceArn)
	return &describeResourceReply{r}, err
}

type filterCondition struct {
	Field, ComparisonOperator string
	StringValueList           []string
}

func (f filterCondition) matches(r *Registration) (bool, error) {
	value, ok := map[string]string{"RESOURCE_ARN": r.ResourceArn, "ROLE_ARN": r.RoleArn}[f.Field]
	if !ok {
		return false, wire.Unsupportedf("filtering ListResources by %q", f.Field)
	}
	some := func(test func(string, string) bool) bool {
		return slices.ContainsFunc(f.StringValueList, func(v string) bool { return test(value, v) })
	}
	switch f.ComparisonOperator {
	case "EQ", "IN", "NE":
		return slices.Contains(f.StringValueList, value) != (f.ComparisonOperator == "NE"), nil
	case "CONTAINS", "NOT_CONTAINS":
		return some(strings.Contains) == (f.ComparisonOperator == "CONTAINS"), nil
	case "BEGINS_WITH":
		return some(strings.HasPrefix), nil
	}
	return false, wire.Unsupportedf("the comparison %q in ListResources", f.ComparisonOperator)
}

type listResourcesRequest struct {
	paging
	FilterConditionList []filterCondition
}

type listResourcesReply struct {
	ResourceInfoList []*Registration
	NextToken        string `json:",omitempty"`
}

func (s *Service) listResources(c *wire.Call, in *listResourcesRequest) (*listResourcesReply, error) {
	var found []*Registration
	for _, r := range s.locations {
		all := true
		for _, f := range in.FilterConditionList {
			ok, err := f.matches(r)
			if err != nil {
				return nil, err
			}
			all = all && ok
		}
		if all {
			found = append(found, r)
		}
	}
	items, next, err := wire.Page(c, found, func(r *Registration) string { return r.ResourceArn }, in.upTo(maxPage))
	return &listResourcesReply{items, next}, err
}
