// Package fault makes a simulated service misbehave on demand.
package fault

import (
	"bytes"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"sync"
	"time"
)

// A Rule picks requests and says what goes wrong with them.
type Rule struct {
	Match func(*http.Request) bool // nil matches every request
	Skip  int                      // matching requests to let through first
	Times int                      // requests to affect; zero means until the rule is removed

	// Applied lets the service handle the request first, so that the fault strikes only the reply.
	Applied bool
	// Hook runs as the fault strikes. The reply waits for it.
	Hook func(*http.Request)

	Drop       bool          // close the connection without replying
	Status     int           // reply with this error; zero, without Drop, replies as usual
	RetryAfter time.Duration // sent with Status; zero sends no header
}

// An Injector applies rules to the requests of one service.
type Injector struct {
	writeError func(w http.ResponseWriter, status int)

	mu    sync.Mutex
	rules []*Rule
}

// NewInjector returns an Injector whose errors are written by writeError, in the service's own format.
func NewInjector(writeError func(w http.ResponseWriter, status int)) *Injector {
	return &Injector{writeError: writeError}
}

// Add switches a rule on until it is spent or removed. A request meets the oldest rule that takes it.
func (in *Injector) Add(rule Rule) (remove func()) {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.rules = append(in.rules, &rule)
	return func() {
		in.mu.Lock()
		defer in.mu.Unlock()
		in.rules = slices.DeleteFunc(in.rules, func(r *Rule) bool { return r == &rule })
	}
}

// Wrap puts the injector in front of a service.
func (in *Injector) Wrap(service http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err != nil {
			panic(http.ErrAbortHandler)
		}
		rule, struck := in.take(r, body)
		if !struck {
			service.ServeHTTP(w, withBody(r, body))
			return
		}

		held := httptest.NewRecorder()
		if rule.Applied {
			service.ServeHTTP(held, withBody(r, body))
		}
		if rule.Hook != nil {
			rule.Hook(withBody(r, body))
		}
		switch {
		case rule.Drop:
			panic(http.ErrAbortHandler)
		case rule.Status != 0:
			if rule.RetryAfter > 0 {
				w.Header().Set("Retry-After", strconv.Itoa(int(rule.RetryAfter.Seconds())))
			}
			in.writeError(w, rule.Status)
		case rule.Applied:
			maps.Copy(w.Header(), held.Header())
			w.WriteHeader(held.Code)
			_, _ = held.Body.WriteTo(w)
		default:
			service.ServeHTTP(w, withBody(r, body))
		}
	})
}

func (in *Injector) take(r *http.Request, body []byte) (Rule, bool) {
	in.mu.Lock()
	defer in.mu.Unlock()
	for i, rule := range in.rules {
		if rule.Match != nil && !rule.Match(withBody(r, body)) {
			continue
		}
		if rule.Skip > 0 {
			rule.Skip--
			continue
		}
		if rule.Times == 1 {
			in.rules = slices.Delete(in.rules, i, i+1)
		} else if rule.Times > 1 {
			rule.Times--
		}
		return *rule, true
	}
	return Rule{}, false
}

// withBody gives each reader of a request its own copy, so that a rule may look at the form.
func withBody(r *http.Request, body []byte) *http.Request {
	r = r.Clone(r.Context())
	r.Body = io.NopCloser(bytes.NewReader(body))
	return r
}
