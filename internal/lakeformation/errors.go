package lakeformation

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/lakeformation/types"
	"github.com/aws/smithy-go"

	"terraform-provider-lakehouse/internal/aws/fault"
	"terraform-provider-lakehouse/internal/principal"
)

// ErrHidden means that the caller cannot see the object, which may or may not exist.
var ErrHidden = errors.New("the caller cannot see it")

const (
	codeInvalidInput = "InvalidInputException"
	codeAccessDenied = "AccessDeniedException"
	codeNotFound     = "EntityNotFoundException"
	codeExists       = "AlreadyExistsException"
)

// CrossAccountManagerCure is for a grantor whom IAM does not let share.
const CrossAccountManagerCure = "Whoever grants to another account needs the managed policy AWSLakeFormationCrossAccountManager."

// entryError is a failure that AWS reports inside a successful reply.
func entryError(detail *types.ErrorDetail) error {
	if detail == nil {
		return errors.New("AWS reported a failure without a reason")
	}
	return &smithy.GenericAPIError{Code: aws.ToString(detail.ErrorCode), Message: aws.ToString(detail.ErrorMessage)}
}

// isHidden matches the one text that AWS has for "missing" and for "not yours to see":
// https://github.com/hashicorp/terraform-provider-aws/issues/36639.
func isHidden(err error) bool {
	return fault.Says(err, codeAccessDenied, "not authorized to access requested permissions")
}

func alreadyExists(err error) bool {
	return fault.Is(err, codeExists) || fault.Says(err, codeInvalidInput, "already exists")
}

func nothingRevoked(err error) bool {
	return fault.Says(err, codeInvalidInput, "No permissions revoked")
}

// invalidPrincipal returns whom AWS named in "Invalid principal, arn: …", if it named anyone.
func invalidPrincipal(err error) (principal.ID, bool) {
	if !fault.Says(err, codeInvalidInput, "Invalid principal") {
		return "", false
	}
	_, named, _ := strings.Cut(fault.Message(err), "arn: ")
	named, _, _ = strings.Cut(named, " ")
	return principal.ID(named), true
}

// Explain adds to one of Lake Formation's errors what to do about it, if that is known.
func (s *Service) Explain(ctx context.Context, err error) error {
	if err == nil || fault.HasCure(err) {
		return err
	}
	return fault.WithCure(err, s.cure(ctx, err))
}

func (s *Service) cure(ctx context.Context, err error) fault.Cure {
	says := func(text string) bool { return fault.Mentions(fault.Message(err), text) }
	switch {
	case says("invalid path for user"):
		return fault.Cure{
			Text: "The ARN has the wrong path. Copy it from `aws iam get-role`; a session's ARN leaves the path out.",
		}
	case says("invalid principal"):
		return fault.Cure{
			Text:  "Lake Formation does not know that principal. Check that it exists and that its ARN is whole.",
			Needs: fault.NeedsCreatingFirst,
		}
	case says("permissions modification is invalid"):
		return fault.Cure{
			Text: "Check that the permission fits the target. Also, one principal cannot hold SELECT on some of a table's columns " +
				"together with ALTER, DROP, DELETE, INSERT or DESCRIBE on that table; revoke one of the two.",
			Needs: fault.NeedsDataFilter,
		}
	case nothingRevoked(err):
		return fault.Cure{Text: "The grant is still in force. Another grant of the same principal on the same table " +
			"can hold it in place, such as DESCRIBE beside SELECT on columns: " +
			"revoke that one first, or both in one apply."}
	case says("update not allowed"):
		return fault.Cure{
			Text:  "A value that is assigned to a database, table or column cannot be removed.",
			Needs: fault.NeedsTagUnassigned,
		}
	case says("insufficient glue permissions"):
		return fault.Cure{Text: "Whoever grants on S3 Tables needs lakeformation:GetDataAccess, and glue:GetCatalog, " +
			"glue:GetDatabase and glue:GetTable on the target. Add them to the caller's IAM policy."}
	case says("illegal combination"):
		return fault.Cure{
			Text:  "What IAM_ALLOWED_PRINCIPALS holds cannot be shared with another account, unless its location is in hybrid mode.",
			Needs: fault.NeedsEnforcement,
		}
	case says("cross account version"):
		return fault.Cure{Needs: fault.NeedsCrossAccountVersion}
	case says("organization") && says("not found"):
		return fault.Cure{Text: "Check the ARN, and that RAM may share within the organization. Its management account " +
			"turns that on with `aws ram enable-sharing-with-aws-organization`."}
	case says("not authorized to perform") && (says("ram:") || says("glue:PutResourcePolicy")):
		return fault.Cure{Text: CrossAccountManagerCure}
	case says("tag key does not exist"), fault.Is(err, codeNotFound):
		return fault.Cure{Needs: fault.NeedsCreatingFirst}
	case !fault.Is(err, codeAccessDenied):
		return fault.Cure{}
	case says("not authorized to perform"):
		return fault.Cure{
			Text: `Allow that action in the caller's IAM policy. Lake Formation's actions take "*" as their resource.`,
		}
	}
	if admin, known := s.callerIsAdmin(ctx, false); !admin {
		return s.adminCure(known)
	}
	if isHidden(err) {
		return fault.Cure{Text: "AWS gives this one text for an object that does not exist, one that is no longer " +
			"shared with this account, and one that the caller may not see. " +
			"Check the target's names and catalog, and its resource share if another account owns it."}
	}
	return fault.Cure{}
}

func (s *Service) adminCure(known bool) fault.Cure {
	verb := "is not"
	if !known {
		verb = "may not be"
	}
	return fault.Cure{
		Text: fmt.Sprintf("The caller, %s, %s a data lake administrator, and IAM rights alone do not make one.",
			s.clients.CallerARN, verb),
		Needs: fault.NeedsAdmin,
	}
}

// mostNamed bounds the things that one message names.
const mostNamed = 10

// joinErrors gives each cure once, after the errors.
func (s *Service) joinErrors(ctx context.Context, errs []error) error {
	var cures []fault.Cure
	for _, err := range errs {
		if fault.HasCure(err) {
			continue
		}
		if cure := s.cure(ctx, err); !slices.Contains(cures, cure) {
			cures = append(cures, cure)
		}
	}
	if more := len(errs) - mostNamed; more > 0 {
		errs = append(errs[:mostNamed], fmt.Errorf("and %d more", more))
	}
	joined := errors.Join(errs...)
	for _, cure := range cures {
		joined = fault.WithCure(joined, cure)
	}
	return joined
}

// List names things in a sentence, and counts those past the first few.
func List[T any](things []T) string {
	var names []string
	for _, thing := range things[:min(len(things), mostNamed)] {
		names = append(names, fmt.Sprint(thing))
	}
	if more := len(things) - mostNamed; more > 0 {
		names = append(names, fmt.Sprintf("and %d more", more))
	}
	return strings.Join(names, "; ")
}
