package review

import (
	"errors"
	"fmt"

	"terraform-provider-lakehouse/internal/access"
	"terraform-provider-lakehouse/internal/lakeformation"
	"terraform-provider-lakehouse/internal/planfile"
)

func (e edit) exclusive() error {
	_, after, err := parsed(e, func(a struct {
		Target  target
		Grants  []planfile.Value
		Ignored []string `json:"ignore_principals"`
	},
	) (access.Exclusive, error) {
		on, targetErr := e.target(a.Target)
		declared, grantErr := e.listed(a.Grants)
		ignored, ignoredErr := access.ParseConsent(e.scope.Account, a.Ignored)
		return access.Exclusive{Target: on, Declared: declared, Ignored: ignored}, errors.Join(targetErr, grantErr, ignoredErr)
	})
	if after != nil {
		e.step(last, *after)
	}
	return err
}

// listed reads an exclusive resource's grants. One that is not wholly known stands for the
// grant resources of the plan that have the same shape, whose references can be followed.
func (t *translator) listed(elements []planfile.Value) (grants []lakeformation.Grant, err error) {
	var byShape map[string][]*planfile.Resource
	for _, element := range elements {
		values := []planfile.Value{element}
		if element.Decode(&grantArguments{}) != nil {
			if byShape == nil {
				byShape = t.grantsByShape()
			}
			if alike := byShape[shapeOf(element)]; len(alike) > 0 {
				values = nil
				for _, r := range alike {
					values = append(values, r.After(t.follow))
				}
			}
		}
		for _, value := range values {
			g, problem := governs((*translator).grant)(t, value)
			if problem != nil {
				return nil, fmt.Errorf("in grants, %w", problem)
			}
			grants = append(grants, g.Grants...)
		}
	}
	return grants, nil
}

func (t *translator) grantsByShape() map[string][]*planfile.Resource {
	byShape := map[string][]*planfile.Resource{}
	for _, r := range t.resources {
		if r.Type == "lakehouse_lf_grant" && (r.Creates() || r.Updates()) {
			shape := shapeOf(r.After(nil))
			byShape[shape] = append(byShape[shape], r)
		}
	}
	return byShape
}

func shapeOf(grant planfile.Value) string {
	var shape struct{ Target, Principals, Permissions, Grantable planfile.Value }
	_ = grant.Decode(&shape)
	return fmt.Sprint(shape.Target, shape.Principals, shape.Permissions, shape.Grantable)
}
