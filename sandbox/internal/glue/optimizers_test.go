package glue_test

import (
	"fmt"
	"testing"
	"time"

	"lakehouse-sandbox/internal/iam"
	st "lakehouse-sandbox/internal/sandboxtest"
)

func TestOptimizers(t *testing.T) {
	l := st.New(t)
	l.Run("CREATE TABLE default.t (id int) LOCATION 's3://lake-data/t' TBLPROPERTIES ('table_type' = 'ICEBERG')")
	key := fmt.Sprintf(`"CatalogId":%q,"DatabaseName":"default","TableName":"t","Type":"compaction"`, st.Account)
	request := fmt.Sprintf(`{%s,"TableOptimizerConfiguration":{"roleArn":"arn:aws:iam::%s:role/upkeep","enabled":true}}`, key, st.Account)
	allow := func(actions ...string) {
		l.Check(l.IAM.PutRolePolicy("upkeep", "test", st.Policy(st.Allow("*", actions...))))
	}
	after := func(d time.Duration) string {
		l.Advance(d)
		o := l.Call("GetTableOptimizer", "{%s}", key).At("TableOptimizer")
		return o.At("lastRun.eventType").String() + " " + o.At("configuration.enabled").String()
	}

	l.PowerUser("upkeep")
	l.Fails("correct trust policies", "CreateTableOptimizer", "%s", request)
	_, err := l.IAM.PutRole("upkeep", iam.Trusting("glue.amazonaws.com"))
	l.Check(err)
	allow("s3:*")
	l.Fails("proper IAM permissions", "CreateTableOptimizer", "%s", request)
	allow("glue:*", "s3:*")
	l.Call("CreateTableOptimizer", "%s", request)
	l.Fails("AlreadyExistsException", "CreateTableOptimizer", "%s", request)
	l.Equal(after(time.Hour), "completed true")

	allow("glue:*")
	l.Equal(after(3*time.Hour), "failed true")
	l.Equal(after(time.Hour), "failed false")
	allow("glue:*", "s3:*")
	l.Equal(after(time.Hour), "failed false")
	l.Call("UpdateTableOptimizer", "%s", request)
	l.Equal(after(time.Hour), "completed true")

	l.Run("DROP TABLE default.t")
	l.Equal(l.Inventory("glue:table_optimizer"), "[]")
}
