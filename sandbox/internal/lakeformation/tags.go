package lakeformation

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"lakehouse-sandbox/internal/wire"
)

// Documented limits: https://docs.aws.amazon.com/lake-formation/latest/dg/lf-tag-considerations.html
const (
	maxValuesPerCall   = 50
	maxValuesPerTag    = 1000
	maxTagsPerResource = 50
	maxExpressions     = 1000
)

var switchTagLimits = wire.ChoiceSwitch("lf_tag_limits",
	"LF-tag limits follow the API model and quota page (keys of 128 characters, values of 256, 1,000 tags) or the guide (50, 50 and 10,000).",
	"model", "guide")

// The patterns of the API model.
var (
	tagKeyPattern   = regexp.MustCompile(`^[\p{L}\p{Z}\p{N}_.:/=+\-@%]+$`)
	tagValuePattern = regexp.MustCompile(`^[\p{L}\p{Z}\p{N}_.:*/=+\-@%]*$`)
)

func (s *Service) tagLimits() (keyLength, valueLength, tags int) {
	if switchTagLimits.Get(s.env) == "guide" {
		return 50, 50, 10000
	}
	return 128, 256, 1000
}

// tagKey is a key as it is stored and looked up.
func (s *Service) tagKey(written string) string {
	if switchTagKeyCase.Get(s.env) == "kept" {
		return written
	}
	return strings.ToLower(written)
}

func (s *Service) tagAnchor(key string) anchor {
	return anchor{kindTag, Object{Catalog: s.account}, key}
}

// tagValues gives an observed text.
func (s *Service) tagValues(key string) ([]string, error) {
	if values, ok := s.tags[key]; ok {
		return values, nil
	}
	return nil, notFound("Tag key does not exist")
}

// tagRights returns what the holders have on every one of some values of a tag.
func (s *Service) tagRights(holders []string, key string, values []string) rights {
	grants := s.live(holders, s.tagAnchor(key))
	all := rights{tagPerms, tagPerms}
	for _, v := range values {
		var on rights
		for _, g := range grants {
			if coversValue(g.target.values, v) {
				on = on.plus(g.rights())
			}
		}
		all = rights{all.held & on.held, all.grantable & on.grantable}
	}
	return all
}

func (s *Service) requireTag(principal, key string, values []string, p Permission) error {
	if s.IsAdministrator(principal) || s.tagRights(s.holders(principal, false), key, values).held.has(p) {
		return nil
	}
	return errRequired(p, key)
}

// visibleValues returns the values of a tag that a principal may see.
func (s *Service) visibleValues(principal, key string) []string {
	return keep(s.tags[key], func(v string) bool { return s.seesTag(principal, key, v) })
}

// seesTag reports whether a principal, of this account or another, may see a value of a tag.
func (s *Service) seesTag(principal, key, value string) bool {
	holds := func(in *Service, holders []string) bool { return in.tagRights(holders, key, []string{value}).held != 0 }
	if s.SeesEverything(principal) || holds(s, s.holders(principal, false)) {
		return true
	}
	to, ok := s.audienceOf(principal)
	return ok && holds(s, to.account) &&
		(to.receiver.SeesEverything(principal) || holds(s.withGrantsOf(to.receiver, Object{}), to.direct))
}

func (s *Service) checkNewValues(values []string) error {
	_, longest, _ := s.tagLimits()
	if len(values) > maxValuesPerCall {
		return lengthError("tagValues", 1, maxValuesPerCall)
	}
	for _, v := range values {
		if utf8.RuneCountInString(v) > longest || !tagValuePattern.MatchString(v) || v == anyValue {
			return invalid("Invalid tag value %q: it must have at most %d characters and match %s", v, longest, tagValuePattern)
		}
	}
	return nil
}

type tagRequest struct {
	inCatalog
	TagKey                                       string
	TagValues, TagValuesToAdd, TagValuesToDelete []string
}

// createTag stores lower case (documented) and does not keep the values' order (observed).
func (s *Service) createTag(c *wire.Call, in *tagRequest) (*wire.Empty, error) {
	key := s.tagKey(in.TagKey)
	longest, _, most := s.tagLimits()
	switch {
	case utf8.RuneCountInString(key) > longest || !tagKeyPattern.MatchString(key):
		return nil, invalid("Invalid tag key %q: it must have at most %d characters and match %s", in.TagKey, longest, tagKeyPattern)
	case len(in.TagValues) == 0:
		return nil, lengthError("tagValues", 1, maxValuesPerCall)
	}
	if err := s.checkNewValues(in.TagValues); err != nil {
		return nil, err
	}
	switch {
	case !s.Decide(c.Caller.ARN, Object{Catalog: s.account}, CreateTag).Allowed:
		return nil, denied("Insufficient Lake Formation permission(s): Required Create LF Tag on Catalog")
	case s.tags[key] != nil:
		return nil, invalid("Tag key already exists") // observed
	case len(s.tags) >= most:
		return nil, overLimit("The limit of %d LF-Tags has been reached.", most)
	}
	s.tags[key] = lowerSet(in.TagValues)
	s.endow(c.Caller.ARN, target{anchor: s.tagAnchor(key), values: []string{anyValue}}, tagPerms)
	return nil, nil
}

// updateTag is documented: a value that is assigned cannot be deleted, and one that is absent is an error.
func (s *Service) updateTag(c *wire.Call, in *tagRequest) (*wire.Empty, error) {
	key := s.tagKey(in.TagKey)
	values, err := s.tagValues(key)
	if err != nil {
		return nil, err
	}
	if err := s.requireTag(c.Caller.ARN, key, []string{anyValue}, Alter); err != nil {
		return nil, err
	}
	switch {
	case len(in.TagValuesToAdd)+len(in.TagValuesToDelete) == 0:
		return nil, invalid("At least one of TagValuesToAdd and TagValuesToDelete must be specified.")
	case len(in.TagValuesToDelete) > maxValuesPerCall:
		return nil, lengthError("tagValuesToDelete", 1, maxValuesPerCall)
	}
	if err := s.checkNewValues(in.TagValuesToAdd); err != nil {
		return nil, err
	}
	doomed := lowerSet(in.TagValuesToDelete)
	for _, v := range doomed {
		switch {
		case !slices.Contains(values, v):
			return nil, notFound("Tag value %s does not exist", v)
		case s.assigned(key, v):
			return nil, invalid("Update not allowed. Tag value %s of %s is attached to a resource. Untag the attribute before deleting the LF-tag key's value.", v, key)
		}
	}
	next := lowerSet(append(keep(values, func(v string) bool { return !slices.Contains(doomed, v) }), in.TagValuesToAdd...))
	switch {
	case len(next) == 0:
		return nil, invalid("Update not allowed. A tag must keep at least one value.")
	case len(next) > maxValuesPerTag:
		return nil, overLimit("An LF-Tag can have at most %d values.", maxValuesPerTag)
	}
	s.tags[key] = next
	return nil, nil
}

// deleteTag is documented: it ignores assignments, and ends the grants that use the tag.
// https://docs.aws.amazon.com/lake-formation/latest/dg/TBAC-deleting-tags.html
func (s *Service) deleteTag(c *wire.Call, in *tagRequest) (*wire.Empty, error) {
	key := s.tagKey(in.TagKey)
	if _, err := s.tagValues(key); err != nil {
		return nil, err
	}
	if err := s.requireTag(c.Caller.ARN, key, []string{anyValue}, Drop); err != nil {
		return nil, err
	}
	delete(s.tags, key)
	for o, a := range s.assignments {
		for _, column := range append(slices.Collect(maps.Keys(a.columns)), "") {
			s.unassign(o, column, key)
		}
	}
	s.grants.clear(s.tagAnchor(key))
	s.clearPolicies(func(t target) bool { return t.expression.uses(key) })
	return nil, nil
}

func (s *Service) clearPolicies(doomed func(target) bool) {
	for _, resourceType := range []string{policyDatabase, policyTable} {
		for _, g := range s.grants.on(anchor{kindPolicy, Object{Catalog: s.account}, resourceType}) {
			if doomed(g.target) {
				s.grants.remove(g)
			}
		}
	}
}

// getTagRequest can name another account's catalog.
type getTagRequest struct {
	CatalogID string `json:"CatalogId"`
	TagKey    string
}

func (s *Service) getTag(c *wire.Call, in *getTagRequest) (*tagPair, error) {
	if owner := s.peers.Get(in.CatalogID); owner != nil && owner.visibleValues(c.Caller.ARN, owner.tagKey(in.TagKey)) != nil {
		s = owner
	}
	if err := s.checkCatalogID(in.CatalogID); err != nil {
		return nil, err
	}
	key := s.tagKey(in.TagKey)
	if _, err := s.tagValues(key); err != nil {
		return nil, err
	}
	values := s.visibleValues(c.Caller.ARN, key)
	if len(values) == 0 {
		return nil, errRequired(Describe, key)
	}
	return &tagPair{s.account, key, values}, nil
}

type listTagsRequest struct {
	inCatalog
	paging
	ResourceShareType string
}

type listTagsReply struct {
	LFTags    []tagPair `json:",omitempty"`
	NextToken string    `json:",omitempty"`
}

func (s *Service) listTags(c *wire.Call, in *listTagsRequest) (*listTagsReply, error) {
	var tags []tagPair
	owners := []*Service{s}
	switch in.ResourceShareType {
	case "FOREIGN":
		owners = s.peers.Others()
	case "ALL":
		owners = append(owners, s.peers.Others()...)
	}
	for _, owner := range owners {
		for key := range owner.tags {
			if values := owner.visibleValues(c.Caller.ARN, key); len(values) > 0 {
				tags = append(tags, tagPair{owner.account, key, values})
			}
		}
	}
	// The model's list holds at most 50 tags, whatever MaxResults says.
	p := in.upTo(maxPage)
	if p.Max <= maxPage {
		p.Max = min(p.Max, maxTagsPerResource)
	}
	items, next, err := wire.Page(c, tags, func(t tagPair) string { return t.TagKey }, p)
	return &listTagsReply{items, next}, err
}

// namedExpression is the API's LFTagExpression.
type namedExpression struct {
	Name        string
	Description string `json:",omitempty"`
	CatalogID   string `json:"CatalogId"`
	Expression  expression
}

type expressionRequest struct {
	inCatalog
	Name, Description string
	Expression        []tagPair
}

func (s *Service) expressionAnchor(name string) anchor {
	return anchor{kindExpression, Object{Catalog: s.account}, name}
}

func (s *Service) namedExpression(name string) (*namedExpression, error) {
	if e := s.expressions[name]; e != nil {
		return e, nil
	}
	return nil, notFound("LF-Tag expression %s does not exist", name)
}

// useExpression finds a named expression on which the principal holds a permission.
func (s *Service) useExpression(principal, name string, p Permission) (*namedExpression, error) {
	e, err := s.namedExpression(name)
	if err != nil || s.IsAdministrator(principal) || p == Describe && s.SeesEverything(principal) {
		return e, err
	}
	if !s.directRights(s.holders(principal, false), s.expressionAnchor(name)).held.implied(expressionPerms).has(p) {
		return nil, errRequired(p, name)
	}
	return e, nil
}

// putExpression is documented: its author needs GRANT_WITH_LF_TAG_EXPRESSION on every tag in it.
func (s *Service) putExpression(principal string, in *expressionRequest) error {
	e, err := s.parseExpression(in.Expression)
	if err != nil {
		return err
	}
	if err := s.checkExpression(e); err != nil {
		return err
	}
	for _, p := range e {
		if err := s.requireTag(principal, p.TagKey, p.TagValues, GrantWithTagExpression); err != nil {
			return err
		}
	}
	s.expressions[in.Name] = &namedExpression{in.Name, in.Description, s.account, e}
	return nil
}

func (s *Service) createExpression(c *wire.Call, in *expressionRequest) (*wire.Empty, error) {
	switch {
	case in.Name == "" || len(in.Name) > 255:
		return nil, lengthError("name", 1, 255)
	case !s.Decide(c.Caller.ARN, Object{Catalog: s.account}, CreateTagExpression).Allowed:
		return nil, denied("Insufficient Lake Formation permission(s): Required Create LF Tag Expression on Catalog")
	case s.expressions[in.Name] != nil:
		// Assumed: the model has no AlreadyExists error here either.
		return nil, invalid("LF-Tag expression %s already exists", in.Name)
	case len(s.expressions) >= maxExpressions:
		return nil, overLimit("The limit of %d LF-Tag expressions has been reached.", maxExpressions)
	}
	if err := s.putExpression(c.Caller.ARN, in); err != nil {
		return nil, err
	}
	s.endow(c.Caller.ARN, target{anchor: s.expressionAnchor(in.Name)}, expressionPerms&^setOf(All))
	return nil, nil
}

func (s *Service) updateExpression(c *wire.Call, in *expressionRequest) (*wire.Empty, error) {
	if _, err := s.useExpression(c.Caller.ARN, in.Name, Alter); err != nil {
		return nil, err
	}
	return nil, s.putExpression(c.Caller.ARN, in)
}

// deleteExpression deletes the grants that use the expression too (documented).
func (s *Service) deleteExpression(c *wire.Call, in *expressionRequest) (*wire.Empty, error) {
	if _, err := s.useExpression(c.Caller.ARN, in.Name, Drop); err != nil {
		return nil, err
	}
	delete(s.expressions, in.Name)
	s.grants.clear(s.expressionAnchor(in.Name))
	s.clearPolicies(func(t target) bool { return t.expressionName == in.Name })
	return nil, nil
}

func (s *Service) getExpression(c *wire.Call, in *expressionRequest) (*namedExpression, error) {
	return s.useExpression(c.Caller.ARN, in.Name, Describe)
}

type listExpressionsReply struct {
	LFTagExpressions []*namedExpression
	NextToken        string `json:",omitempty"`
}

func (s *Service) listExpressions(c *wire.Call, in *listTagsRequest) (*listExpressionsReply, error) {
	var visible []*namedExpression
	for name := range s.expressions {
		if e, err := s.useExpression(c.Caller.ARN, name, Describe); err == nil {
			visible = append(visible, e)
		}
	}
	items, next, err := wire.Page(c, visible, func(e *namedExpression) string { return e.Name }, in.upTo(maxPage))
	return &listExpressionsReply{items, next}, err
}
