package audit

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"

	"github.com/redis/go-redis/v9"
)

const readChunk = 500

// A BrokenError names the first entry that is not as it was written.
type BrokenError struct {
	Seq   int64
	Cause string
}

func (e *BrokenError) Error() string { return fmt.Sprintf("audit entry %d %s", e.Seq, e.Cause) }

// Verify checks the whole chain in constant memory, and returns its length or a *BrokenError.
func (l *Log) Verify(ctx context.Context) (entries int64, err error) {
	// The head is read first, so that entries added meanwhile lie beyond it and not short of it.
	storedHead, err := l.store.Redis.Get(ctx, headKey).Result()
	if err != nil && !errors.Is(err, redis.Nil) {
		return 0, err
	}
	head, headErr := parseHead(storedHead, l.store.Keys)

	var last link
	for stored, err := range l.scan(ctx, l.store.Redis.XRangeN, "-", "+") {
		if err != nil {
			return 0, err
		}
		last = last.next(field(stored, "entry"))
		switch {
		case stored.ID != last.streamID():
			return 0, &BrokenError{last.seq, "is missing: " + stored.ID + " stands in its place"}
		case field(stored, "hash") != last.hash, last.seq == head.seq && last != head:
			return 0, &BrokenError{last.seq, "was altered or moved: its hash does not match"}
		case !l.store.Keys.Verify(last.signedText(), field(stored, "mac")):
			return 0, &BrokenError{last.seq, "has a wrong MAC: it was forged, or written with a key that is not in keys"}
		}
	}
	switch {
	case last.seq < head.seq:
		return 0, &BrokenError{last.seq + 1, fmt.Sprintf("is missing: the chain was cut off, and should have %d entries", head.seq)}
	case headErr != nil, storedHead == "" && last.seq > 0 && l.store.Redis.Exists(ctx, headKey).Val() == 0:
		return 0, &BrokenError{last.seq + 1, "may be missing: the record of the chain's length was altered or removed"}
	}
	return last.seq, nil
}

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
