// Package secret holds references to credentials, so that a config file never holds one.
package secret

import (
	"errors"
	"fmt"
	"os"
	"strings"
)

// A Ref says where a secret is kept: "env:NAME" or "file:PATH". It is safe to log.
type Ref string

// UnmarshalText refuses anything else without quoting it, since it may be the secret itself.
func (r *Ref) UnmarshalText(text []byte) error {
	source, name, _ := strings.Cut(string(text), ":")
	if name == "" || (source != "env" && source != "file") {
		return errors.New("a secret is given as env:NAME or file:PATH, never as its value")
	}
	*r = Ref(text)
	return nil
}

// Resolve reads the secret, without the white space that editors and shells leave around it.
func (r Ref) Resolve() (string, error) {
	source, name, _ := strings.Cut(string(r), ":")
	value := os.Getenv(name)
	if source == "file" {
		content, err := os.ReadFile(name)
		if err != nil {
			return "", fmt.Errorf("secret %s: %w", r, err)
		}
		value = string(content)
	}
	if value = strings.TrimSpace(value); value == "" {
		return "", fmt.Errorf("secret %s is empty or not set", r)
	}
	return value, nil
}
