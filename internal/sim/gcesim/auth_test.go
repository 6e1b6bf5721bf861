package gcesim_test

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"errors"
	"net/http"
	"strings"
	"testing"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/jwt"
	compute "google.golang.org/api/compute/v0.beta"

	"example.com/belay/internal/sim/gcesim"
)

func TestWrongAssertionGetsNoToken(t *testing.T) {
	c := newCloud(t, gcesim.Unverified{})
	otherKey := x509.MarshalPKCS1PrivateKey(must(rsa.GenerateKey(rand.Reader, 2048)))
	for want, spoil := range map[string]func(*jwt.Config){
		"Invalid JWT Signature": func(a *jwt.Config) { a.PrivateKey = otherKey },
		"account not found":     func(a *jwt.Config) { a.Email = "other@example.com" },
		"audience check":        func(a *jwt.Config) { a.Audience = c.url },
		"invalid_scope":         func(a *jwt.Config) { a.Scopes = []string{compute.DevstorageReadOnlyScope} },
	} {
		account := c.account()
		spoil(account)
		_, err := account.TokenSource(t.Context()).Token()
		if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); !ok || !strings.Contains(string(refusal.Body), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestComputeNeedsAnIssuedToken(t *testing.T) {
	c := newCloud(t, gcesim.Unverified{})
	madeUp := oauth2.NewClient(t.Context(), oauth2.StaticTokenSource(&oauth2.Token{AccessToken: "made-up"}))
	for _, client := range []*http.Client{{}, madeUp} {
		wantRefusal(t, c.refusalOf(client, "GET", "/compute/beta/projects/shop/aggregated/instanceGroupManagers"), 401, "authError")
	}
}
