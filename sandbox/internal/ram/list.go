package ram

import (
	"slices"
	"strings"

	"lakehouse-sandbox/internal/wire"
)

// sharesOf returns the account's own shares, deleted ones too, or those of others that are in effect for it.
func (s *Service) sharesOf(resourceOwner string, arns []string) ([]*Share, error) {
	if err := checkARNs("resource-share", arns...); err != nil {
		return nil, err
	}
	var all []*Share
	switch resourceOwner {
	case "SELF":
		all = slices.Clone(s.shares)
	case "OTHER-ACCOUNTS":
		for _, owner := range s.peers.Others() {
			all = append(all, slices.DeleteFunc(owner.Shares(), func(sh *Share) bool { return !sh.reaches(s.env.Account) })...)
		}
	default:
		return nil, invalid("resourceOwner must be SELF or OTHER-ACCOUNTS.")
	}
	for _, arn := range arns {
		if !slices.ContainsFunc(all, func(sh *Share) bool { return sh.ARN == arn }) {
			return nil, errUnknownShare(arn)
		}
	}
	return slices.DeleteFunc(all, func(sh *Share) bool { return !among(arns, sh.ARN) }), nil
}

type sharesRequest struct {
	paging
	ResourceOwner, Name, ResourceShareStatus string
	ResourceShareArns                        []string
}

// shareOutput is the API's ResourceShare.
type shareOutput struct {
	ARN                     string    `json:"resourceShareArn"`
	Name                    string    `json:"name"`
	Owner                   string    `json:"owningAccountId"`
	AllowExternalPrincipals bool      `json:"allowExternalPrincipals"`
	Status                  string    `json:"status"`
	FeatureSet              string    `json:"featureSet"`
	Created                 wire.Time `json:"creationTime"`
	Updated                 wire.Time `json:"lastUpdatedTime"`
}

type sharesReply struct {
	Shares []shareOutput `json:"resourceShares"`
	nextPage
}

func (sh *Share) describe() shareOutput {
	out := shareOutput{
		ARN:        sh.ARN,
		Name:       sh.Name,
		Owner:      sh.service.env.Account,
		Status:     "ACTIVE",
		FeatureSet: "STANDARD",
		Created:    sh.Created,
		Updated:    sh.Updated,
	}
	if sh.deleted {
		out.Status = "DELETED"
	}
	for _, a := range sh.principals {
		out.AllowExternalPrincipals = out.AllowExternalPrincipals || !a.inOrganization
	}
	return out
}

func (s *Service) getShares(c *wire.Call, in *sharesRequest) (*sharesReply, error) {
	shares, err := s.sharesOf(in.ResourceOwner, in.ResourceShareArns)
	if err != nil {
		return nil, err
	}
	var found []shareOutput
	for _, sh := range shares {
		if out := sh.describe(); is(in.Name, out.Name) && is(in.ResourceShareStatus, out.Status) {
			found = append(found, out)
		}
	}
	items, next, err := page(c, in.paging, found, func(sh shareOutput) string { return sh.ARN })
	return &sharesReply{items, next}, err
}

type associationsRequest struct {
	paging
	AssociationType, AssociationStatus, ResourceArn, Principal string
	ResourceShareArns                                          []string
}

type associationsReply struct {
	Associations []associationOutput `json:"resourceShareAssociations"`
	ClientToken  string              `json:"clientToken,omitempty"`
	nextPage
}

// getAssociations is documented: it lists the account's own shares, and each type has its own filter.
func (s *Service) getAssociations(c *wire.Call, in *associationsRequest) (*associationsReply, error) {
	switch {
	case in.AssociationType != ofResource && in.AssociationType != ofPrincipal:
		return nil, invalid("associationType must be RESOURCE or PRINCIPAL.")
	case in.AssociationType == ofResource && in.Principal != "":
		return nil, invalid("You cannot specify a principal if the association type is RESOURCE.")
	case in.AssociationType == ofPrincipal && in.ResourceArn != "":
		return nil, invalid("You cannot specify a resource ARN if the association type is PRINCIPAL.")
	}
	shares, err := s.sharesOf("SELF", in.ResourceShareArns)
	if err != nil {
		return nil, err
	}
	var found []associationOutput
	for _, sh := range shares {
		associations := sh.resources
		if in.AssociationType == ofPrincipal {
			associations = sh.principals
		}
		for entity, a := range associations {
			if is(in.ResourceArn, entity) && is(in.Principal, entity) && is(in.AssociationStatus, a.status()) {
				found = append(found, a.describe(in.AssociationType))
			}
		}
	}
	items, next, err := page(c, in.paging, found, func(a associationOutput) string { return a.ShareARN + a.Entity })
	return &associationsReply{Associations: items, nextPage: next}, err
}

type resourcesRequest struct {
	paging
	ResourceOwner, Principal, ResourceType, ResourceRegionScope string
	ResourceArns, ResourceShareArns                             []string
}

// resourceOutput is the API's Resource.
type resourceOutput struct {
	ARN      string    `json:"arn"`
	Type     string    `json:"type"`
	ShareARN string    `json:"resourceShareArn"`
	Scope    string    `json:"resourceRegionScope"`
	Created  wire.Time `json:"creationTime"`
	Updated  wire.Time `json:"lastUpdatedTime"`
}

type resourcesReply struct {
	Resources []resourceOutput `json:"resources"`
	nextPage
}

// typeOf returns RAM's type for a Glue ARN, or "" if it cannot be shared.
func typeOf(arn string) string {
	a, _ := wire.ParseARN(arn)
	kind, _, _ := strings.Cut(a.Resource, "/")
	return resourceTypes[a.Service+":"+kind]
}

var resourceTypes = map[string]string{
	"glue:catalog": "glue:Catalog", "glue:database": "glue:Database", "glue:table": "glue:Table",
}

func (s *Service) listResources(c *wire.Call, in *resourcesRequest) (*resourcesReply, error) {
	shares, err := s.sharesOf(in.ResourceOwner, in.ResourceShareArns)
	if err != nil {
		return nil, err
	}
	return pageResources(c, in, slices.DeleteFunc(shares, func(sh *Share) bool {
		return in.Principal != "" && !sh.principals[in.Principal].current()
	}))
}

// matchingResources returns the share's associated resources that pass the filters.
func (sh *Share) matchingResources(resourceType string, arns []string) (found []*association) {
	for arn, a := range sh.resources {
		if a.status() == associated && among(arns, arn) && is(strings.ToLower(resourceType), strings.ToLower(typeOf(arn))) {
			found = append(found, a)
		}
	}
	return found
}

func pageResources(c *wire.Call, in *resourcesRequest, shares []*Share) (*resourcesReply, error) {
	var found []resourceOutput
	for _, sh := range shares {
		for _, a := range sh.matchingResources(in.ResourceType, in.ResourceArns) {
			if in.ResourceRegionScope != "GLOBAL" {
				found = append(found, resourceOutput{a.entity, typeOf(a.entity), sh.ARN, "REGIONAL", a.created, a.updated})
			}
		}
	}
	items, next, err := page(c, in.paging, found, func(r resourceOutput) string { return r.ShareARN + r.ARN })
	return &resourcesReply{items, next}, err
}

type principalsRequest struct {
	paging
	ResourceOwner, ResourceArn, ResourceType string
	Principals, ResourceShareArns            []string
}

// principalOutput is the API's Principal.
type principalOutput struct {
	ID       string    `json:"id"`
	ShareARN string    `json:"resourceShareArn"`
	External bool      `json:"external"`
	Created  wire.Time `json:"creationTime"`
	Updated  wire.Time `json:"lastUpdatedTime"`
}

type principalsReply struct {
	Principals []principalOutput `json:"principals"`
	nextPage
}

// listPrincipals is documented: it gives an owner those whom it shares with, and a receiver those who share with it.
func (s *Service) listPrincipals(c *wire.Call, in *principalsRequest) (*principalsReply, error) {
	shares, err := s.sharesOf(in.ResourceOwner, in.ResourceShareArns)
	if err != nil {
		return nil, err
	}
	var found []principalOutput
	for _, sh := range shares {
		if in.ResourceArn+in.ResourceType != "" && sh.matchingResources(in.ResourceType, strings.Fields(in.ResourceArn)) == nil {
			continue
		}
		for principal, a := range sh.principals {
			out := principalOutput{principal, sh.ARN, !a.inOrganization, a.created, a.updated}
			if sh.service != s {
				out.ID = sh.service.env.Account
			}
			if a.inEffect() && among(in.Principals, out.ID) && (sh.service == s || sh.service.covers(principal, s.env.Account)) {
				found = append(found, out)
			}
		}
	}
	items, next, err := page(c, in.paging, found, func(p principalOutput) string { return p.ShareARN + p.ID })
	return &principalsReply{items, next}, err
}
