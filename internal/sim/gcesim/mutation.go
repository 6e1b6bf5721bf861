package gcesim

import (
	"slices"

	"github.com/google/uuid"
)

// A change is what a valid mutation would do. Nothing has happened until its operation runs it.
type change struct {
	record        Mutation
	operationType string
	targetPath    string
	targetID      uint64
	targetExists  func() bool
	failure       *failure // if set, none of the steps below runs

	accept  func()          // optional; runs with the request
	recheck func() *failure // optional; may fail the operation in place of apply
	apply   func()          // runs after Config.OperationTime
	busy    func() bool     // optional; keeps the operation RUNNING after that
	finish  func()          // optional; runs as the operation becomes DONE
}

type requestKey struct{ project, requestID string }

// mutation gives a method what all mutations share: request ids, an operation, and the record.
func (s *Server) mutation(plan func(call) (change, *refusal)) func(call) (operationJSON, *refusal) {
	return func(c call) (operationJSON, *refusal) {
		requestID := c.query.Get("requestId")
		if c.query.Has("requestId") && !validRequestID(requestID) {
			return operationJSON{}, invalid("requestId", requestID, "Must be a valid UUID that is not all zeros.")
		}
		key := requestKey{c.scope.project, requestID}
		if first := s.requests[key]; first != nil && s.dedupes(first) {
			return s.answerRepeat(c, first)
		}

		planned, refused := plan(c)
		if refused != nil {
			return operationJSON{}, refused
		}
		if len(s.failures) > 0 {
			planned.failure, s.failures = &s.failures[0], s.failures[1:]
		}
		planned.record.RequestID = requestID
		if len(c.body) > 0 {
			planned.record.Body = c.body
		}
		if planned.failure == nil {
			s.mutations = append(s.mutations, planned.record)
			if planned.accept != nil {
				planned.accept()
			}
		}
		op := s.startOperation(c, planned)
		if requestID != "" {
			s.requests[key] = op
		}
		return s.renderOperation(c, op), nil
	}
}

// validRequestID checks the length too, because uuid.Parse also takes braces, URNs and bare hex.
func validRequestID(text string) bool {
	id, err := uuid.Parse(text)
	return err == nil && len(text) == 36 && id != uuid.Nil
}

func (s *Server) dedupes(first *operation) bool {
	failed := first.done && first.failure != nil
	return !failed || !s.config.Unverified.FailedRequestRunsAgain
}

// answerRepeat replies to a request whose id has been seen. It never changes a resource.
func (s *Server) answerRepeat(c call, first *operation) (operationJSON, *refusal) {
	if s.config.Unverified.ChangedRepeatRefused && c.signature() != first.signature {
		return operationJSON{}, invalid("requestId", first.record.RequestID, "It was used for a different request.")
	}
	if !s.config.Unverified.RepeatReturnsNewOperation && slices.Contains(s.operations, first) {
		return s.renderOperation(c, first), nil
	}
	fresh := s.startOperation(c, first.change)
	fresh.failure, fresh.done = nil, true
	fresh.started, fresh.ended = s.now, s.now
	return s.renderOperation(c, fresh), nil
}

// signature is equal for calls that ask for the same change.
func (c call) signature() string {
	return c.method + " " + c.path + " " + c.query.Get("size") + c.query.Get("autoscaler") + string(c.body)
}
