// Package digest makes the short fingerprints that are kept in private state and in names.
package digest

import (
	"crypto/sha256"
	"encoding/hex"
	"strings"
)

// Of is equal for equal parts. Stored values depend on it, so it must stay as it is.
func Of(parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return hex.EncodeToString(sum[:16])
}
