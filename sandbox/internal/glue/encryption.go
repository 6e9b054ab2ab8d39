package glue

import (
	"cmp"
	"slices"
	"strings"

	"lakehouse-sandbox/internal/wire"
)

const (
	encryptionDisabled = "DISABLED"
	managedKeyAlias    = "alias/aws/glue"
)

type encryptionAtRest struct {
	CatalogEncryptionMode        string
	KeyID                        string `json:"SseAwsKmsKeyId,omitempty"`
	CatalogEncryptionServiceRole string `json:",omitempty"`
}

type passwordEncryption struct {
	ReturnConnectionPasswordEncrypted bool
	KeyID                             string `json:"AwsKmsKeyId,omitempty"`
}

// encryptionSettings is the API's DataCatalogEncryptionSettings. They decide whether the catalog can be shared; no
// call uses the key.
type encryptionSettings struct {
	EncryptionAtRest             encryptionAtRest
	ConnectionPasswordEncryption passwordEncryption
}

// usesManagedKey is documented: Glue's own key stands in when none is named.
func (e encryptionAtRest) usesManagedKey() bool {
	return e.CatalogEncryptionMode != encryptionDisabled && strings.HasSuffix(cmp.Or(e.KeyID, managedKeyAlias), managedKeyAlias)
}

type encryptionMessage struct{ DataCatalogEncryptionSettings *encryptionSettings }

func (s *Service) authorizeSettings(caller wire.Caller, action string, in inCatalog) error {
	if in.CatalogID != "" && in.CatalogID != s.root.id {
		return wire.Deniedf("Cross account access is not allowed for %s.", action)
	}
	return s.AuthorizeIAM(caller, action, Name{})
}

func (s *Service) getEncryption(c *wire.Call, in *inCatalog) (*encryptionMessage, error) {
	return &encryptionMessage{&s.encryption}, s.authorizeSettings(c.Caller, "GetDataCatalogEncryptionSettings", *in)
}

type putEncryptionRequest struct {
	inCatalog
	encryptionMessage
}

// putEncryption is assumed to turn off what is left out.
func (s *Service) putEncryption(c *wire.Call, in *putEncryptionRequest) (*wire.Empty, error) {
	if err := s.authorizeSettings(c.Caller, "PutDataCatalogEncryptionSettings", in.inCatalog); err != nil {
		return nil, err
	}
	next := in.DataCatalogEncryptionSettings
	if next == nil {
		return nil, errRequired("dataCatalogEncryptionSettings")
	}
	mode := &next.EncryptionAtRest.CatalogEncryptionMode
	*mode = cmp.Or(*mode, encryptionDisabled)
	if !slices.Contains([]string{encryptionDisabled, "SSE-KMS", "SSE-KMS-WITH-SERVICE-ROLE"}, *mode) {
		return nil, invalid("CatalogEncryptionMode must be DISABLED, SSE-KMS or SSE-KMS-WITH-SERVICE-ROLE.")
	}
	s.encryption = *next
	return nil, nil
}
