package jobs

// All that knows asynq. A task is only a wake-up: losing or repeating one costs time, never correctness.

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/hibiken/asynq"
	"github.com/redis/go-redis/v9"

	"example.com/belay/internal/cloud"
	"example.com/belay/internal/store"
)

const (
	wakeTask = "belay:wake"
	readTask = "belay:read"

	// What a person is waiting for has its own queue and handlers, so that no backlog of polls delays it.
	promptQueue = "belay-prompt"
	pollQueue   = "belay-polls"
	// Reading the whole audit chain takes seconds, so that has a queue with few handlers.
	trailQueue = "belay-audit"

	readRetries = 3
	// replayWindow is how long Slack's signature on a request stays valid.
	replayWindow = 5 * time.Minute
)

// queues says how often each is looked at. Polls fall due on whole seconds, so theirs needs less frequent looks.
var queues = map[string]struct {
	lookEvery    time.Duration
	promoteEvery time.Duration // for tasks whose time has come
	handlers     int
}{
	promptQueue: {20 * time.Millisecond, time.Second, 20},
	pollQueue:   {100 * time.Millisecond, 200 * time.Millisecond, 20},
	trailQueue:  {500 * time.Millisecond, 5 * time.Second, 2},
}

// A wakeUp names the version of the record that asked for it. The sweeper's name none.
type wakeUp struct {
	Job     string `json:"job"`
	Version int    `json:"version,omitempty"`
}

func (up wakeUp) appliesTo(job *Job, now time.Time) bool {
	if up.Version != 0 {
		return up.Version == job.version
	}
	return !job.Due.IsZero() && !job.Due.After(now)
}

type queue struct{ client *asynq.Client }

func newQueue(s *store.Store) queue { return queue{asynq.NewClientFromRedisClient(s.Redis)} }

// wakeWhenDue wakes this version of a job.
func (q queue) wakeWhenDue(ctx context.Context, job *Job, now time.Time) error {
	up := wakeUp{Job: job.ID, Version: job.version}
	if !job.Due.After(now) {
		return q.enqueue(ctx, up, asynq.Queue(promptQueue))
	}
	// asynq cuts times down to whole seconds, which would wake the job early.
	return q.enqueue(ctx, up, asynq.Queue(pollQueue), asynq.ProcessAt(job.Due.Add(time.Second-1).Truncate(time.Second)))
}

// wakeIfDue has a worker look at a job, whatever its version.
func (q queue) wakeIfDue(ctx context.Context, id string) error {
	return q.enqueue(ctx, wakeUp{Job: id}, asynq.Queue(pollQueue))
}

func (q queue) enqueue(ctx context.Context, up wakeUp, options ...asynq.Option) error {
	payload, err := json.Marshal(up)
	if err != nil {
		return err
	}
	_, err = q.client.EnqueueContext(ctx, asynq.NewTask(wakeTask, payload, asynq.MaxRetry(0)), options...)
	return err
}

// ask enqueues a read once, however often its request is replayed.
func (q queue) ask(ctx context.Context, name, trigger string, sealed []byte) error {
	_, err := q.client.EnqueueContext(ctx, asynq.NewTask(readTask, sealed),
		asynq.Queue(name), asynq.MaxRetry(readRetries), asynq.TaskID("read "+trigger), asynq.Retention(replayWindow))
	if errors.Is(err, asynq.ErrTaskIDConflict) {
		return nil
	}
	return err
}

func backlogs(s *store.Store) (map[string]Backlog, error) {
	inspector, all := asynq.NewInspectorFromRedisClient(s.Redis), map[string]Backlog{}
	used, err := inspector.Queues()
	for name := range queues {
		if all[name] = (Backlog{}); !slices.Contains(used, name) {
			continue
		}
		info, err := inspector.GetQueueInfo(name)
		if err != nil {
			return nil, err
		}
		all[name] = Backlog{Size: int64(info.Pending), Oldest: info.Latency}
	}
	return all, err
}

// Run works until ctx ends, then gives its jobs back and returns.
func (w *Worker) Run(ctx context.Context) error {
	// asynq gets a client of its own, because it retries a failing Redis with no pause.
	client := w.Store.NewClient()
	defer client.Close()
	client.AddHook(pauseOnError{})

	var running sync.WaitGroup
	defer running.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	for name, pace := range queues {
		server := asynq.NewServerFromRedisClient(client, asynq.Config{
			Queues:                   map[string]int{name: 1},
			Concurrency:              pace.handlers,
			TaskCheckInterval:        pace.lookEvery,
			DelayedTaskCheckInterval: pace.promoteEvery,
			ShutdownTimeout:          shutdownGrace + 2*time.Second,
			RetryDelayFunc:           readRetryDelay,
			Logger:                   asynqLogger{w.Log},
			LogLevel:                 asynq.WarnLevel,
		})
		if err := server.Start(w.handler(ctx)); err != nil {
			return fmt.Errorf("starting the %s queue: %w", name, err)
		}
		running.Go(func() {
			<-ctx.Done()
			server.Shutdown()
		})
	}
	running.Go(func() { store.Repeat(ctx, w.Log, "upkeep", upkeepEvery, w.Upkeep) })
	store.Repeat(ctx, w.Log, "sweeping for overdue jobs", sweepEvery, func(ctx context.Context) error {
		_, err := w.Sweep(ctx)
		return err
	})
	return nil
}

// handler ends its work when shutdown begins. asynq itself would wait for its timeout first.
func (w *Worker) handler(running context.Context) asynq.HandlerFunc {
	return func(ctx context.Context, task *asynq.Task) error {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		defer context.AfterFunc(running, cancel)()

		if task.Type() == readTask {
			retries, _ := asynq.GetRetryCount(ctx)
			return w.Answer(ctx, task.Payload(), retries >= readRetries)
		}
		var up wakeUp
		err := json.Unmarshal(task.Payload(), &up)
		if err == nil {
			err = w.wakeUp(ctx, up)
		}
		if err != nil && running.Err() == nil {
			w.Log.ErrorContext(ctx, "left a job as it was", "job", up.Job, "error", err)
		}
		return nil // the sweeper retries, not asynq
	}
}

func readRetryDelay(retries int, err error, _ *asynq.Task) time.Duration {
	return backoff("read", retries+1, cloud.AsError(err).RetryAfter)
}

type pauseOnError struct{}

func (pauseOnError) DialHook(next redis.DialHook) redis.DialHook { return next }

func (pauseOnError) ProcessPipelineHook(next redis.ProcessPipelineHook) redis.ProcessPipelineHook {
	return next
}

func (pauseOnError) ProcessHook(next redis.ProcessHook) redis.ProcessHook {
	return func(ctx context.Context, cmd redis.Cmder) error {
		err := next(ctx, cmd)
		if err != nil && !errors.Is(err, redis.Nil) && !redis.HasErrorPrefix(err, "NOSCRIPT") {
			time.Sleep(100 * time.Millisecond)
		}
		return err
	}
}

type asynqLogger struct{ log *slog.Logger }

func (l asynqLogger) Debug(args ...any) { l.log.Debug(fmt.Sprint(args...), "from", "asynq") }
func (l asynqLogger) Info(args ...any)  { l.log.Info(fmt.Sprint(args...), "from", "asynq") }
func (l asynqLogger) Warn(args ...any)  { l.log.Warn(fmt.Sprint(args...), "from", "asynq") }
func (l asynqLogger) Error(args ...any) { l.log.Error(fmt.Sprint(args...), "from", "asynq") }
func (l asynqLogger) Fatal(args ...any) { panic(fmt.Sprint(args...)) }
