package engine

import (
	"strings"

	"lakehouse-sandbox/internal/iam"
	"lakehouse-sandbox/internal/s3"
	"lakehouse-sandbox/internal/wire"
)

// readFile returns one of a table's files, if the identity may read it. Every read of a file comes through here.
func (r *run) readFile(t *relation, as wire.Caller, fileURL string) ([]byte, error) {
	r = r.at(t.object)
	bucket, key, _ := s3.ParseURL(fileURL)
	// One action covers all the files of an S3 table, and open has checked that.
	if !t.inWarehouse(fileURL) {
		if err := r.S3.Authorize(as, "s3:GetObject", bucket, key); err != nil {
			return nil, storageDenied(err)
		}
	}
	object, err := r.S3.Get(bucket, key)
	if err != nil {
		return nil, failf(TypeIceberg, "ICEBERG_CANNOT_OPEN_SPLIT: Error opening Iceberg split %s: %s", fileURL, wire.AsError(err).Message)
	}
	return object.Data, nil
}

func (r *run) checkReadable(t *relation, as wire.Caller, fileURL string) error {
	_, err := r.readFile(t, as, fileURL)
	return err
}

func (t *relation) inWarehouse(fileURL string) bool {
	return t.s3Table != nil && strings.HasPrefix(fileURL, t.s3Table.WarehouseLocation+"/")
}

func (r *run) checkWritable(t *relation, as wire.Caller, fileURL string) error {
	bucket, key, _ := s3.ParseURL(fileURL)
	switch {
	case t.inWarehouse(fileURL):
		return nil
	case !r.S3.BucketExists(bucket):
		return failf(TypeIceberg, "ICEBERG_FILESYSTEM_ERROR: The specified bucket does not exist: %s", bucket)
	}
	return storageDenied(r.S3.Authorize(as, "s3:PutObject", bucket, key))
}

// writeFiles stores a table's new files by URL, or none of them if the identity may not write one.
func (r *run) writeFiles(t *relation, as wire.Caller, files map[string][]byte) error {
	for fileURL := range files {
		if err := r.checkWritable(t, as, fileURL); err != nil {
			return err
		}
	}
	for fileURL, data := range files {
		bucket, key, _ := s3.ParseURL(fileURL)
		if err := r.S3.Put(bucket, key, data); err != nil {
			return err
		}
	}
	return nil
}

// deleteFile removes a file as the caller.
func (r *run) deleteFile(fileURL string) error {
	bucket, key, _ := s3.ParseURL(fileURL)
	if err := r.S3.Authorize(r.Caller, "s3:DeleteObject", bucket, key); err != nil {
		return err
	}
	return r.S3.Delete(bucket, key)
}

// list returns the objects in a folder, as a caller who needs s3:ListBucket.
func (r *run) list(as wire.Caller, folder string) (bucket string, objects []*s3.Object, err error) {
	bucket, prefix, _ := s3.ParseURL(strings.TrimSuffix(folder, "/") + "/")
	if err := r.S3.Authorize(as, "s3:ListBucket", bucket, "", iam.K("s3:prefix", prefix)); err != nil {
		return "", nil, storageDenied(err)
	}
	if objects, err = r.S3.List(bucket, prefix); err != nil {
		return "", nil, failf(TypeNotFound, "FILESYSTEM_ERROR: The specified bucket does not exist: %s", bucket)
	}
	return bucket, objects, nil
}
