package engine

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"lakehouse-sandbox/internal/glue"
	"lakehouse-sandbox/internal/hive"
	"lakehouse-sandbox/internal/s3"
	"lakehouse-sandbox/internal/sqldata"
	"lakehouse-sandbox/internal/sqlparse"
	"lakehouse-sandbox/internal/wire"
)

// maxOpenPartitions is how many partitions of a Hive table one of Athena's statements can write.
const maxOpenPartitions = 100

// setFormat gives a new Hive table's storage the format that its statement asks for.
func setFormat(storage *glue.StorageDescriptor, s *sqlparse.CreateTable) error {
	name := cmp.Or(s.Format, "textfile")
	if s.Query != "" {
		name = cmp.Or(s.Format, "parquet")
	}
	classes, ok := hive.StoredAs[name]
	if !ok {
		return unsupportedf("%v", hive.UnsupportedError("the format "+strings.ToUpper(name)))
	}
	storage.InputFormat, storage.OutputFormat = cmp.Or(s.InputFormat, classes.Input), cmp.Or(s.OutputFormat, classes.Output)
	storage.SerdeInfo = &glue.SerDeInfo{SerializationLibrary: cmp.Or(s.SerDe, classes.SerDe), Parameters: s.SerDeProperties}
	return nil
}

// dataColumns and keyColumns split a Hive table's columns, whose partition keys come last.
func (t *relation) dataColumns() []sqldata.Field { return t.columns[:len(t.columns)-len(t.partitions)] }
func (t *relation) keyColumns() []sqldata.Field  { return t.columns[len(t.columns)-len(t.partitions):] }

// formatOf returns the format of a Hive table's files, or of a partition's if that says.
func (t *relation) formatOf(p *glue.Partition) (hive.Format, error) {
	storage := cmp.Or(t.entry.StorageDescriptor, &glue.StorageDescriptor{})
	if p != nil && p.StorageDescriptor != nil && p.StorageDescriptor.SerdeInfo != nil {
		storage = p.StorageDescriptor
	}
	f := hive.Format{Columns: t.dataColumns(), Properties: map[string]string{}}
	if storage.SerdeInfo != nil {
		f.SerDe = storage.SerdeInfo.SerializationLibrary
		maps.Copy(f.Properties, storage.SerdeInfo.Parameters)
	}
	maps.Copy(f.Properties, t.entry.Parameters)
	isKnown := func(c hive.Classes) bool { return c.Input == storage.InputFormat }
	switch {
	case strings.EqualFold(f.Properties["projection.enabled"], "true"):
		return f, hiveError(hive.UnsupportedError("partition projection; add the partitions to the catalog"))
	case f.Properties["table_type"] != "":
		return f, hiveError(hive.UnsupportedError("tables of the type " + f.Properties["table_type"]))
	case storage.InputFormat != "" && !slices.ContainsFunc(slices.Collect(maps.Values(hive.StoredAs)), isKnown):
		return f, hiveError(hive.UnsupportedError("the input format " + storage.InputFormat))
	}
	return f, nil
}

func hiveError(err error) error {
	if err == nil {
		return nil
	}
	if errors.As(err, new(hive.UnsupportedError)) {
		return unsupportedf("%v", err)
	}
	return failf(TypeUser, "HIVE_BAD_DATA: %v", err)
}

// hiveFile is a file to read, with the values of its partition.
type hiveFile struct {
	url    string
	data   []byte
	format hive.Format
	keys   sqldata.Row
}

// scanHive reads a Hive table, which is whatever lies in its folder or, if it has partition keys, in the folders of
// the partitions that the catalog lists.
func (r *run) scanHive(t *relation, as wire.Caller) (*sqldata.Stream, error) {
	if _, err := t.formatOf(nil); err != nil {
		return nil, err
	}
	partitions := []*glue.Partition{nil}
	if len(t.partitions) > 0 {
		var err error
		if partitions, err = r.Glue.Partitions(r.Caller, t.object); err != nil {
			return nil, err
		}
	}
	var files []hiveFile
	for _, p := range partitions {
		found, err := r.hiveFiles(t, as, p)
		if err != nil {
			return nil, err
		}
		files = append(files, found...)
	}
	return &sqldata.Stream{Columns: t.columns, Rows: func(yield func(sqldata.Row, error) bool) {
		for _, f := range files {
			for row, err := range f.format.Read(f.url, f.data) {
				if err != nil {
					yield(nil, hiveError(fmt.Errorf("cannot read %s: %w", f.url, err)))
					return
				}
				if !yield(append(row, f.keys...), nil) {
					return
				}
			}
		}
	}}, nil
}

func partitionRow(t *relation, p *glue.Partition) (sqldata.Row, error) {
	row, err := hive.ParsePartition(t.keyColumns(), p.Values)
	if err != nil {
		return nil, failf(TypeUser, "HIVE_INVALID_PARTITION_VALUE: %v", err)
	}
	return row, nil
}

// hiveFiles returns the files of a partition, or with none of the table.
func (r *run) hiveFiles(t *relation, as wire.Caller, p *glue.Partition) ([]hiveFile, error) {
	r = r.at(t.object)
	format, err := t.formatOf(p)
	folder, keys := t.location, sqldata.Row(nil)
	if p != nil && err == nil {
		folder = p.Location()
		keys, err = partitionRow(t, p)
	}
	if err != nil {
		return nil, err
	}
	bucket, objects, err := r.listVisible(t, as, folder)
	if err != nil {
		return nil, err
	}
	var files []hiveFile
	for _, o := range objects {
		// Athena skips these: https://docs.aws.amazon.com/athena/latest/ug/querying-glacier.html
		if o.Archived() && r.Spark == nil {
			continue
		}
		f := hiveFile{url: "s3://" + bucket + "/" + o.Key, format: format, keys: keys}
		if f.data, err = r.readFile(t, as, f.url); err != nil {
			return nil, err
		}
		r.result.BytesScanned += int64(len(f.data))
		files = append(files, f)
	}
	return files, nil
}

// listVisible lists a folder without what is empty or hidden: whatever has a name that starts with _ or a dot.
func (r *run) listVisible(t *relation, as wire.Caller, folder string) (string, []*s3.Object, error) {
	_, prefix, ok := s3.ParseURL(strings.TrimSuffix(folder, "/") + "/")
	if !ok {
		return "", nil, failf(TypeUser, "HIVE_INVALID_METADATA: %s, or a partition of it, has no s3:// location", t)
	}
	bucket, objects, err := r.list(as, folder)
	return bucket, slices.DeleteFunc(objects, func(o *s3.Object) bool {
		path := "/" + o.Key[len(prefix):]
		return len(o.Data) == 0 || strings.Contains(path, "/_") || strings.Contains(path, "/.")
	}), err
}

// newPartition returns a partition that is stored as its table is, by default in its usual folder.
func (t *relation) newPartition(values []string, location string) glue.PartitionInput {
	storage := *cmp.Or(t.entry.StorageDescriptor, &glue.StorageDescriptor{})
	storage.Location = cmp.Or(location, t.location+"/"+hive.Folder(t.keyColumns(), values))
	return glue.PartitionInput{Values: values, StorageDescriptor: &storage}
}

// hiveWrite is the rows for one partition of a Hive table.
type hiveWrite struct {
	values []string
	rows   []sqldata.Row
	folder string
	format hive.Format
}

// splitByPartition takes the partition keys off rows, and groups them by those.
func (r *run) splitByPartition(t *relation, rows []sqldata.Row) (map[string]*hiveWrite, error) {
	writes, width := map[string]*hiveWrite{}, len(t.dataColumns())
	for _, row := range rows {
		values := hive.FormatPartition(t.keyColumns(), row[width:])
		name := hive.Folder(t.keyColumns(), values)
		if writes[name] == nil {
			writes[name] = &hiveWrite{values: values, folder: strings.TrimSuffix(t.location+"/"+name, "/")}
		}
		writes[name].rows = append(writes[name].rows, row[:width])
		if len(writes) > maxOpenPartitions && r.Spark == nil {
			return nil, failf(TypeUser,
				"HIVE_TOO_MANY_OPEN_PARTITIONS: Exceeded limit of %d open writers for partitions/buckets.", maxOpenPartitions)
		}
	}
	return writes, nil
}

// appendHive writes one file for each partition of the rows, and adds the new partitions to the catalog.
func (r *run) appendHive(t *relation, as wire.Caller, rows sqldata.Rows) error {
	if storage := t.entry.StorageDescriptor; storage != nil && len(storage.BucketColumns) > 0 {
		return unsupportedf("Inserting into bucketed tables is not supported")
	}
	all, err := r.collect(rows, maxWorkingBytes)
	if err != nil {
		return err
	}
	writes, err := r.splitByPartition(t, all)
	if err != nil {
		return err
	}
	var added []glue.PartitionInput
	for _, w := range writes {
		p := t.entry.Partition(w.values)
		if p != nil {
			w.folder = strings.TrimSuffix(p.Location(), "/")
		} else if len(w.values) > 0 {
			added = append(added, t.newPartition(w.values, ""))
		}
		if w.format, err = t.formatOf(p); err != nil {
			return err
		}
	}
	if len(added) > 0 {
		if _, err := r.Glue.UsePartitions(r.Caller, "BatchCreatePartition", t.object); err != nil {
			return err
		}
	}
	files := map[string][]byte{}
	name := r.Env.Now().Format("20060102_150405_") + wire.NewUUID()
	err = r.unlocked(func() error {
		for _, w := range writes {
			data, extension, err := w.format.Write(w.rows)
			if err != nil {
				return hiveError(err)
			}
			files[w.folder+"/"+name+extension] = data
		}
		return nil
	})
	if err = cmp.Or(err, r.checkUnchanged(t)); err != nil {
		return err
	}
	if err := r.writeFiles(t, as, files); err != nil {
		return err
	}
	return r.addMissing(t, added)
}
