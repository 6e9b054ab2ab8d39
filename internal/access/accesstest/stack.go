package accesstest

import (
	"testing"

	"terraform-provider-lakehouse/internal/acctest"
)

// Stack is one of the Lake Formation example stacks, with names that are the test's own.
func Stack(t *testing.T, env *acctest.Env, stack, name string) (*Lake, *acctest.Workspace) {
	t.Helper()
	lake, w := New(t, env), env.Stack(stack)
	for variable, value := range map[string]string{
		"name": name, "partition": env.Partition, "tag_key": env.Name("Confidential"),
		"scratch_bucket": env.S3Bucket("scratch"), "data_bucket": env.S3Bucket("lake-data"),
		"analyst_role": env.RoleName("analyst"), "etl_role": env.RoleName("etl"),
	} {
		w.Set(variable, value)
	}
	w.DestroyAtEnd()
	return lake, w
}
