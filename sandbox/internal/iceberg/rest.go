package iceberg

import (
	"encoding/json"
	"errors"
)

// This file has the bodies of the REST specification, which S3 Tables and Glue both serve.

// Config is the reply to GetConfig.
type Config struct {
	Defaults  map[string]string `json:"defaults"`
	Overrides map[string]string `json:"overrides"`
}

// NewConfig tells a client what to put before the rest of each path.
func NewConfig(prefix string) *Config {
	return &Config{Defaults: map[string]string{"prefix": prefix}, Overrides: map[string]string{}}
}

// Namespace is a namespace with its properties.
type Namespace struct {
	Namespace  []string          `json:"namespace"`
	Properties map[string]string `json:"properties"`
}

// Namespaces is a page of namespaces.
type Namespaces struct {
	Namespaces [][]string `json:"namespaces"`
	Token      string     `json:"next-page-token,omitempty"`
}

// Identifier names a table.
type Identifier struct {
	Namespace []string `json:"namespace"`
	Name      string   `json:"name"`
}

// Tables is a page of tables.
type Tables struct {
	Identifiers []Identifier `json:"identifiers"`
	Token       string       `json:"next-page-token,omitempty"`
}

// CreateRequest is the body of CreateTable.
type CreateRequest struct {
	Name     string          `json:"name"`
	Location string          `json:"location"`
	Schema   json.RawMessage `json:"schema"`
	Spec     struct {
		Fields []PartitionField `json:"fields"`
	} `json:"partition-spec"`
	Order struct {
		Fields []SortField `json:"fields"`
	} `json:"write-order"`
	StageCreate bool              `json:"stage-create"`
	Properties  map[string]string `json:"properties"`
}

// Definition is the table that the request asks for.
func (r *CreateRequest) Definition() (*Definition, error) {
	if r.Schema == nil {
		return nil, errors.New("invalid schema: null")
	}
	schema, err := ParseSchema(r.Schema)
	if err != nil {
		return nil, err
	}
	return &Definition{
		Columns:     schema.Fields(),
		Identifiers: schema.IdentifierFieldIDs,
		Partition:   r.Spec.Fields,
		Sort:        r.Order.Fields,
		Properties:  r.Properties,
	}, nil
}

// LoadResult is the reply to CreateTable, LoadTable and UpdateTable.
type LoadResult struct {
	Location string            `json:"metadata-location"`
	Metadata Metadata          `json:"metadata"`
	Config   map[string]string `json:"config,omitzero"`
}
