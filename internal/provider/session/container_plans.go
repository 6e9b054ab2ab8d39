package session

import "sync"

// ContainerPlan is what one plan has learnt of a table bucket or a database. When one is
// replaced under its own name its tables have no change, so no guard of theirs
// would run before force_destroy deleted them. The container and the tables meet
// here instead, and whichever is planned later refuses. That serves the tables
// that lack the mark of protection, which the container reads for itself.
type ContainerPlan struct {
	// ForceDestroy means that the container is in state with force_destroy.
	ForceDestroy bool
	// Emptied means that the plan deletes the container, with force_destroy.
	Emptied bool
	// ProtectedTable names one of its tables that has deletion_protection.
	ProtectedTable string
}

// ContainerPlans holds the ContainerPlan of each container, by its ARN.
type ContainerPlans struct {
	mu    sync.Mutex
	byARN map[string]ContainerPlan
}

// Get returns what is known of a container.
func (c *ContainerPlans) Get(arn string) ContainerPlan {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.byARN[arn]
}

// Record changes what is known of a container, and returns the result.
func (c *ContainerPlans) Record(arn string, change func(*ContainerPlan)) ContainerPlan {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.byARN == nil {
		c.byARN = map[string]ContainerPlan{}
	}
	plan := c.byARN[arn]
	change(&plan)
	c.byARN[arn] = plan
	return plan
}
