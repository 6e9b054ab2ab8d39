// Command docschema turns the output of terraform providers schema -json into the schema that the pages show.
package main

import (
	"encoding/json"
	"log"
	"os"
	"strings"
)

// refused starts the description of a key that a type declares only so that it can refuse it.
const refused = "Not allowed"

func main() {
	var schema struct {
		Version   string         `json:"format_version"`
		Providers map[string]any `json:"provider_schemas"`
	}
	if err := json.NewDecoder(os.Stdin).Decode(&schema); err != nil {
		log.Fatal(err)
	}
	provider := schema.Providers["terraform.local/lakehouse/lakehouse"]
	if dropRefused(provider) == 0 {
		log.Fatalf("no key's description starts with %q: has the provider's wording changed?", refused)
	}
	// tfplugindocs looks the provider up by its short name.
	schema.Providers = map[string]any{"lakehouse": provider}
	if err := json.NewEncoder(os.Stdout).Encode(schema); err != nil {
		log.Fatal(err)
	}
}

// dropRefused removes the refused keys at every depth, and counts them.
func dropRefused(node any) (dropped int) {
	object, _ := node.(map[string]any)
	for name, member := range object {
		attribute, _ := member.(map[string]any)
		if description, _ := attribute["description"].(string); strings.HasPrefix(description, refused) {
			delete(object, name)
			dropped++
		} else {
			dropped += dropRefused(member)
		}
	}
	return dropped
}
