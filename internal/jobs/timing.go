package jobs

import (
	"fmt"
	"hash/fnv"
	"time"
)

const (
	// callTimeout bounds one call to a cloud, and so sets an intent's NotAfter.
	callTimeout = 30 * time.Second
	// settleTime is how long past NotAfter a call that the cloud did take may need to show.
	settleTime = 30 * time.Second
	// planTimeout bounds a plan or a read, which may make several calls.
	planTimeout = time.Minute
	// shutdownGrace lets a mutation that is on the wire get its reply, which spares the next worker a doubt.
	shutdownGrace = 5 * time.Second

	// maxAttempts gives an error one to two minutes to pass.
	maxAttempts = 8
	maxBackoff  = 45 * time.Second
	// lastReads is how many reads in a row must fail, with time up, before the outcome counts as unknown.
	lastReads = 3

	minPoll  = time.Second
	maxPoll  = 10 * time.Second
	lockPoll = 5 * time.Second
	holdPoll = 2 * time.Second
)

// backoff doubles from one second. Its jitter comes from the job's id, which keeps transitions pure
// and still spreads out jobs that failed together.
func backoff(jobID string, attempt int, retryAfter time.Duration) time.Duration {
	ceiling := min(time.Second<<min(attempt-1, 10), maxBackoff)
	hash := fnv.New32a()
	_, _ = fmt.Fprint(hash, attempt, jobID)
	return max(retryAfter, ceiling/2+ceiling/2*time.Duration(hash.Sum32()%1000)/1000)
}

// pollDelay keeps the wait for news to a tenth of the time already waited.
func pollDelay(waited time.Duration) time.Duration { return min(max(waited/10, minPoll), maxPoll) }
