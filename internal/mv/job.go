package mv

import (
	"bytes"
	"cmp"
	"context"
	_ "embed"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/glue"
	"github.com/aws/aws-sdk-go-v2/service/glue/types"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"terraform-provider-lakehouse/internal/aws/client"
	"terraform-provider-lakehouse/internal/aws/consistency"
	"terraform-provider-lakehouse/internal/aws/fault"
	"terraform-provider-lakehouse/internal/catalog"
	"terraform-provider-lakehouse/internal/digest"
)

// Script is the one program that every job runs. No user's text is ever part of it.
//
//go:embed job.py
var Script string

const (
	// StatementsArgument is the job argument that carries the SQL.
	StatementsArgument = "--lakehouse_statements"
	recordArgument     = "--lakehouse_record"
	// maxArguments leaves room for the settings within Glue's 260 KB:
	// https://docs.aws.amazon.com/glue/latest/dg/aws-glue-programming-etl-glue-arguments.html.
	maxArguments = 250_000
	// maxPlainStatements keeps short SQL easy to read from a run, and long SQL within the
	// 128 KiB that Linux allows one argument, in case Glue passes it on a command line.
	maxPlainStatements = 16 << 10
	// maxJobMinutes is the longest time-out that Glue takes.
	maxJobMinutes = 7 * 24 * 60
)

// EncodeStatements returns the value of StatementsArgument.
func EncodeStatements(statements []string) string {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(statements) // strings always encode
	if text.Len() > maxPlainStatements {
		return pack(text.Bytes())
	}
	return base64.StdEncoding.EncodeToString(text.Bytes())
}

// JobName is the name of the Glue job that changes the view.
func JobName(view catalog.Table) string {
	return fmt.Sprintf("lakehouse-mv-%.100s-%.12s", view.Name, digest.Of(view.Catalog.Glue(), view.Database, view.Name))
}

// job is the Glue job of one view, whether or not it exists at the moment.
type job struct {
	clients *client.Clients
	name    string
	// definition is nil while the job is known not to exist.
	definition *types.JobUpdate
	record     record
	// unwritten means that this apply created the job and S3 refused its script.
	unwritten bool
}

// hasJob reports whether an apply that was cut off has left the view's job behind.
func (s *Service) hasJob(ctx context.Context, view catalog.Table) (bool, error) {
	j := job{clients: s.clients, name: JobName(view)}
	found, err := j.get(ctx)
	return found != nil, err
}

var errForeignJob = errors.New("this provider did not define it; rename or delete it")

// readJob reads the view's job, which need not exist.
func (s *Service) readJob(ctx context.Context, view catalog.Table) (*job, error) {
	j := &job{clients: s.clients, name: JobName(view)}
	found, err := j.get(ctx)
	if err != nil || found == nil {
		return j, err
	}
	j.record, err = decodeRecord(found.DefaultArguments[recordArgument])
	if err != nil || found.Command == nil {
		return nil, fmt.Errorf("a Glue job named %s exists, and %w", j.name, errForeignJob)
	}
	j.definition = &types.JobUpdate{
		Role:             found.Role,
		Command:          found.Command,
		DefaultArguments: found.DefaultArguments,
		GlueVersion:      found.GlueVersion,
		WorkerType:       found.WorkerType,
		NumberOfWorkers:  found.NumberOfWorkers,
		Description:      found.Description,
		Timeout:          found.Timeout,

		SecurityConfiguration: found.SecurityConfiguration,
		Connections:           found.Connections,
	}
	return j, nil
}

// openJob picks up the job that an earlier apply left, if any, once its run has ended.
func (c *change) openJob(ctx context.Context, view catalog.Table) (*job, error) {
	j, err := c.readJob(ctx, view)
	if err != nil || j.definition == nil {
		return j, err
	}
	_, active, err := j.runs(ctx)
	if len(active) > 0 {
		defer c.watch(ctx, view, j.record)()
	}
	for _, id := range active {
		// How that run ended shows in the view itself.
		if followErr := j.follow(ctx, id); errors.Is(followErr, errMayBeRunning) || ctx.Err() != nil {
			err = cmp.Or(followErr, ctx.Err())
		}
	}
	if err != nil {
		return nil, fmt.Errorf("waiting for Glue job %s, which an earlier apply left: %w", j.name, err)
	}
	return j, nil
}

func (j *job) get(ctx context.Context) (*types.Job, error) {
	out, err := j.clients.Glue.GetJob(ctx, &glue.GetJobInput{JobName: &j.name})
	if fault.Is(err, "EntityNotFoundException") {
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("looking for Glue job %s: %w", j.name, err)
	}
	return out.Job, nil
}

// define creates or redefines the job, and then uploads the script: in that
// order no kill can leave a script that no job points to.
func (j *job) define(ctx context.Context, spec Spec, conf string, rec record, statements []string) error {
	encoded, err := rec.encode()
	if err != nil {
		return err
	}
	if size := len(encoded) + len(conf) + len(EncodeStatements(statements)); size > maxArguments {
		return fmt.Errorf("the query and the view's saved grants need %d bytes of job arguments, and Glue allows %d; "+
			"shorten the query, or grant through LF-tags", size, maxArguments)
	}
	key := spec.Scratch.Key("scripts/" + j.name + ".py")
	script := "s3://" + spec.Scratch.Bucket + "/" + key
	d := &types.JobUpdate{
		Description: aws.String(fmt.Sprintf("Temporary: terraform-provider-lakehouse is changing materialized view %s.",
			spec.View)),
		Role: aws.String(spec.Definer),
		Command: &types.JobCommand{
			Name:           aws.String("glueetl"),
			PythonVersion:  aws.String("3"),
			ScriptLocation: &script,
		},
		GlueVersion:     aws.String(spec.Glue.String()),
		WorkerType:      DefaultWorkerType,
		NumberOfWorkers: aws.Int32(MinWorkers),
		Timeout:         jobTimeout(ctx),
		DefaultArguments: map[string]string{
			"--enable-glue-datacatalog": "true",
			"--datalake-formats":        "iceberg",
			"--TempDir":                 spec.Scratch.Join("tmp").String() + "/",
			"--conf":                    conf,
			recordArgument:              encoded,
		},
	}
	spec.Job.apply(d, rec.builds())
	if err := ctx.Err(); err != nil {
		return err
	}
	// A write that Ctrl-C cut off could land after the clean-up.
	ctx, cancel := consistency.Detached(ctx)
	defer cancel()
	fresh := j.definition == nil
	if !fresh && aws.ToString(j.definition.Command.ScriptLocation) != script {
		if err := j.deleteScript(ctx); err != nil {
			return fmt.Errorf("removing the script that an earlier apply left: %w", err)
		}
	}
	if fresh {
		err = j.create(ctx, d, spec.JobTags)
	} else {
		err = j.update(ctx, d)
	}
	if err != nil {
		return fmt.Errorf("defining Glue job %s: %w", j.name, err)
	}
	j.record = rec
	ctx, attempts := consistency.TrackAttempts(ctx)
	_, err = j.clients.S3.PutObject(ctx, &s3.PutObjectInput{
		Bucket: &spec.Scratch.Bucket,
		Key:    &key,
		Body:   strings.NewReader(Script),
	})
	if err != nil {
		j.unwritten = fresh && !attempts.MayHaveLanded()
		return fault.WithCure(fmt.Errorf("uploading %s: %w", script, err), fault.Cure{
			Text: "The scratch_location must be in an existing S3 bucket of this Region, " +
				"where the caller may put and delete objects.",
		})
	}
	return nil
}

func (j *job) create(ctx context.Context, d *types.JobUpdate, tags map[string]string) error {
	if len(tags) == 0 {
		tags = nil
	}
	in := &glue.CreateJobInput{
		Name:             &j.name,
		Description:      d.Description,
		Role:             d.Role,
		Command:          d.Command,
		DefaultArguments: d.DefaultArguments,
		GlueVersion:      d.GlueVersion,
		WorkerType:       d.WorkerType,
		NumberOfWorkers:  d.NumberOfWorkers,
		Timeout:          d.Timeout,
		Tags:             tags,

		SecurityConfiguration: d.SecurityConfiguration,
		Connections:           d.Connections,
	}
	taken := func(err error) bool {
		return fault.Is(err, "AlreadyExistsException", "IdempotentParameterMismatchException")
	}
	// Taken is left out, since callers read fault.ErrExists as being about the view.
	mayExist, err := consistency.CreateOnce(ctx, consistency.Creation{
		Send: func(ctx context.Context) error {
			_, err := j.clients.Glue.CreateJob(ctx, in)
			return err
		},
		Echo: taken,
	})
	if mayExist {
		j.definition = d
	}
	switch {
	case taken(err):
		return fault.WithCure(err, fault.Cure{
			Text: "Another apply is changing the same view. Apply again when it has ended.",
		})
	case fault.AccessDenied(err):
		return fault.WithCure(err, fault.Cure{
			Text: fmt.Sprintf("The caller needs glue:CreateJob on job/lakehouse-mv-*, and iam:PassRole on %s.",
				aws.ToString(d.Role)),
		})
	}
	return err
}

func (j *job) update(ctx context.Context, d *types.JobUpdate) error {
	_, err := j.clients.Glue.UpdateJob(ctx, &glue.UpdateJobInput{JobName: &j.name, JobUpdate: d})
	if err == nil {
		j.definition = d
	}
	return err
}

// jobTimeout ends a run when its apply would have, even if that apply is
// killed. Glue's default is eight billed hours.
func jobTimeout(ctx context.Context) *int32 {
	deadline, ok := ctx.Deadline()
	if !ok {
		return nil
	}
	return aws.Int32(int32(min(max(math.Ceil(time.Until(deadline).Minutes()), 1), maxJobMinutes)))
}

// remove deletes the script and then the job, even after Ctrl-C.
func (j *job) remove(ctx context.Context) error {
	if j.definition == nil {
		return nil
	}
	ctx, cancel := consistency.Detached(ctx)
	defer cancel()
	err := j.deleteScript(ctx)
	if err == nil {
		_, err = j.clients.Glue.DeleteJob(ctx, &glue.DeleteJobInput{JobName: &j.name})
	}
	if err != nil {
		return errors.Join(fmt.Errorf("removing Glue job %s and its script: %w", j.name, err), j.clearRecord(ctx))
	}
	j.definition = nil
	// The next plan would take a job that it can still read for unfinished work.
	_, _ = consistency.Await(ctx, consistency.ListingLag, func(ctx context.Context) (bool, error) {
		found, _ := j.get(ctx)
		return found == nil, nil
	})
	return nil
}

// clearRecord empties the record of a job that has to stay, so that a later apply
// does not grant again what has been revoked in between.
func (j *job) clearRecord(ctx context.Context) error {
	if !j.record.builds() {
		return nil
	}
	return j.rewrite(ctx, record{})
}

// rewrite changes the job's record and nothing else. A run that is under way does not notice.
func (j *job) rewrite(ctx context.Context, rec record) error {
	encoded, err := rec.encode()
	if err != nil {
		return err
	}
	// A write that was cut off could land after a later one.
	ctx, cancel := consistency.Detached(ctx)
	defer cancel()
	j.definition.DefaultArguments[recordArgument] = encoded
	if err := j.update(ctx, j.definition); err != nil {
		return err
	}
	j.record = rec
	return nil
}

func (j *job) deleteScript(ctx context.Context) error {
	if j.unwritten {
		return nil
	}
	script, err := catalog.ParseLocation(aws.ToString(j.definition.Command.ScriptLocation))
	if err != nil {
		return err
	}
	_, err = j.clients.S3.DeleteObject(ctx, &s3.DeleteObjectInput{Bucket: &script.Bucket, Key: &script.Prefix})
	if fault.Is(err, "NoSuchBucket", "NoSuchKey", "PermanentRedirect") {
		return nil
	}
	return err
}
