package ram

import (
	"slices"
	"strings"

	"lakehouse-sandbox/internal/wire"
)

type changeRequest struct {
	ResourceShareArn, ClientToken string
	Principals, ResourceArns      []string
}

// useShare finds a share of this account, or one that it has received, on which IAM lets the caller take an action.
func (s *Service) useShare(caller wire.Caller, action, arn string) (*Share, error) {
	owner := "SELF"
	if AccountOf(arn) != s.env.Account {
		owner = "OTHER-ACCOUNTS"
	}
	found, err := s.sharesOf(owner, []string{arn})
	if err != nil {
		return nil, err
	}
	if err := found[0].Authorize(caller, action); err != nil {
		return nil, err
	}
	if found[0].deleted {
		return nil, errUnknownShare(arn)
	}
	return found[0], nil
}

func (s *Service) useOwnShare(caller wire.Caller, action, arn string) (*Share, error) {
	sh, err := s.useShare(caller, action, arn)
	if err == nil && sh.service != s {
		return nil, notPermitted("Only the owner of the resource share %s can change it.", arn)
	}
	return sh, err
}

func (s *Service) checkPrincipal(principal string) error {
	a, _ := wire.ParseARN(principal)
	identity := a.Service == "iam" && (strings.HasPrefix(a.Resource, "role/") || strings.HasPrefix(a.Resource, "user/"))
	switch {
	case !wire.IsAccountID(AccountOf(principal)), !wire.IsAccountID(principal) && !identity && !isGroup(principal):
		return invalid("Principal ID %s is malformed. Verify the ID and try again.", principal)
	case isGroup(principal) && !s.InOrganization(principal):
		return notPermitted("%s is not in your organization, or sharing with the organization is not enabled.", principal)
	case !isGroup(principal) && AccountOf(principal) == s.env.Account:
		return notPermitted("You cannot share with your own account.")
	}
	return nil
}

// associate sends a new invitation to a principal whose last one expired or was rejected. A principal or resource that
// is added here gains no Lake Formation permission.
func (s *Service) associate(c *wire.Call, in *changeRequest) (*associationsReply, error) {
	if _, err := s.useOwnShare(c.Caller, "AssociateResourceShare", in.ResourceShareArn); err != nil {
		return nil, err
	}
	for _, arn := range in.ResourceArns {
		if typeOf(arn) == "" || !strings.HasPrefix(arn, s.env.ARN("glue", "")) {
			return nil, invalid("The resource %s is not a catalog, database or table of this account and Region.", arn)
		}
	}
	for _, principal := range in.Principals {
		if err := s.checkPrincipal(principal); err != nil {
			return nil, err
		}
		s.peers.Meet(AccountOf(principal))
	}
	// Meet lets other requests in, and one may have deleted the share.
	sh, err := s.useOwnShare(c.Caller, "AssociateResourceShare", in.ResourceShareArn)
	if err != nil {
		return nil, err
	}
	reply := &associationsReply{Associations: []associationOutput{}, ClientToken: in.ClientToken}
	for _, arn := range in.ResourceArns {
		reply.Associations = append(reply.Associations, sh.addResource(arn).describe(ofResource))
	}
	for _, principal := range in.Principals {
		reply.Associations = append(reply.Associations, sh.addPrincipal(c.Caller, principal).describe(ofPrincipal))
	}
	return reply, nil
}

// disassociate is documented: a receiver can leave a share to which it was invited.
func (s *Service) disassociate(c *wire.Call, in *changeRequest) (*associationsReply, error) {
	sh, err := s.useShare(c.Caller, "DisassociateResourceShare", in.ResourceShareArn)
	if err != nil {
		return nil, err
	}
	if sh.service != s {
		own := sh.principals[s.env.Account]
		if len(in.ResourceArns) > 0 || !slices.Equal(in.Principals, []string{s.env.Account}) || own == nil || own.inOrganization {
			return nil, notPermitted("You can only leave a resource share to which your account was invited.")
		}
	}
	reply := &associationsReply{Associations: []associationOutput{}, ClientToken: in.ClientToken}
	end := func(associationType string, all map[string]*association, entities []string) {
		for _, entity := range entities {
			if a := all[entity]; a != nil {
				a.end()
				reply.Associations = append(reply.Associations, a.describe(associationType))
			}
		}
	}
	end(ofResource, sh.resources, in.ResourceArns)
	end(ofPrincipal, sh.principals, in.Principals)
	return reply, nil
}

type deleteRequest struct {
	ARN         string `query:"resourceShareArn"`
	ClientToken string `query:"clientToken"`
}

// deleteShare leaves Lake Formation's grants listed. They give nothing until they are made again.
func (s *Service) deleteShare(c *wire.Call, in *deleteRequest) (*doneReply, error) {
	sh, err := s.useOwnShare(c.Caller, "DeleteResourceShare", in.ARN)
	if err != nil {
		return nil, err
	}
	sh.delete()
	return &doneReply{true, in.ClientToken}, nil
}
