package store

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
)

var (
	// ErrNotFound reports that there is no record with that id.
	ErrNotFound = errors.New("no such record")
	// ErrUnknownFormat reports a record that another release wrote, and that this one must leave alone.
	ErrUnknownFormat = errors.New("its format is unknown to this release")
)

// Records keeps values of one type, each a hash of its format, its version and its sealed JSON.
// The seal covers the key, format and version, so that a record cannot be forged, edited or moved.
type Records[T any] struct {
	store  *Store
	name   string
	format string
}

// NewRecords returns the records of that name. The format is raised when older releases could misread T.
func NewRecords[T any](s *Store, name string, format int) Records[T] {
	return Records[T]{store: s, name: name, format: strconv.Itoa(format)}
}

// Get returns a record and its version, which counts its writes.
func (r Records[T]) Get(ctx context.Context, id string) (value T, version int, err error) {
	key := Key(r.name, id)
	fields, err := r.store.Redis.HGetAll(ctx, key).Result()
	version, _ = strconv.Atoi(fields["version"]) // a spoiled version fails the seal
	switch {
	case err != nil:
		return value, 0, fmt.Errorf("reading %s: %w", key, err)
	case len(fields) == 0:
		return value, 0, ErrNotFound
	case fields["format"] != r.format:
		return value, version, fmt.Errorf("%s: %w", key, ErrUnknownFormat)
	}
	data, err := r.store.Unseal(ctx, r.label(key, version), []byte(fields["sealed"]))
	if err != nil {
		return value, version, fmt.Errorf("%s: %w", key, err)
	}
	return value, version, json.Unmarshal(data, &value)
}

// Put returns the write that replaces the given version with the next. Version zero creates the record.
func (r Records[T]) Put(id string, version int, value T) (Write, error) {
	data, err := json.Marshal(value)
	if err != nil {
		return Write{}, err
	}
	key := Key(r.name, id)
	sealed := r.store.Keys.Seal(r.label(key, version+1), data)
	w := Write{Guards: []Guard{r.At(id, version)}}
	w.Do("HSET", key, "format", r.format, "version", strconv.Itoa(version+1), "sealed", string(sealed))
	return w, nil
}

// DeleteIn makes a write remove a record.
func (r Records[T]) DeleteIn(w *Write, id string) { w.Do("DEL", Key(r.name, id)) }

// At returns the guard that a record is still at a version.
func (r Records[T]) At(id string, version int) Guard {
	guard := Guard{Read: Command{"HGET", Key(r.name, id), "version"}}
	if version > 0 {
		guard.Want = strconv.Itoa(version)
	}
	return guard
}

func (r Records[T]) label(key string, version int) string {
	return fmt.Sprintf("%s format %s version %d", key, r.format, version)
}

// Unreadable reports whether err is the fault of a record, so that reading it again will not help.
func Unreadable(err error) bool {
	return errors.Is(err, ErrForged) || errors.Is(err, ErrUnknownFormat)
}
