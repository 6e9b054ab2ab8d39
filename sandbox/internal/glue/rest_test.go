package glue_test

import (
	"net/http"
	"strings"
	"testing"

	st "lakehouse-sandbox/internal/sandboxtest"
)

const (
	restCatalog = " /iceberg/v1/catalogs/" + st.Account
	restTables  = restCatalog + "/namespaces/default/tables"
	restSchema  = `"name":"t","schema":{"type":"struct","fields":[{"id":1,"name":"id","type":"int","required":false}]}`
	restTable   = `{` + restSchema + `,"location":"s3://lake-data/t"}`
)

func TestRESTCommitsMoveTheTablesPointer(t *testing.T) {
	c := st.Start(t)
	pointer := func() string {
		return c.Call("glue", "AWSGlue.GetTable", `{"DatabaseName":"default","Name":"t"}`).OK().JSON("Table.Parameters.metadata_location")
	}
	first := c.Do("glue", "POST"+restTables, restTable).OK().JSON("metadata-location")
	if pointer() != first {
		t.Errorf("Glue points at %s, and the endpoint at %s", pointer(), first)
	}
	commit := func(schemaID string) st.Response {
		return c.Do("glue", "POST"+restTables+"/t", `{"requirements":[{"type":"assert-current-schema-id","current-schema-id":`+schemaID+`}],
			"updates":[{"action":"set-properties","updates":{"a":"1"}}]}`)
	}
	commit("7").Fails(http.StatusConflict, "CommitFailedException")
	if second := commit("0").OK().JSON("metadata-location"); second == first || pointer() != second {
		t.Errorf("the commit went from %s to %s, and Glue points at %s", first, second, pointer())
	}
}

func TestRESTRefusals(t *testing.T) {
	c := st.Start(t)
	c.Do("glue", "POST"+restTables, restTable).OK()
	c.Call("glue", "AWSGlue.CreateTable", `{"DatabaseName":"default","TableInput":{"Name":"hive"}}`).OK()
	other := strings.Replace(restSchema, `"t"`, `"u"`, 1)
	for _, r := range []struct {
		request, body string
		status        int
		says          string
	}{
		{"POST" + restTables, restTable, http.StatusConflict, "AlreadyExistsException"},
		{"POST" + restTables, "{" + other + "}", http.StatusBadRequest, "Location information cannot be null"},
		{"POST" + restTables, "{" + other + `,"stage-create":true}`, http.StatusBadRequest, "Stage create is not supported"},
		{"POST" + restCatalog + "/tables/rename", "{}", http.StatusNotAcceptable, "RenameTable endpoint is not supported for Glue Catalog."},
		{"GET" + restCatalog + "/namespaces/default/views", "", http.StatusNotAcceptable, "not supported"},
		{"DELETE" + restTables + "/t?purgeRequested=true", "", http.StatusBadRequest, "PurgeRequested cannot be true"},
		{"GET" + restTables + "/hive", "", http.StatusNotFound, "NoSuchIcebergTableException"},
		{"GET" + restTables + "/nope", "", http.StatusNotFound, "NoSuchTableException"},
		{"DELETE" + restCatalog + "/namespaces/default", "", http.StatusConflict, "not empty"},
	} {
		c.Do("glue", r.request, r.body).Fails(r.status, r.says)
	}
	if reply := c.Do("glue", "POST"+restCatalog+"/transactions/commit", "{}").OK(); !strings.Contains(reply.Body, "UnknownOperationException") {
		t.Errorf("an unrouted call gave %s", reply.Body)
	}
	c.Role("narrow", st.Allow("*", "glue:GetTable", "s3:*")).Do("glue", "GET"+restTables+"/t", "").Fails(http.StatusForbidden, "glue:GetCatalog")
}
