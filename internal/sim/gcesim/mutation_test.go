package gcesim_test

import (
	"testing"

	"example.com/belay/internal/sim/fault"
	"example.com/belay/internal/sim/gcesim"
)

func TestRepeatedRequestID(t *testing.T) {
	for name, test := range map[string]struct {
		unverified    gcesim.Unverified
		fail, forget  bool // the first operation
		sameOperation bool
		status        string
		mutations     int
	}{
		"returns the first operation": {sameOperation: true, status: "DONE", mutations: 1},
		"returns a new operation":     {unverified: gcesim.Unverified{RepeatReturnsNewOperation: true}, status: "DONE", mutations: 1},
		"returns a failure":           {fail: true, sameOperation: true, status: "DONE"},
		"runs after a failure":        {unverified: gcesim.Unverified{FailedRequestRunsAgain: true}, fail: true, status: "PENDING", mutations: 1},
		"runs once forgotten":         {forget: true, status: "PENDING", mutations: 2},
		"outlives its operation":      {unverified: gcesim.Unverified{RequestIDsOutliveOperations: true}, forget: true, status: "DONE", mutations: 1},
	} {
		t.Run(name, func(t *testing.T) {
			c := newCloud(t, test.unverified)
			if test.fail {
				c.FailNextOperation("INTERNAL_ERROR", "Internal error.")
			}
			first := must(c.resize(3).RequestId(requestID).Do())
			c.pass(operationTime)
			if test.forget {
				c.ForgetOperations()
			}
			repeat := c.poll(must(c.resize(3).RequestId(requestID).Do()))
			equal(t, "same operation", repeat.Name == first.Name, test.sameOperation)
			equal(t, "status", repeat.Status, test.status)
			equal(t, "mutations", len(c.Mutations()), test.mutations)
		})
	}
}

func TestChangedRepeatHasNoEffect(t *testing.T) {
	c := newCloud(t, gcesim.Unverified{})
	must(c.resize(3).RequestId(requestID).Do())
	must(c.resize(9).RequestId(requestID).Do())
	c.pass(operationTime)
	equal(t, "size", must(c.get()).TargetSize, 3)

	c = newCloud(t, gcesim.Unverified{ChangedRepeatRefused: true})
	must(c.resize(3).RequestId(requestID).Do())
	wantRefusal(t, errorOf(c.resize(9).RequestId(requestID).Do()), 400, "invalid")
}

func TestFailedOperationHasNoEffect(t *testing.T) {
	c := newCloud(t, gcesim.Unverified{})
	c.FailNextOperation("QUOTA_EXCEEDED", "Quota 'CPUS' exceeded.")
	wantRefusal(t, errorOf(c.resize(-1).Do()), 400, "invalid")
	failing := must(c.delete().Do())
	must(c.resize(3).Do())
	c.pass(operationTime)
	wantFailure(t, c.poll(failing), 403, "QUOTA_EXCEEDED")
	c.wantActions("NONE NONE CREATING")
	equal(t, "mutations", c.Mutations(), []gcesim.Mutation{{Method: "resize", Group: "web", Size: 3}})
}

func TestOnlyFinishedOperationsAreForgotten(t *testing.T) {
	c := newCloud(t, gcesim.Unverified{})
	finished := must(c.resize(3).Do())
	c.pass(operationTime)
	pending := must(c.resize(4).Do())
	c.ForgetOperations()
	wantRefusal(t, errorOf(c.api.ZoneOperations.Get(project, zone, finished.Name).Do()), 404, "notFound")
	equal(t, "status", c.poll(pending).Status, "PENDING")
}

func TestLostReplyIsFoundByItsRequestID(t *testing.T) {
	const filter = `clientOperationId = "` + requestID + `"`
	c := newCloud(t, gcesim.Unverified{})
	must(c.resize(1).Do())
	c.Faults.Add(fault.Rule{Match: gcesim.IsMutation, Times: 1, Applied: true, Status: 503})
	c.wantActions("NONE NONE") // a POST, but no mutation
	wantRefusal(t, errorOf(c.resize(3).RequestId(requestID).Do()), 503, "backendError")

	found := must(c.api.ZoneOperations.List(project, zone).Filter(filter).Do()).Items
	if len(found) != 1 || found[0].ClientOperationId != requestID {
		t.Errorf("found %d operations, want the one with the request id", len(found))
	}

	c = newCloud(t, gcesim.Unverified{NoOperationFilter: true})
	wantRefusal(t, errorOf(c.api.ZoneOperations.List(project, zone).Filter(filter).Do()), 400, "invalid")
}
