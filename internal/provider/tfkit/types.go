package tfkit

import (
	"sync/atomic"

	"github.com/hashicorp/terraform-plugin-framework/action"
	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/list"
	"github.com/hashicorp/terraform-plugin-framework/resource"
)

// Types holds the constructors that the provider registers.
type Types struct {
	Resources   []func() resource.Resource
	DataSources []func() datasource.DataSource
	Lists       []func() list.ListResource
	Actions     []func() action.Action

	// shortcuts is keyed by the name of a resource type.
	shortcuts map[string]shortcut
	provider  atomic.Pointer[Provider]
}

// Type is a [Resource], a [DataSource], a [List] or an [Action].
type Type interface{ register(*Types) }

// Register makes the framework's types of declarations.
func Register(declarations ...Type) *Types {
	types := &Types{shortcuts: map[string]shortcut{}}
	for _, d := range declarations {
		d.register(types)
	}
	return types
}
