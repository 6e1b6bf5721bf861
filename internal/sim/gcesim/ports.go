package gcesim

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
)

type namedPort struct {
	Name string `json:"name"`
	Port int    `json:"port"`
}

// portsFingerprint is an instance group's fingerprint, which depends on its ports alone.
func portsFingerprint(ports []namedPort) string {
	if len(ports) == 0 {
		return "42WmSpB8rSM=" // as recorded
	}
	sum := sha256.Sum256(fmt.Append(nil, ports))
	return base64.URLEncoding.EncodeToString(sum[:8])
}
