package gce

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"golang.org/x/oauth2"
	compute "google.golang.org/api/compute/v0.beta"
	"google.golang.org/api/googleapi"

	"example.com/belay/internal/cloud"
)

// passingCauses may be gone at the next try. Calls give them in camelCase, and operations in UPPER_SNAKE.
var passingCauses = []string{"rateLimitExceeded", "userRateLimitExceeded", "resourceNotReady", "RESOURCE_OPERATION_RATE_EXCEEDED", "RATE_LIMIT_EXCEEDED", "RESOURCE_NOT_READY"}

func mayPass(cause, message string) bool {
	perMinuteQuota := (cause == "quotaExceeded" || cause == "QUOTA_EXCEEDED") && strings.Contains(strings.ToLower(message), "per minute")
	return perMinuteQuota || slices.Contains(passingCauses, cause)
}

// classify turns the error of any call into a *cloud.Error.
func classify(err error) error {
	if err == nil {
		return nil
	}
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		status := refusal.Response.StatusCode
		if status >= http.StatusInternalServerError || status == http.StatusTooManyRequests {
			return &cloud.Error{Class: cloud.Transient, Message: fmt.Sprintf("Google's sign-in service answered %d.", status), Cause: err}
		}
		return &cloud.Error{Message: "Google refused the worker's credentials. Check gce.credentials.", Cause: err}
	}
	reply, ok := errors.AsType[*googleapi.Error](err)
	if !ok {
		return cloud.NoReply("GCE", err)
	}

	classified := &cloud.Error{
		Message:    sentence(fmt.Sprintf("GCE answered %d: %s", reply.Code, cmp.Or(reply.Message, http.StatusText(reply.Code)))),
		Cause:      err,
		RetryAfter: cloud.RetryAfter(reply.Header),
	}
	switch {
	case reply.Code >= http.StatusInternalServerError, reply.Code == http.StatusRequestTimeout:
		classified.Class = cloud.Unknown
	case reply.Code == http.StatusTooManyRequests,
		slices.ContainsFunc(reply.Errors, func(e googleapi.ErrorItem) bool { return mayPass(e.Reason, e.Message) }):
		classified.Class = cloud.Transient
	}
	return classified
}

func hasStatus(err error, statuses ...int) bool {
	reply, ok := errors.AsType[*googleapi.Error](err)
	return ok && slices.Contains(statuses, reply.Code)
}

func notFound(err error) bool { return hasStatus(err, http.StatusNotFound) }

// failureOf reports an operation that ended in an error, which GCE answers with 200 like any other.
func failureOf(op *compute.Operation) (progress cloud.Progress, failed bool) {
	if op == nil || op.Error == nil || len(op.Error.Errors) == 0 {
		return progress, false
	}
	progress = cloud.Progress{Phase: cloud.Dropped, Receipt: op.Name, Note: "GCE's operation failed:"}
	for _, e := range op.Error.Errors {
		progress.Note += " " + sentence(cmp.Or(e.Message, e.Code))
		if !mayPass(e.Code, e.Message) {
			progress.Phase = cloud.Refused
		}
	}
	return progress, true
}

func sentence(text string) string { return strings.TrimRight(text, ". \n") + "." }
