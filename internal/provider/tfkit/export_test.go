package tfkit

// WithoutShortcut names the resource types of which the framework serves every request.
func (t *Types) WithoutShortcut() (names []string) {
	for name, direct := range t.shortcuts {
		if direct == nil {
			names = append(names, name)
		}
	}
	return names
}

// DropShortcuts leaves every request to the framework.
func (t *Types) DropShortcuts() { clear(t.shortcuts) }
