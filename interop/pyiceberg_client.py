"""Shows the Go tests what pyiceberg makes of a table.

    pyiceberg_client.py describe BUCKET_ARN TABLE...   loads each table
    pyiceberg_client.py evolve BUCKET_ARN TABLE        commits a change of its own
    pyiceberg_client.py append BUCKET_ARN TABLE        appends the rows on standard input, then scans
    pyiceberg_client.py scan BUCKET_ARN TABLE          reads the table's rows
    pyiceberg_client.py replay                         applies commits read from standard input

Results are JSON on standard output. TABLE is NAMESPACE.NAME.
In place of BUCKET_ARN, "glue" stands for the default Glue catalog.
"""

import json
import os
import sys

import pyarrow
from pyiceberg.catalog import load_catalog
from pyiceberg.schema import index_by_name
from pyiceberg.table import CommitTableRequest
from pyiceberg.table.metadata import TableMetadataUtil
from pyiceberg.table.update import update_table_metadata
from pyiceberg.transforms import BucketTransform, IdentityTransform, UnknownTransform
from pyiceberg.types import DoubleType, StringType


def catalog(bucket_arn):
    """Connects as AWS's guides to the Iceberg REST endpoints do. An account's id stands for Glue's."""
    files = {"s3.endpoint": os.environ["AWS_ENDPOINT_URL"], "s3.region": os.environ["AWS_REGION"]}
    if bucket_arn == "glue":
        return load_catalog("glue", type="glue", **files)
    return load_catalog(
        "rest",
        **files,
        **{
            "type": "rest",
            "uri": os.environ["AWS_ENDPOINT_URL"] + "/iceberg",
            "warehouse": bucket_arn,
            "rest.sigv4-enabled": "true",
            "rest.signing-name": "glue" if bucket_arn.isdigit() else "s3tables",
            "rest.signing-region": os.environ["AWS_REGION"],
        },
    )


def describe(metadata):
    """Puts a table's shape in pyiceberg's words, after binding its layout to its schema."""
    schema, spec = metadata.schema(), metadata.spec()
    order = metadata.sort_order_by_id(metadata.default_sort_order_id)

    def term(field):
        source = schema.find_field(field.source_id)
        if isinstance(field.transform, UnknownTransform) or not field.transform.can_transform(source.field_type):
            raise ValueError(f"{field.transform} does not fit {source}")
        return f"{field.transform}({schema.find_column_name(field.source_id)})"

    columns = []
    for field_id in sorted(set(index_by_name(schema).values())):
        field = schema.find_field(field_id)
        kind = str(field.field_type).partition("<")[0]
        words = [str(field_id), schema.find_column_name(field_id), kind, "required" if field.required else None, field.doc]
        columns.append(" ".join(filter(None, words)))
    for earlier in metadata.partition_specs:
        earlier.partition_type(schema)
    return {
        "Order": [field.name for field in schema.fields],
        "Columns": columns,
        "Partitions": [f"{field.field_id} {field.name} {term(field)}" for field in spec.fields],
        "Sort": [f"{term(field)} {field.direction} {field.null_order}" for field in order.fields],
        "Properties": metadata.properties,
    }


def shape(metadata):
    """Everything that a commit of the provider can change, history included."""
    dumped = json.loads(metadata.model_dump_json())
    keys = [
        "format-version", "schemas", "current-schema-id", "last-column-id", "partition-specs", "default-spec-id",
        "last-partition-id", "sort-orders", "default-sort-order-id", "properties",
    ]
    return {key: dumped[key] for key in keys}


def evolve(table):
    with table.update_schema() as update:
        update.add_column("channel", StringType(), doc="from pyiceberg")
        update.update_column("weight", DoubleType())
    with table.update_spec() as update:
        update.add_field("id", BucketTransform(4))
    with table.update_sort_order() as update:
        update.desc("id", IdentityTransform())
    return describe(table.refresh().metadata)


def scan(table):
    """Gives each row as Python prints it, with its columns' names, in the order of that text."""
    rows = table.scan().to_arrow().to_pylist()
    return sorted(" ".join(f"{name}={value}" for name, value in row.items()) for row in rows)


def append(table, rows):
    """Takes JSON's own types, and text for the others."""
    table.append(pyarrow.Table.from_pylist(rows).cast(table.schema().as_arrow()))
    return scan(table)


def replay(exchange):
    """Applies one request to the metadata before it, and returns that beside the server's result."""
    before = TableMetadataUtil.parse_obj(exchange["Before"]["metadata"])
    request = CommitTableRequest.model_validate(exchange["Request"])
    for requirement in request.requirements:
        requirement.validate(before)
    ours = update_table_metadata(before, request.updates, enforce_validation=True)
    describe(ours)
    return {"Pyiceberg": shape(ours), "Server": shape(TableMetadataUtil.parse_obj(exchange["After"]["metadata"]))}


def main(command, bucket_arn=None, *names):
    if command == "replay":
        return [replay(exchange) for exchange in json.load(sys.stdin)]
    tables = [catalog(bucket_arn).load_table(name) for name in names]
    if command == "evolve":
        return evolve(*tables)
    if command == "append":
        return append(*tables, json.load(sys.stdin))
    if command == "scan":
        return scan(*tables)
    return [describe(table.metadata) for table in tables]


if __name__ == "__main__":
    json.dump(main(*sys.argv[1:]), sys.stdout)
