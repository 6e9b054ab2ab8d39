package client

import (
	"context"
	"crypto/tls"
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awsmiddleware "github.com/aws/aws-sdk-go-v2/aws/middleware"
	"github.com/aws/aws-sdk-go-v2/aws/ratelimit"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/smithy-go/middleware"

	"terraform-provider-lakehouse/internal/aws/consistency"
	"terraform-provider-lakehouse/internal/aws/fault"
)

const (
	firstBackoff   = 40 * time.Millisecond
	longestBackoff = 10 * time.Second
	// credentialAttempts lets a rejected token be renewed, without a stale one taking a minute to fail.
	credentialAttempts = 4
)

// Attempt describes one request. It holds no header and no body, so it is safe to log.
type Attempt struct {
	// Operation is, for example, "Glue GetTable".
	Operation string
	Took      time.Duration
	// Status and Code are those of a failure.
	Status int
	Code   string
	Failed bool
}

type onlyIfRefusedKey struct{}

// OnlyIfRefused returns a context under which a request is sent again only if
// AWS certainly did not act on it. It is for calls that start work and take no
// idempotency token: on a fault.Ambiguous error, look before sending again.
func OnlyIfRefused(ctx context.Context) context.Context {
	return context.WithValue(ctx, onlyIfRefusedKey{}, true)
}

// sender is the retry policy and the paces of all of one identity's requests.
type sender struct {
	retryer *retry.Standard
	// paces maps a service id to its *pace.
	paces   sync.Map
	observe func(context.Context, Attempt)
	// writes maps a service id to the time of its latest write.
	writes sync.Map
}

func newSender(attempts int, observe func(context.Context, Attempt)) *sender {
	return &sender{observe: observe, retryer: retry.NewStandard(func(o *retry.StandardOptions) {
		o.MaxAttempts = attempts
		o.Backoff = retry.BackoffDelayerFunc(backoff)
		// The SDK's retry quota would fail a large apply outright; pace slows it down instead.
		o.RateLimiter = ratelimit.None
		o.Retryables = slices.Insert(slices.Clone(o.Retryables), 0, retry.IsErrorRetryable(retry.IsErrorRetryableFunc(retryable)))
	})}
}

// retryable comes before the SDK's own rules.
func retryable(err error) aws.Ternary {
	// Credentials are renewed inside an attempt, by a call that has had its own retries.
	if _, spent := errors.AsType[*retry.MaxAttemptsError](err); spent {
		return aws.FalseTernary
	}
	if _, final := errors.AsType[finalError](err); final {
		return aws.FalseTernary
	}
	// Glue and Lake Formation send these with a status of 400, which the SDK takes as final.
	if fault.Throttled(err) || fault.TimedOut(err) || fault.Is(err, "FederationSourceRetryableException") {
		return aws.TrueTernary
	}
	return aws.UnknownTernary
}

// backoff is the pause after a failed attempt, or an error if no further one should follow.
func backoff(attempt int, err error) (time.Duration, error) {
	if attempt >= credentialAttempts && fault.Is(err, "ExpiredToken", "InvalidToken", "InvalidIdentityToken") {
		return 0, &retry.MaxAttemptsError{Attempt: attempt, Err: err}
	}
	ceiling := min(firstBackoff<<min(attempt, 16), longestBackoff)
	return ceiling/2 + rand.N(ceiling/2), nil
}

func (s *sender) install(cfg *aws.Config) {
	cfg.Retryer = func() aws.Retryer { return s.retryer }
	cfg.RetryMaxAttempts = 0
	each := middleware.FinalizeMiddlewareFunc("LakehouseAttempt",
		func(ctx context.Context, in middleware.FinalizeInput, next middleware.FinalizeHandler) (out middleware.FinalizeOutput, meta middleware.Metadata, err error) {
			operation := awsmiddleware.GetServiceID(ctx) + " " + awsmiddleware.GetOperationName(ctx)
			err = s.attempt(ctx, operation, func(ctx context.Context) (err error) {
				out, meta, err = next.HandleFinalize(ctx, in)
				return err
			})
			return out, meta, err
		})
	cfg.APIOptions = append(cfg.APIOptions, func(stack *middleware.Stack) error {
		return stack.Finalize.Insert(each, "Retry", middleware.After)
	})
}

func (s *sender) attempt(ctx context.Context, operation string, send func(context.Context) error) error {
	service, name, _ := strings.Cut(operation, " ")
	pace := s.paceOf(service)
	if err := pace.await(ctx); err != nil {
		return err
	}
	start := time.Now()
	err := send(ctx)
	pace.record(fault.Throttled(err))
	if s.observe != nil {
		s.observe(ctx, Attempt{Operation: operation, Took: time.Since(start), Status: fault.Status(err), Code: fault.Code(err), Failed: err != nil})
	}
	if err == nil && !isRead(name) {
		s.writes.Store(service, time.Now())
	}
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted && !fault.HasCure(err) {
		return finalError{fault.WithCure(err, fault.Cure{
			Text: "If a proxy or an endpoint has a certificate from your own authority, name that authority's PEM file in custom_ca_bundle.",
		})}
	}
	if !fault.Ambiguous(err) {
		return err
	}
	consistency.RecordLostReply(ctx)
	if ctx.Value(onlyIfRefusedKey{}) != nil {
		return finalError{err}
	}
	return err
}

func (s *sender) paceOf(service string) *pace {
	stored, _ := s.paces.LoadOrStore(service, new(pace))
	p, _ := stored.(*pace)
	return p
}

func isRead(operation string) bool {
	return slices.ContainsFunc([]string{"Get", "BatchGet", "List", "Describe", "Search", "Simulate", "Head", "Load"},
		func(verb string) bool { return strings.HasPrefix(operation, verb) })
}

// LastWrite is when this process last changed something in a service, given by
// its SDK id such as iam.ServiceID, or the zero time if it has not. A denial
// soon after a change of access may be that change still spreading.
func (c *Clients) LastWrite(serviceID string) time.Time {
	stored, _ := c.sender.writes.Load(serviceID)
	at, _ := stored.(time.Time)
	return at
}

// LagLeft is how much longer reads may miss the last write to any of the services, if they lag by so much.
func (c *Clients) LagLeft(lag time.Duration, serviceIDs ...string) time.Duration {
	var left time.Duration
	for _, id := range serviceIDs {
		left = max(left, lag-time.Since(c.LastWrite(id)))
	}
	return left
}

// finalError tells the SDK's retryer to stop.
type finalError struct{ error }

func (finalError) RetryableError() bool { return false }
func (e finalError) Unwrap() error      { return e.error }

// Send runs a request that the SDK lacks under the same retries, pace and
// tracking as the SDK's own. send is called once for each attempt. To be
// classified, its errors wrap a smithy RequestSendError, or a smithy.APIError
// with an HTTPStatusCode method.
func (c *Clients) Send(ctx context.Context, operation string, send func(context.Context) error) error {
	s := c.sender
	for attempt := 1; ; attempt++ {
		err := s.attempt(ctx, operation, send)
		if err == nil || attempt >= s.retryer.MaxAttempts() || !s.retryer.IsErrorRetryable(err) {
			return err
		}
		if pause, spent := backoff(attempt, err); spent != nil || consistency.Sleep(ctx, pause) != nil {
			return err
		}
	}
}
