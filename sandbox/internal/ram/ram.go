// Package ram is the sandbox's Resource Access Manager, for the shares that Lake Formation makes. A share and its
// invitations are kept in the owner's account, whose lock the receiver has joined.
//
// Comments mark a behaviour as documented by AWS, observed on AWS by others, or assumed. An error text with no mark
// is the sandbox's own wording.
package ram

import (
	"net/http"
	"slices"
	"strings"

	"lakehouse-sandbox/internal/iam"
	"lakehouse-sandbox/internal/wire"
)

// ServicePrincipal is the name under which a resource policy admits RAM.
const ServicePrincipal = "ram.amazonaws.com"

const maxPage = 500

// Service is one account's RAM in one Region.
type Service struct {
	env   *wire.Env
	iam   *iam.Service
	peers wire.Peers[Service]
	// mayShare reports whether the service that owns a resource lets RAM share it.
	mayShare func(arn string) bool
	// shares and invitations are those that this account made, oldest first.
	shares      []*Share
	invitations []*invitation
}

// New returns RAM with no shares, and adds its operations to env.
func New(env *wire.Env, identity *iam.Service, peers wire.Peers[Service]) *Service {
	s := &Service{env: env, iam: identity, peers: peers}
	listing(s, "GetResourceShares", s.getShares)
	listing(s, "GetResourceShareAssociations", s.getAssociations)
	listing(s, "GetResourceShareInvitations", s.getInvitations)
	listing(s, "ListResources", s.listResources)
	listing(s, "ListPrincipals", s.listPrincipals)
	post(s, "ListPendingInvitationResources", wire.EventualRead, s.listPendingResources)
	post(s, "AcceptResourceShareInvitation", wire.Write, s.accept)
	post(s, "RejectResourceShareInvitation", wire.Write, s.reject)
	post(s, "AssociateResourceShare", wire.Write, s.associate)
	post(s, "DisassociateResourceShare", wire.Write, s.disassociate)
	post(s, "EnableSharingWithAwsOrganization", wire.Write, s.enableSharing)
	wire.REST(env.Router, "ram", "DeleteResourceShare", "DELETE /deleteresourceshare", wire.Write, s.deleteShare)
	env.AddInventory("ram:share", func() (names []string) {
		for _, sh := range s.Shares() {
			names = append(names, sh.Name)
		}
		return names
	})
	return s
}

// CheckResourcesWith sets the test that a resource must pass to reach a receiver. Call it before any other method.
func (s *Service) CheckResourcesWith(mayShare func(arn string) bool) { s.mayShare = mayShare }

func post[In, Out any](s *Service, name string, effect wire.Effect, h wire.Handler[In, Out]) {
	wire.REST(s.env.Router, "ram", name, "POST /"+strings.ToLower(name), effect, h)
}

// listing adds a read that is authorised on the resource "*".
func listing[In, Out any](s *Service, name string, h wire.Handler[In, Out]) {
	post(s, name, wire.EventualRead, func(c *wire.Call, in *In) (*Out, error) {
		if err := s.iam.Authorize(c.Caller, "ram:"+name, "*"); err != nil {
			return nil, err
		}
		return h(c, in)
	})
}

func failure(code, format string, args ...any) error {
	return wire.Errorf(http.StatusBadRequest, code, format, args...)
}

func invalid(format string, args ...any) error {
	return failure("InvalidParameterException", format, args...)
}

func notPermitted(format string, args ...any) error {
	return failure("OperationNotPermittedException", format, args...)
}

func errUnknownShare(arn string) error {
	return failure("UnknownResourceException", "ResourceShare %s could not be found.", arn)
}

func checkARNs(resourceType string, arns ...string) error {
	for _, text := range arns {
		if a, ok := wire.ParseARN(text); !ok || a.Service != "ram" || !strings.HasPrefix(a.Resource, resourceType+"/") {
			return failure("MalformedArnException", "The specified ARN %s is not valid.", text)
		}
	}
	return nil
}

// among reports whether a value passes a filter, which is empty if it was left out.
func among(filter []string, value string) bool {
	return len(filter) == 0 || slices.Contains(filter, value)
}

// is reports whether a value passes a filter of one value.
func is(filter, value string) bool { return filter == "" || filter == value }

type paging struct {
	MaxResults int
	NextToken  string
}

type nextPage struct {
	NextToken string `json:"nextToken,omitempty"`
}

func page[T any](c *wire.Call, p paging, items []T, key func(T) string) ([]T, nextPage, error) {
	code := "InvalidNextTokenException"
	if p.MaxResults < 0 || p.MaxResults > maxPage {
		code = "InvalidParameterException"
	}
	items, next, err := wire.Page(c, items, key, wire.Paging{
		Token: p.NextToken, Max: p.MaxResults, Limit: maxPage, ErrorCode: code,
	})
	return items, nextPage{next}, err
}
