package wire

import (
	"encoding/json"
	"encoding/xml"
	"errors"
	"fmt"
	"maps"
	"net/http"
)

// Codes that every protocol has under a name of its own. ErrorReply translates them.
const (
	CodeAccessDenied = "AccessDeniedException"
	CodeUnsupported  = "UnsupportedOperationException"
)

// Error is an AWS error. Any other error from a handler is sent as a 500.
type Error struct {
	Status  int
	Code    string
	Message string
	// Members holds further members of the error, such as AthenaErrorCode. Only JSON 1.1 sends them.
	Members map[string]string
}

func (e *Error) Error() string { return e.Code + ": " + e.Message }

// Errorf returns an AWS error.
func Errorf(status int, code, format string, args ...any) error {
	return &Error{Status: status, Code: code, Message: fmt.Sprintf(format, args...)}
}

// Deniedf returns an access denied error, which each protocol sends with its own code and status.
func Deniedf(format string, args ...any) error {
	return Errorf(http.StatusForbidden, CodeAccessDenied, format, args...)
}

// Unsupportedf returns the error for something that AWS has and the sandbox lacks.
// Its status is 400 so that clients do not retry.
func Unsupportedf(format string, args ...any) error {
	return Errorf(http.StatusBadRequest, CodeUnsupported, "The lakehouse sandbox does not support "+format+".", args...)
}

// AsError returns the AWS error in err's chain, or else an internal failure with err's text.
func AsError(err error) *Error {
	if e, ok := errors.AsType[*Error](err); ok {
		return e
	}
	return &Error{Status: http.StatusInternalServerError, Code: "InternalFailure", Message: err.Error()}
}

// IsCode reports whether err is an AWS error with the given code.
func IsCode(err error, code string) bool {
	return err != nil && AsError(err).Code == code
}

// icebergError is the error model of the Iceberg REST specification.
type icebergError struct {
	Message string `json:"message"`
	Type    string `json:"type"`
	Code    int    `json:"code"`
}

// ErrorReply renders err as the given service would send it.
func ErrorReply(service string, err error, requestID string) *Reply {
	e := *AsError(err)
	switch protocolOf(service) {
	case protocolQuery:
		if e.Code == CodeAccessDenied {
			e.Code = "AccessDenied"
		}
		fault := "Sender"
		if e.Status >= http.StatusInternalServerError {
			fault = "Receiver"
		}
		return XMLReply(e.Status, struct {
			XMLName   xml.Name `xml:"ErrorResponse"`
			Type      string   `xml:"Error>Type"`
			Code      string   `xml:"Error>Code"`
			Message   string   `xml:"Error>Message"`
			RequestID string   `xml:"RequestId"`
		}{Type: fault, Code: e.Code, Message: e.Message, RequestID: requestID})
	case protocolRESTXML:
		if e.Code == CodeAccessDenied {
			e.Code = "AccessDenied"
		}
		return XMLReply(e.Status, struct {
			XMLName   xml.Name `xml:"Error"`
			Code      string
			Message   string
			RequestID string `xml:"RequestId"`
		}{Code: e.Code, Message: e.Message, RequestID: requestID})
	}

	// The models spell the member "message" for S3 Tables and RAM, and "Message" elsewhere.
	var body any = map[string]string{"Message": e.Message}
	contentType := contentJSON
	switch {
	case isIceberg(service):
		body = map[string]icebergError{"error": {e.Message, e.Code, e.Status}}
	case service == "s3tables", service == "ram":
		body = map[string]string{"message": e.Message}
	case protocolOf(service) == protocolJSON:
		if e.Code == CodeAccessDenied {
			e.Status = http.StatusBadRequest
		}
		members := map[string]string{"__type": e.Code, "Message": e.Message}
		maps.Copy(members, e.Members)
		body, contentType = members, contentJSON11
	}
	b, _ := json.Marshal(body) // strings and numbers only
	return &Reply{Status: e.Status, Header: http.Header{"Content-Type": {contentType}, "X-Amzn-Errortype": {e.Code}}, Body: b}
}
