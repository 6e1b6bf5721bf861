// Package store is Belay's use of Redis: guarded writes, sealed records, leases and rate budgets.
package store

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"example.com/belay/internal/secret"
)

// Config says how to reach Redis.
type Config struct {
	URL      URL        `yaml:"url"      required:""`
	Password secret.Ref `yaml:"password"` // empty: none, or the one in the URL
	// WaitReplicas is how many replicas must have a write before it counts. Zero waits for none.
	WaitReplicas uint `yaml:"wait_replicas"`
}

// A URL is a redis://, rediss:// or unix:// address.
type URL string

// UnmarshalText refuses a bad URL without quoting it, since it may hold a password.
func (u *URL) UnmarshalText(text []byte) error {
	if _, err := redis.ParseURL(string(text)); err != nil {
		return errors.New("not a Redis URL such as redis://127.0.0.1:6379/0")
	}
	*u = URL(text)
	return nil
}

// A Store is a connection to Redis, with the keys that seal what is kept there.
type Store struct {
	Redis *redis.Client
	Keys  *Keyring
	// OnForged, if set, hears the label of whatever fails its seal.
	OnForged func(ctx context.Context, label string)

	options      redis.Options
	waitReplicas int
}

// Open prepares a Store. It does not connect, so that a program can start while Redis is down.
func Open(config Config, keys *Keyring) (*Store, error) {
	options, err := redis.ParseURL(string(config.URL))
	if err != nil {
		return nil, errors.New("redis.url is not a Redis URL")
	}
	if config.Password != "" {
		if options.Password, err = config.Password.Resolve(); err != nil {
			return nil, err
		}
	}
	// Without this the client ignores deadlines, and Slack allows an acknowledgement only 3 s.
	options.ContextTimeoutEnabled = true
	options.DialerRetries = 1
	s := &Store{Keys: keys, options: *options, waitReplicas: int(config.WaitReplicas)}
	s.Redis = s.NewClient()
	return s, nil
}

// NewClient returns another client of the same Redis, for the caller to close.
func (s *Store) NewClient() *redis.Client {
	options := s.options
	return redis.NewClient(&options)
}

// Unseal opens what was read from Redis, and raises the alarm if no key vouches for it.
func (s *Store) Unseal(ctx context.Context, label string, sealed []byte) ([]byte, error) {
	data, err := s.Keys.Unseal(label, sealed)
	if err != nil && s.OnForged != nil {
		s.OnForged(ctx, label)
	}
	return data, err
}

// Due returns up to limit members of a sorted set whose time has come, earliest first.
func (s *Store) Due(ctx context.Context, key string, now time.Time, limit int64) ([]string, error) {
	return s.Redis.ZRangeArgs(ctx, DueRange(key, now, limit)).Result()
}

// DueRange is the query of Due, for a pipeline.
func DueRange(key string, now time.Time, limit int64) redis.ZRangeArgs {
	return redis.ZRangeArgs{Key: key, Start: "-inf", Stop: Millis(now), ByScore: true, Count: limit}
}

// Ping reports whether Redis answers.
func (s *Store) Ping(ctx context.Context) error { return s.Redis.Ping(ctx).Err() }

// Close drops the connections.
func (s *Store) Close() error { return s.Redis.Close() }

// Key names something of Belay's in Redis.
func Key(parts ...string) string { return "belay:" + strings.Join(parts, ":") }

// Millis writes a moment as the score of a sorted set.
func Millis(t time.Time) string { return fmt.Sprint(t.UnixMilli()) }
