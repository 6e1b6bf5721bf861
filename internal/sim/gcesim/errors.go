package gcesim

import (
	"fmt"
	"net/http"
)

// A refusal is an immediate error: an HTTP status and a camelCase reason.
type refusal struct {
	status          int
	reason, message string
}

func notFound(path string) *refusal {
	return &refusal{http.StatusNotFound, "notFound", fmt.Sprintf("The resource '%s' was not found", path)}
}

func invalid(field, value, why string) *refusal {
	message := fmt.Sprintf("Invalid value for field '%s': '%s'. %s", field, value, why)
	return &refusal{http.StatusBadRequest, "invalid", message}
}

func (r *refusal) write(w http.ResponseWriter) {
	type detail struct {
		Message string `json:"message"`
		Domain  string `json:"domain"`
		Reason  string `json:"reason"`
	}
	type body struct {
		Code    int      `json:"code"`
		Message string   `json:"message"`
		Errors  []detail `json:"errors"`
	}
	domain := "global"
	if r.reason == "rateLimitExceeded" {
		domain = "usageLimits"
	}
	writeJSON(w, r.status, map[string]body{"error": {r.status, r.message, []detail{{r.message, domain, r.reason}}}})
}

// writeInjectedError gives a bare status its usual body. A 403 is a missing permission, not a rate limit.
func writeInjectedError(w http.ResponseWriter, status int) {
	r := refusal{status, "badRequest", http.StatusText(status)}
	switch {
	case status == http.StatusUnauthorized:
		r = unauthenticated
	case status == http.StatusForbidden:
		r.reason, r.message = "forbidden", "The caller does not have permission"
	case status == http.StatusNotFound:
		r.reason = "notFound"
	case status == http.StatusPreconditionFailed:
		r.reason = "conditionNotMet"
	case status == http.StatusTooManyRequests:
		r.reason, r.message = "rateLimitExceeded", "Rate Limit Exceeded"
	case status >= http.StatusInternalServerError:
		r.reason, r.message = "backendError", "Internal error. Please try again or contact Google Support."
	}
	r.write(w)
}

// A failure is a late error, of an operation or a VM. Its code is UPPER_SNAKE.
type failure struct {
	Code    string `json:"code"`
	Message string `json:"message"`
}

type failuresJSON struct {
	Errors []failure `json:"errors"`
}

func (f failure) httpStatus() int {
	switch f.Code {
	case "QUOTA_EXCEEDED", "RESOURCE_OPERATION_RATE_EXCEEDED", "PERMISSIONS_ERROR":
		return http.StatusForbidden
	case "RESOURCE_NOT_FOUND":
		return http.StatusNotFound
	case "RESOURCE_ALREADY_EXISTS":
		return http.StatusConflict
	case "CONDITION_NOT_MET":
		return http.StatusPreconditionFailed
	case "INTERNAL_ERROR", "ZONE_RESOURCE_POOL_EXHAUSTED":
		return http.StatusServiceUnavailable
	default:
		return http.StatusBadRequest
	}
}
