package fault

import (
	"errors"
	"net/http"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/smithy-go"
)

// Code is AWS's code for err, or "" if AWS gave none.
func Code(err error) string {
	if api, ok := errors.AsType[smithy.APIError](err); ok {
		return api.ErrorCode()
	}
	return ""
}

// Message is AWS's message for err, or "" if AWS gave none.
func Message(err error) string {
	if api, ok := errors.AsType[smithy.APIError](err); ok {
		return api.ErrorMessage()
	}
	return ""
}

// Status is the HTTP status behind err, or 0 if no reply arrived.
func Status(err error) int {
	var reply interface{ HTTPStatusCode() int }
	if errors.As(err, &reply) {
		return reply.HTTPStatusCode()
	}
	return 0
}

// Is reports whether err carries one of AWS's codes.
func Is(err error, codes ...string) bool {
	code := Code(err)
	return code != "" && slices.Contains(codes, code)
}

// Says reports whether err has the code, and text in its message in any letter
// case. It is for the places where AWS gives one code to several causes.
func Says(err error, code, text string) bool {
	return Is(err, code) && Mentions(Message(err), text)
}

// Mentions reports whether one of AWS's messages has any of the phrases, in any letter case.
func Mentions(message string, phrases ...string) bool {
	message = strings.ToLower(message)
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(message, strings.ToLower(phrase)) })
}

// AccessDenied reports whether AWS refused the caller, in any service's words.
func AccessDenied(err error) bool {
	return Is(err, "AccessDenied", "AccessDeniedException", "Forbidden", "ForbiddenException")
}

// DeniedByIAM reports whether a denial says that the caller's own policies lack an action.
func DeniedByIAM(err error) bool {
	return Mentions(Message(err), "not authorized to perform") && !Mentions(Message(err), "resource-based policy")
}

// Throttled reports whether AWS asked the caller to slow down. Lake Formation
// passes IAM's throttling on inside an InvalidInputException:
// https://github.com/aws-cloudformation/cloudformation-coverage-roadmap/issues/2289.
func Throttled(err error) bool {
	return retry.IsErrorThrottles(retry.DefaultThrottles).IsErrorThrottle(err) == aws.TrueTernary ||
		Status(err) == http.StatusTooManyRequests ||
		Says(err, "InvalidInputException", "Rate exceeded")
}

// TimedOut reports whether Glue or Lake Formation gave up waiting for its own work, which may yet finish.
func TimedOut(err error) bool { return Is(err, "OperationTimeoutException") }

// Ambiguous reports whether the request behind err may have taken effect all
// the same: AWS failed or timed out inside, or its reply never arrived whole.
func Ambiguous(err error) bool {
	if err == nil || Throttled(err) {
		return false
	}
	status := Status(err)
	return TimedOut(err) || status >= http.StatusInternalServerError || (status < http.StatusMultipleChoices && Code(err) == "")
}
