// Package schedule turns due times into jobs. A schedule's record holds how far it has got,
// and moves in the same write that makes a job, so each due time makes exactly one.
package schedule

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"example.com/belay/internal/answer"
	"example.com/belay/internal/audit"
	"example.com/belay/internal/calendar"
	"example.com/belay/internal/jobs"
	"example.com/belay/internal/policy"
	"example.com/belay/internal/store"
)

const historyKept = 10

// Config is a schedule that the config holds. It needs no approval in chat, having had the review that the file gets.
type Config struct {
	Name    Name             `yaml:"name" required:""`
	Cron    calendar.Cron    `yaml:"cron" required:""`
	Zone    calendar.Zone    `yaml:"tz" required:""`
	Command string           `yaml:"command" required:""`
	Owner   policy.MemberID  `yaml:"owner" required:""`
	Channel policy.ChannelID `yaml:"channel"` // empty: the environment's first
}

// A Name is unique in an environment.
type Name string

var nameShape = regexp.MustCompile(`^[a-z0-9][a-z0-9_.-]{0,39}$`)

// UnmarshalText accepts any letter case.
func (n *Name) UnmarshalText(text []byte) error {
	if *n = Name(strings.ToLower(string(text))); !nameShape.MatchString(string(*n)) {
		return errors.New("a schedule's name has up to 40 letters, digits, dots, hyphens and underscores")
	}
	return nil
}

// A Definition is what runs and when.
type Definition struct {
	Name Name          `json:"name"`
	Cron calendar.Cron `json:"cron"`
	Zone calendar.Zone `json:"zone,omitempty"`
	// Request is that of every run. Its Requester is the owner, a person or a group, and the channel to post in.
	Request jobs.Request `json:"request"`
}

// When is the schedule in words.
func (d Definition) When() string { return fmt.Sprintf("%s (%s)", d.Cron.Words(), d.Zone.Location()) }

// What is its command, with how long the change lasts.
func (d Definition) What() string {
	if d.Request.For > 0 {
		return d.Request.Call.Command + ", for " + answer.Duration(d.Request.For)
	}
	return d.Request.Call.Command
}

// Next returns the first due times after a moment.
func (d Definition) Next(after time.Time, count int) (times []time.Time) {
	for range count {
		after = d.Cron.Next(after, d.Zone.Location())
		times = append(times, after)
	}
	return times
}

func (d Definition) id() string { return d.Request.Env + "/" + string(d.Name) }

// State is whether a schedule makes runs.
type State string

// The states.
const (
	Pending State = "awaiting approval"
	Active  State = "active"
	Paused  State = "paused"
)

// A Schedule is the stored truth about one.
type Schedule struct {
	Definition
	AddedBy  jobs.Actor    `json:"added_by,omitzero"` // nobody, for one from the config
	AddedAt  time.Time     `json:"added_at"`
	Standing jobs.Standing `json:"standing"`

	State    State  `json:"state"`
	PausedBy string `json:"paused_by,omitempty"` // and why

	// Cursor is the moment up to which due times have been dealt with.
	Cursor   time.Time `json:"cursor"`
	OpenJob  string    `json:"open_job,omitempty"` // its mandate or its latest run, until that has ended
	Failures int       `json:"failures,omitempty"` // in a row
	Overlaps bool      `json:"overlaps,omitempty"` // people have been told that OpenJob holds runs up
	History  []Result  `json:"history,omitempty"`  // newest first

	version   int
	entries   []audit.Entry
	bulletins []jobs.Bulletin
}

// A Result is what came of a due time.
type Result struct {
	Due   time.Time `json:"due"`
	Job   string    `json:"job,omitempty"`
	Words string    `json:"words"`
}

func (s *Schedule) remember(result Result) {
	s.History = append([]Result{result}, s.History[:min(len(s.History), historyKept-1)]...)
}

func (s *Schedule) record(now time.Time, by jobs.Actor, event, detail string) {
	s.entries = append(s.entries, audit.Entry{
		Time: now, Event: "schedule_" + event, Actor: by.ID, ActorName: by.Name, Channel: cmp.Or(by.Channel, s.Request.Requester.Channel),
		Env: s.Request.Env, Target: "schedule/" + string(s.Name), Command: s.What(), Reason: s.Request.Reason, Detail: detail,
	})
}

// report audits what no job will show, and says it in the channel.
func (s *Schedule) report(now time.Time, event, news string, mentions ...string) {
	s.record(now, jobs.Actor{}, event, news)
	s.bulletins = append(s.bulletins, jobs.Bulletin{Channel: s.Request.Requester.Channel, Mentions: mentions, Doc: answer.Doc{
		Title: fmt.Sprintf("Schedule %s in %s: %s", s.Name, s.Request.Env, event), Text: []string{news}, Commands: []string{"schedule show " + string(s.Name)},
	}})
}

var dueKey = store.Key("schedules", "due") // ids, by when a worker should next look

func listKey(env string) string { return store.Key("schedules", "of", env) }

// A Book holds the schedules. Its exported methods that take an Actor authorise and audit, as those of jobs.Service do.
type Book struct {
	jobs    *jobs.Service
	records store.Records[*Schedule]
}

// NewBook returns the schedules that share a store with the service.
func NewBook(service *jobs.Service) *Book {
	return &Book{jobs: service, records: store.NewRecords[*Schedule](service.Store, "schedule", 1)}
}

func (b *Book) load(ctx context.Context, id string) (*Schedule, error) {
	s, version, err := b.records.Get(ctx, id)
	if err != nil {
		return &Schedule{version: version}, err
	}
	s.version = version
	return s, nil
}

// put returns the write that stores a schedule, whose first guard is its version.
func (b *Book) put(s *Schedule) (store.Write, error) {
	write, err := b.records.Put(s.id(), s.version, s)
	write.Do("SADD", listKey(s.Request.Env), string(s.Name))
	s.setDue(&write, b.jobs.Now())
	b.jobs.Announce(&write, s.bulletins...)
	return write, err
}

// watchEvery is how often a schedule looks at its open job.
const watchEvery = time.Second

func (s *Schedule) setDue(write *store.Write, now time.Time) {
	var due time.Time
	if s.State == Active {
		due = s.Next(s.Cursor, 1)[0]
	}
	if look := now.Add(watchEvery); s.OpenJob != "" && (due.IsZero() || look.Before(due)) {
		due = look
	}
	if due.IsZero() {
		write.Do("ZREM", dueKey, s.id())
	} else {
		write.Do("ZADD", dueKey, store.Millis(due), s.id())
	}
}

// erase returns the write that removes a version of a schedule.
func (b *Book) erase(env string, name Name, version int) store.Write {
	id := env + "/" + string(name)
	write := store.Write{Guards: []store.Guard{b.records.At(id, version)}}
	b.records.DeleteIn(&write, id)
	write.Do("SREM", listKey(env), string(name))
	write.Do("ZREM", dueKey, id)
	return write
}

// save stores what a worker did. If another writer got in first, that is no error: the next pass sees their version.
func (b *Book) save(ctx context.Context, s *Schedule) error {
	write, err := b.put(s)
	if err != nil {
		return err
	}
	return unlessOvertaken(b.jobs.Audit.Commit(ctx, write, s.entries...))
}

func unlessOvertaken(err error) error {
	if _, overtaken := errors.AsType[*store.ConflictError](err); overtaken {
		return nil
	}
	return err
}

// all returns an environment's schedules. One that cannot be read has only its name, and the cause in PausedBy.
func (b *Book) all(ctx context.Context, env string) (all []*Schedule, err error) {
	names, err := b.jobs.Store.Redis.SMembers(ctx, listKey(env)).Result()
	for _, name := range names {
		s, err := b.load(ctx, env+"/"+name)
		switch {
		case errors.Is(err, store.ErrNotFound):
			continue
		case store.Unreadable(err):
			s.Name, s.Request.Env, s.State, s.PausedBy = Name(name), env, Paused, err.Error()
		case err != nil:
			return nil, err
		}
		all = append(all, s)
	}
	return all, err
}
