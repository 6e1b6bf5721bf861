package audit

import (
	"context"
	"encoding/json"
	"fmt"
	"iter"

	"github.com/redis/go-redis/v9"
)

const readChunk = 500

// Newest yields the entries from the newest back. It does not verify them.
func (l *Log) Newest(ctx context.Context) iter.Seq2[Entry, error] {
	return func(yield func(Entry, error) bool) {
		for stored, err := range l.scan(ctx, l.store.Redis.XRevRangeN, "+", "-") {
			var entry Entry
			if err == nil {
				err = json.Unmarshal([]byte(field(stored, "entry")), &entry)
			}
			if !yield(entry, err) || err != nil {
				return
			}
		}
	}
}

type rangeFunc func(ctx context.Context, stream, from, to string, count int64) *redis.XMessageSliceCmd

func (l *Log) scan(ctx context.Context, read rangeFunc, from, to string) iter.Seq2[redis.XMessage, error] {
	return func(yield func(redis.XMessage, error) bool) {
		for {
			chunk, err := read(ctx, chainKey, from, to, readChunk).Result()
			if err != nil {
				yield(redis.XMessage{}, fmt.Errorf("reading the audit chain: %w", err))
				return
			}
			for _, stored := range chunk {
				if !yield(stored, nil) {
					return
				}
			}
			if len(chunk) < readChunk {
				return
			}
			from = "(" + chunk[len(chunk)-1].ID
		}
	}
}

func field(stored redis.XMessage, name string) string {
	value, _ := stored.Values[name].(string)
	return value
}
