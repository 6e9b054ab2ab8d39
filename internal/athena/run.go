// Package athena runs statements in Athena so that each takes effect at most
// once, and explains the failures that have a known cure.
package athena

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/athena"
	"github.com/aws/aws-sdk-go-v2/service/athena/types"

	"terraform-provider-lakehouse/internal/aws/client"
	"terraform-provider-lakehouse/internal/aws/consistency"
	"terraform-provider-lakehouse/internal/aws/fault"
	"terraform-provider-lakehouse/internal/catalog"
	"terraform-provider-lakehouse/internal/sqltext"
)

const (
	// maxReruns bounds the reruns after commit conflicts and throttling.
	maxReruns  = 5
	firstPause = 100 * time.Millisecond
	lastPause  = 5 * time.Second
)

// Runner runs statements as one identity in one workgroup.
type Runner struct {
	clients  *client.Clients
	settings Settings
}

// New returns a Runner. It holds no state, so it need not be shared.
func New(clients *client.Clients, settings Settings) Runner {
	return Runner{clients: clients, settings: settings}
}

// Statement is one SQL statement and the context that resolves its names.
type Statement struct {
	Catalog  catalog.ID
	Database string
	SQL      string
	// Parameters fill the statement's question marks; see CheckParameters.
	Parameters []string
	// Occasion tells apart runs of the same SQL that are each meant to happen.
	Occasion string
	// Progress, if set, is told of each state that the query enters.
	Progress func(message string)
}

// Execution is one run of a statement.
type Execution struct {
	ID           string
	BytesScanned int64

	statementType types.StatementType
}

// Unconfirmed is the error for a statement that may have taken effect, or may
// yet. Resume finds out, without running it twice.
type Unconfirmed struct {
	Token RunToken
	Cause error
}

func (u *Unconfirmed) Error() string {
	return fmt.Sprintf("could not learn how query %s ended: %v", cmp.Or(u.Token.QueryID, "(id unknown)"), u.Cause)
}

func (u *Unconfirmed) Unwrap() error { return u.Cause }

// Run runs a statement to its end, and again after a commit conflict or
// throttling. If ctx ends first, the query is stopped. A query that Athena
// failed gives a *Failure, along with its Execution.
func (r Runner) Run(ctx context.Context, st Statement) (Execution, error) {
	parsed, err := sqltext.Parse(sqltext.Athena, st.SQL)
	if err != nil {
		return Execution{}, err
	}
	for reruns, pause := 0, firstPause; ; pause = min(2*pause, lastPause) {
		execution, err := r.attempt(ctx, st, parsed, newRunToken(st))
		failure, failed := errors.AsType[*Failure](err)
		switch {
		case !failed:
			return execution, err
		case failure.mayBeLag() && r.accessJustChanged():
		case failure.passes(mayLeaveFiles(st.Catalog, parsed)) && reruns < maxReruns:
			reruns++
		default:
			return execution, err
		}
		st.report("running again after: " + failure.Message)
		if consistency.Sleep(ctx, pause) != nil {
			return execution, err
		}
	}
}

// Resume follows the run behind an Unconfirmed error to its end, and runs the
// statement afresh only if that run turns out to have failed or been stopped.
// With a token that is not for st, it is Run.
func (r Runner) Resume(ctx context.Context, st Statement, token RunToken) (Execution, error) {
	if !token.IsFor(st) {
		return r.Run(ctx, st)
	}
	parsed, err := sqltext.Parse(sqltext.Athena, st.SQL)
	if err != nil {
		return Execution{}, err
	}
	execution, err := r.attempt(ctx, st, parsed, token)
	if _, failed := errors.AsType[*Failure](err); failed {
		return r.Run(ctx, st)
	}
	if _, unknown := errors.AsType[*Unconfirmed](err); err != nil && !unknown {
		err = &Unconfirmed{Token: token, Cause: err}
	}
	return execution, err
}

// Succeeded follows the run behind an Unconfirmed error to its end, and reports
// whether it succeeded. A run whose id never arrived may be started by asking.
func (r Runner) Succeeded(ctx context.Context, st Statement, token RunToken) (bool, error) {
	parsed, err := sqltext.Parse(sqltext.Athena, st.SQL)
	if err != nil {
		return false, err
	}
	_, err = r.attempt(ctx, st, parsed, token)
	if _, failed := errors.AsType[*Failure](err); failed {
		return false, nil
	}
	return err == nil, err
}

func (r Runner) attempt(ctx context.Context, st Statement, parsed sqltext.Statement, token RunToken) (Execution, error) {
	if err := ctx.Err(); err != nil {
		return Execution{}, err
	}
	if token.QueryID == "" {
		id, err := r.start(ctx, st, parsed, token)
		if err != nil {
			return Execution{}, err
		}
		token.QueryID = id
	}
	query, err := r.await(ctx, st, token.QueryID)
	if err != nil && ctx.Err() != nil {
		// The query may win the race with the stop, and then it counts.
		stopped, stopErr := r.stop(ctx, st, token.QueryID)
		if stopErr == nil && stopped.Status.State != types.QueryExecutionStateSucceeded {
			return Execution{ID: token.QueryID}, fmt.Errorf("query %s was stopped: %w", token.QueryID, err)
		}
		query, err = stopped, stopErr
	}
	if err != nil {
		return Execution{ID: token.QueryID}, &Unconfirmed{Token: token, Cause: err}
	}
	execution := Execution{ID: token.QueryID, statementType: query.StatementType}
	if query.Statistics != nil {
		execution.BytesScanned = aws.ToInt64(query.Statistics.DataScannedInBytes)
	}
	if query.Status.State != types.QueryExecutionStateSucceeded {
		failure := newFailure(token.QueryID, query.Status)
		return execution, fault.WithCure(failure, cure(failure.Message, parsed))
	}
	return execution, nil
}

func (r Runner) start(ctx context.Context, st Statement, parsed sqltext.Statement, token RunToken) (string, error) {
	input := &sdk.StartQueryExecutionInput{
		// Athena answers a repeated token with the first execution, which makes
		// the SDK's retries safe.
		ClientRequestToken:    aws.String(token.ClientToken),
		QueryString:           aws.String(parsed.Text),
		QueryExecutionContext: &types.QueryExecutionContext{Catalog: aws.String(st.Catalog.Athena())},
		ResultConfiguration:   r.settings.results(),
	}
	if st.Database != "" {
		input.QueryExecutionContext.Database = aws.String(st.Database)
	}
	if r.settings.Workgroup != "" {
		input.WorkGroup = aws.String(r.settings.Workgroup)
	}
	if account := st.Catalog.Account; account != "" && account != r.clients.Scope.Account {
		return "", fmt.Errorf("catalog %s belongs to another account, and Athena would look in this one; "+
			"use a provider configuration for that account, or a resource link", st.Catalog)
	}
	for _, parameter := range st.Parameters {
		input.ExecutionParameters = append(input.ExecutionParameters, asLiteral(parameter))
	}

	// Ctrl-C must not cut off the reply that says which query to stop.
	ctx, cancel := consistency.Detached(ctx)
	defer cancel()
	ctx, attempts := consistency.TrackAttempts(ctx)
	out, err := r.clients.Athena.StartQueryExecution(ctx, input)
	switch {
	case err == nil:
		return aws.ToString(out.QueryExecutionId), nil
	case fault.Says(err, "InvalidRequestException", "Idempotent parameters do not match"):
		// The token has started a run, with the statement formatted otherwise or under other settings.
		id, findErr := r.findRun(ctx, st)
		if findErr != nil {
			return "", &Unconfirmed{Token: token, Cause: findErr}
		}
		return id, nil
	case attempts.MayHaveLanded():
		return "", &Unconfirmed{Token: token, Cause: err}
	}
	return "", fault.WithCure(err, cure(fault.Message(err), parsed))
}

// await returns the query, with its Status, once it has ended.
func (r Runner) await(ctx context.Context, st Statement, id string) (*types.QueryExecution, error) {
	var query *types.QueryExecution
	var last types.QueryExecutionState
	err := consistency.Watch(ctx, func(ctx context.Context) (bool, string, error) {
		out, err := r.clients.Athena.GetQueryExecution(ctx, &sdk.GetQueryExecutionInput{QueryExecutionId: aws.String(id)})
		if err != nil {
			return false, "", err
		}
		query = out.QueryExecution
		if query == nil || query.Status == nil {
			return false, "", errors.New("the reply to GetQueryExecution has no status")
		}
		state := query.Status.State
		if state != last {
			last = state
			st.report(fmt.Sprintf("query %s: %s", id, state))
		}
		return state != types.QueryExecutionStateQueued && state != types.QueryExecutionStateRunning, string(state), nil
	})
	return query, err
}

func (r Runner) stop(ctx context.Context, st Statement, id string) (*types.QueryExecution, error) {
	ctx, cancel := consistency.Detached(ctx)
	defer cancel()
	_, err := r.clients.Athena.StopQueryExecution(ctx, &sdk.StopQueryExecutionInput{QueryExecutionId: aws.String(id)})
	if err != nil {
		return nil, fmt.Errorf("stopping the query: %w", err)
	}
	return r.await(ctx, st, id)
}

// accessJustChanged reports whether a denial may only mean that Athena has not caught up with this process.
func (r Runner) accessJustChanged() bool {
	return r.clients.LagLeft(consistency.LakeFormationLag, "IAM", "LakeFormation", "Glue") > 0
}

func (st Statement) report(message string) {
	if st.Progress != nil {
		st.Progress(message)
	}
}
