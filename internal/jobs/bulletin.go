package jobs

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"time"

	"github.com/redis/go-redis/v9"

	"example.com/belay/internal/answer"
	"example.com/belay/internal/store"
)

// bulletinKey holds sealed bulletins, each scored by the earliest time to try it.
var bulletinKey = store.Key("bulletins")

// A Bulletin is news that belongs to no job's message. It is stored in the write that makes it true, and posted at least once.
type Bulletin struct {
	Channel  string     `json:"channel,omitempty"` // empty: the audit channel
	Doc      answer.Doc `json:"doc"`
	Mentions []string   `json:"mentions,omitempty"` // users who must hear of it

	At    time.Time `json:"at"`
	Nonce string    `json:"nonce"`

	sealed string
}

// Announce adds bulletins to a write.
func (d Deps) Announce(write *store.Write, bulletins ...Bulletin) {
	for _, b := range bulletins {
		b.At, b.Nonce = d.Now(), rand.Text()
		encoded, _ := json.Marshal(b) // strings and a time
		write.Do("ZADD", bulletinKey, store.Millis(b.At), string(d.Store.Keys.Seal(bulletinKey, encoded)))
	}
}

// Bulletins returns up to limit whose turn has come, oldest first. One that fails its seal is dropped.
func (f Feed) Bulletins(ctx context.Context, now time.Time, limit int64) (due []Bulletin, err error) {
	all, err := f.store.Due(ctx, bulletinKey, now, limit)
	for _, sealed := range all {
		b := Bulletin{sealed: sealed}
		if encoded, err := f.store.Unseal(ctx, bulletinKey, []byte(sealed)); err == nil && json.Unmarshal(encoded, &b) == nil {
			due = append(due, b)
		} else if err := f.Posted(ctx, b); err != nil {
			return nil, err
		}
	}
	return due, err
}

// Posted takes a bulletin out of the feed.
func (f Feed) Posted(ctx context.Context, b Bulletin) error {
	return f.store.Redis.ZRem(ctx, bulletinKey, b.sealed).Err()
}

// PostponeBulletin keeps one out of Bulletins until a time.
func (f Feed) PostponeBulletin(ctx context.Context, b Bulletin, until time.Time) error {
	return f.store.Redis.ZAddXX(ctx, bulletinKey, redis.Z{Score: float64(until.UnixMilli()), Member: b.sealed}).Err()
}
