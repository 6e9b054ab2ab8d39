package glue

import (
	"maps"
	"strings"

	"lakehouse-sandbox/internal/iam"
	"lakehouse-sandbox/internal/wire"
)

const maxTags = 50

// Taggable lets the tag operations reach another kind of Glue resource, such as
// "job". The function returns the live map of the named one's tags, or nil if there is none such.
func (s *Service) Taggable(resourceType string, tags func(name string) map[string]string) {
	s.taggable[resourceType] = tags
}

func cloneTags(tags map[string]string) map[string]string {
	out := map[string]string{}
	maps.Copy(out, tags)
	return out
}

// ownTags returns the live tags of a catalog or database, or nil. Tables take no tags (documented).
func (s *Service) ownTags(n Name) map[string]string {
	if n.Table != "" {
		return nil
	}
	if d := s.Database(n); d != nil {
		return d.tags
	}
	if c := s.catalog(s.canonical(n).Catalog); c != nil && n.Database == "" {
		return c.tags
	}
	return nil
}

func (s *Service) tagKeys(n Name) []iam.Key { return iam.TagKeys("aws:ResourceTag/", s.ownTags(n)) }

func errTooManyTags() error { return invalid("A resource can have at most %d tags.", maxTags) }

// checkNewTags is documented: tagging on creation takes glue:TagResource.
func (s *Service) checkNewTags(caller wire.Caller, n Name, tags map[string]string) error {
	switch {
	case len(tags) == 0:
		return nil
	case len(tags) > maxTags:
		return errTooManyTags()
	}
	return s.authorizeOne(caller, "TagResource", n)
}

type tagsRequest struct {
	ResourceArn  string
	TagsToAdd    map[string]string
	TagsToRemove []string
}

func (s *Service) tagsAt(caller wire.Caller, action, arn string) (map[string]string, error) {
	a, ok := wire.ParseARN(arn)
	if !ok || a.Service != "glue" {
		return nil, invalid("Invalid resource ARN: %s", arn)
	}
	var tags map[string]string
	resourceType, name, _ := strings.Cut(a.Resource, "/")
	if n, ok := ParseARN(arn); ok {
		tags = s.ownTags(n)
	} else if find := s.taggable[resourceType]; find != nil {
		tags = find(name)
	}
	if err := s.iam.Authorize(caller, "glue:"+action, arn, iam.TagKeys("aws:ResourceTag/", tags)...); err != nil {
		return nil, err
	}
	if tags == nil || a.Region != s.env.Region || a.Account != s.env.Account {
		return nil, notFound("Resource %s not found.", arn)
	}
	return tags, nil
}

type tagsReply struct{ Tags map[string]string }

func (s *Service) getTags(c *wire.Call, in *tagsRequest) (*tagsReply, error) {
	tags, err := s.tagsAt(c.Caller, "GetTags", in.ResourceArn)
	return &tagsReply{tags}, err
}

func (s *Service) tagResource(c *wire.Call, in *tagsRequest) (*wire.Empty, error) {
	tags, err := s.tagsAt(c.Caller, "TagResource", in.ResourceArn)
	if err != nil {
		return nil, err
	}
	merged := cloneTags(tags)
	if maps.Copy(merged, in.TagsToAdd); len(merged) > maxTags {
		return nil, errTooManyTags()
	}
	maps.Copy(tags, in.TagsToAdd)
	return nil, nil
}

func (s *Service) untagResource(c *wire.Call, in *tagsRequest) (*wire.Empty, error) {
	tags, err := s.tagsAt(c.Caller, "UntagResource", in.ResourceArn)
	for _, key := range in.TagsToRemove {
		delete(tags, key)
	}
	return nil, err
}
