package lakeformation

import (
	"cmp"
	"maps"
	"slices"

	"lakehouse-sandbox/internal/wire"
)

var switchAssignedOnly = wire.BoolSwitch("lf_show_assigned_hides_inherited", true,
	"GetResourceLFTags with ShowAssignedLFTags leaves out inherited tags.")

// assignment holds the tags put on a database or table, and on a table's columns.
type assignment struct {
	tags    map[string]string
	columns map[string]map[string]string
}

// assignedTags returns the tags put on an object itself or, if named, on one of its columns.
func (s *Service) assignedTags(o Object, column string) map[string]string {
	switch a := s.assignments[o]; {
	case a == nil:
		return nil
	case column == "":
		return a.tags
	default:
		return a.columns[column]
	}
}

// effectiveTags is documented in that tags flow from database to table to
// column, and assumes that the lowest assignment wins.
func (s *Service) effectiveTags(o Object, column string) map[string]string {
	tags := map[string]string{}
	maps.Copy(tags, s.assignedTags(o.database(), ""))
	maps.Copy(tags, s.assignedTags(o, ""))
	maps.Copy(tags, s.assignedTags(o, column))
	return tags
}

func (s *Service) assign(o Object, column, key, value string) {
	a := s.assignments[o]
	if a == nil {
		a = &assignment{map[string]string{}, map[string]map[string]string{}}
		s.assignments[o] = a
	}
	if column != "" && a.columns[column] == nil {
		a.columns[column] = map[string]string{}
	}
	s.assignedTags(o, column)[key] = value
}

func (s *Service) unassign(o Object, column, key string) {
	a := s.assignments[o]
	if a == nil {
		return
	}
	if delete(s.assignedTags(o, column), key); len(a.columns[column]) == 0 {
		delete(a.columns, column)
	}
	if len(a.tags)+len(a.columns) == 0 {
		delete(s.assignments, o)
	}
}

func (s *Service) assigned(key, value string) bool {
	has := func(tags map[string]string) bool { v, ok := tags[key]; return ok && v == value }
	for _, a := range s.assignments {
		if has(a.tags) || slices.ContainsFunc(slices.Collect(maps.Values(a.columns)), has) {
			return true
		}
	}
	return false
}

func (s *Service) assignmentNames() (names []string) {
	for o, a := range s.assignments {
		add := func(t target, tags map[string]string) {
			for key, value := range tags {
				names = append(names, t.String()+" "+key+"="+value)
			}
		}
		add(target{anchor: anchorOf(o)}, a.tags)
		for column, tags := range a.columns {
			add(target{anchor: anchorOf(o), columns: []string{column}}, tags)
		}
	}
	return names
}

// taggable finds a database or table that the caller can see, and the columns meant, if any.
func (s *Service) taggable(principal string, r *resource) (Object, []string, error) {
	t, err := s.parseResource(r)
	if err != nil {
		return Object{}, nil, err
	}
	if t.kind != kindObject || t.Database == "" {
		return Object{}, nil, invalid("LF-Tags can be assigned only to a database, a table or columns.")
	}
	entry, ok := s.entry(t.Object)
	switch {
	case !ok && s.SeesEverything(principal):
		return Object{}, nil, errAbsent(t.Object)
	case !ok || !cmp.Or(s.sharer(t), s).Decide(principal, t.Object, Describe).Allowed:
		return Object{}, nil, denied("Insufficient Lake Formation permission(s) on %s", t.label())
	case r.TableWithColumns == nil:
		return t.Object, nil, nil
	}
	for _, column := range t.columns {
		if !slices.Contains(entry.Columns, column) {
			return Object{}, nil, notFound("Column %s not found", column)
		}
	}
	return t.Object, keep(entry.Columns, func(c string) bool { return selects(t.columns, t.excluded, c) }), nil
}

type assignRequest struct {
	inCatalog
	Resource *resource
	LFTags   []tagPair
}

type tagFailure struct {
	LFTag tagPair
	Error errorDetail
}

type assignReply struct{ Failures []tagFailure }

// changeTags is documented: it succeeds with a failure for each tag that it could not change.
func (s *Service) changeTags(c *wire.Call, in *assignRequest, apply func(o Object, columns []string, key, value string) error) (*assignReply, error) {
	if len(in.LFTags) == 0 || len(in.LFTags) > maxTagsPerResource {
		return nil, lengthError("lFTags", 1, maxTagsPerResource)
	}
	principal := c.Caller.ARN
	o, columns, err := s.taggable(principal, in.Resource)
	if err != nil {
		return nil, err
	}
	if in.Resource.TableWithColumns == nil {
		columns = []string{""}
	}
	// Documented: a receiver cannot tag what is shared with it.
	// https://docs.aws.amazon.com/lake-formation/latest/dg/lf-tag-considerations.html
	if o.account() != s.account || !s.IsAdministrator(principal) && s.grantable(principal, target{anchor: anchorOf(o)}) == 0 {
		return nil, denied("Insufficient Lake Formation permission(s) on %s", o.label())
	}
	one := func(p tagPair) error {
		key, values := s.tagKey(p.TagKey), lowerSet(p.TagValues)
		known, err := s.tagValues(key)
		switch {
		case p.CatalogID != "" && !wire.IsAccountID(p.CatalogID):
			return errCatalogID()
		case err != nil:
			return err
		case len(values) != 1:
			return invalid("A resource can have only one value for a tag key.")
		case !slices.Contains(known, values[0]):
			return notFound("Tag value %s does not exist", values[0])
		}
		if err := s.requireTag(principal, key, values, Associate); err != nil {
			return err
		}
		return apply(o, columns, key, values[0])
	}
	reply := &assignReply{Failures: []tagFailure{}}
	for _, p := range in.LFTags {
		if err := one(p); err != nil {
			reply.Failures = append(reply.Failures, tagFailure{p, detailOf(err)})
		}
	}
	return reply, nil
}

// addTags replaces the value that a key already has (assumed).
func (s *Service) addTags(c *wire.Call, in *assignRequest) (*assignReply, error) {
	return s.changeTags(c, in, func(o Object, columns []string, key, value string) error {
		for _, column := range columns {
			tags := s.assignedTags(o, column)
			if _, has := tags[key]; !has && len(tags) >= maxTagsPerResource {
				return overLimit("A resource can have at most %d LF-Tags.", maxTagsPerResource)
			}
		}
		for _, column := range columns {
			s.assign(o, column, key, value)
		}
		return nil
	})
}

// removeTags is assumed to fail for a tag that is inherited, absent or has another value.
func (s *Service) removeTags(c *wire.Call, in *assignRequest) (*assignReply, error) {
	return s.changeTags(c, in, func(o Object, columns []string, key, value string) error {
		holding := keep(columns, func(column string) bool { v, ok := s.assignedTags(o, column)[key]; return ok && v == value })
		if len(holding) == 0 {
			return notFound("Tag %s=%s is not assigned to the resource", key, value)
		}
		for _, column := range holding {
			s.unassign(o, column, key)
		}
		return nil
	})
}

type columnTags struct {
	Name   string
	LFTags []tagPair
}

// resourceTags leaves out empty lists, which the model forbids.
type resourceTags struct {
	LFTagOnDatabase []tagPair    `json:",omitempty"`
	LFTagsOnTable   []tagPair    `json:",omitempty"`
	LFTagsOnColumns []columnTags `json:",omitempty"`
}

// pairs returns the tags that a principal may see.
func (s *Service) pairs(principal string, tags map[string]string) (pairs []tagPair) {
	for _, key := range slices.Sorted(maps.Keys(tags)) {
		if s.seesTag(principal, key, tags[key]) {
			pairs = append(pairs, tagPair{s.account, key, []string{tags[key]}})
		}
	}
	return pairs
}

// tagsOf describes an object's tags; nil columns means all of them.
func (s *Service) tagsOf(principal string, o Object, columns []string, assignedOnly bool) resourceTags {
	read := s.effectiveTags
	if assignedOnly {
		read = s.assignedTags
	}
	var out resourceTags
	if o.Table == "" || !assignedOnly {
		out.LFTagOnDatabase = s.pairs(principal, read(o.database(), ""))
	}
	if o.Table == "" {
		return out
	}
	if columns == nil || !assignedOnly {
		out.LFTagsOnTable = s.pairs(principal, read(o, ""))
	}
	if columns == nil {
		entry, _ := s.directory.Entry(o)
		columns = entry.Columns
	}
	for _, column := range columns {
		if pairs := s.pairs(principal, read(o, column)); len(pairs) > 0 {
			out.LFTagsOnColumns = append(out.LFTagsOnColumns, columnTags{column, pairs})
		}
	}
	return out
}

type resourceTagsRequest struct {
	inCatalog
	Resource           *resource
	ShowAssignedLFTags bool
}

func (s *Service) getResourceTags(c *wire.Call, in *resourceTagsRequest) (*resourceTags, error) {
	o, columns, err := s.taggable(c.Caller.ARN, in.Resource)
	if err != nil {
		return nil, err
	}
	tags := s.peers.Get(o.account()).tagsOf(c.Caller.ARN, o, columns, in.ShowAssignedLFTags && switchAssignedOnly.Get(s.env))
	return &tags, nil
}

type searchRequest struct {
	inCatalog
	paging
	Expression []tagPair
}

// search pages the visible databases, or tables, whose tags match. A table
// matches through any of its columns too (assumed).
func (s *Service) search(c *wire.Call, in *searchRequest, tables bool) ([]Object, string, error) {
	e, err := s.parseExpression(in.Expression)
	if err == nil {
		err = s.checkExpression(e)
	}
	if err != nil {
		return nil, "", err
	}
	var found []Object
	consider := func(o Object) {
		matched := e.matches(s.effectiveTags(o, ""))
		if a := s.assignments[o]; a != nil {
			for column := range a.columns {
				matched = matched || e.matches(s.effectiveTags(o, column))
			}
		}
		if matched && s.Decide(c.Caller.ARN, o, Describe).Allowed {
			found = append(found, o)
		}
	}
	for _, id := range s.directory.CatalogIDs() {
		for database := range s.directory.Children(Object{Catalog: id}) {
			if !tables {
				consider(database)
				continue
			}
			for table := range s.directory.Children(database) {
				consider(table)
			}
		}
	}
	return wire.Page(c, found, Object.String, in.upTo(maxSearchPage))
}

type taggedDatabase struct {
	Database *databaseResource
	LFTags   []tagPair `json:",omitempty"`
}

type searchDatabasesReply struct {
	DatabaseList []taggedDatabase
	NextToken    string `json:",omitempty"`
}

func (s *Service) searchDatabases(c *wire.Call, in *searchRequest) (*searchDatabasesReply, error) {
	found, next, err := s.search(c, in, false)
	reply := &searchDatabasesReply{[]taggedDatabase{}, next}
	for _, o := range found {
		reply.DatabaseList = append(reply.DatabaseList, taggedDatabase{&databaseResource{o.Catalog, o.Database}, s.pairs(c.Caller.ARN, s.assignedTags(o, ""))})
	}
	return reply, err
}

type taggedTable struct {
	Table *tableResource
	resourceTags
}

type searchTablesReply struct {
	TableList []taggedTable
	NextToken string `json:",omitempty"`
}

func (s *Service) searchTables(c *wire.Call, in *searchRequest) (*searchTablesReply, error) {
	found, next, err := s.search(c, in, true)
	reply := &searchTablesReply{[]taggedTable{}, next}
	for _, o := range found {
		reply.TableList = append(reply.TableList, taggedTable{target{anchor: anchorOf(o)}.resource().Table, s.tagsOf(c.Caller.ARN, o, nil, false)})
	}
	return reply, err
}
