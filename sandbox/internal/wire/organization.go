package wire

// Organization is an organization of accounts, which have all joined each other's lock.
type Organization struct {
	ID, ManagementAccount string
	// Sharing reports that RAM's sharing with the organization is on.
	Sharing bool
	// Units holds, for each account, the ids of the organizational units that it is in, from the top down.
	Units map[string][]string
}

// ARN returns the organization's ARN.
func (o *Organization) ARN(partition string) string { return o.arn(partition, "organization/"+o.ID) }

// UnitARN returns the ARN of one of the organization's units.
func (o *Organization) UnitARN(partition, unit string) string {
	return o.arn(partition, "ou/"+o.ID+"/"+unit)
}

func (o *Organization) arn(partition, resource string) string {
	return Scope{Partition: partition, Account: o.ManagementAccount}.ARN("organizations", resource)
}
