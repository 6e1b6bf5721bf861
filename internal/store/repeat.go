package store

import (
	"context"
	"log/slog"
	"time"
)

// Repeat runs a pass over stored work at an interval, until ctx ends.
// It logs only when passes begin and cease to fail, since an outage of Redis fails every one.
func Repeat(ctx context.Context, log *slog.Logger, work string, interval time.Duration, pass func(context.Context) error) {
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for failing := false; ; {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		err := pass(ctx)
		switch {
		case ctx.Err() != nil:
		case err != nil && !failing:
			log.ErrorContext(ctx, work+" is failing", "error", err)
		case err == nil && failing:
			log.InfoContext(ctx, work+" works again")
		}
		failing = err != nil
	}
}
