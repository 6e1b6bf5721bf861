package commands

import (
	"context"

	"github.com/alecthomas/kong"

	"example.com/belay/internal/cloud"
	"example.com/belay/internal/jobs"
)

// sharedTag marks the flags that every cloud verb has, which help describes once.
const sharedTag = `group:"shared"`

func (r *Runner) cloudKind(resource cloud.Kind) kind {
	k := kind{name: resource.Name, help: resource.Help}
	for _, v := range resource.Verbs {
		prepare := r.prepareChange
		if v.Read != nil {
			prepare = r.prepareRead
		}
		k.verbs = append(k.verbs, verb{
			name: v.Name, help: v.Help, examples: v.Examples, risk: v.Risk,
			prepare: func() (grammar, action) { return prepare(resource.Name, v) },
		})
	}
	return k
}

func (r *Runner) prepareRead(kind string, v cloud.Verb) (grammar, action) {
	args, flags := v.NewArgs(), new(listFlags)
	return newGrammar(kong.New(args, quiet(kong.Embed(flags, sharedTag))...)), func(ctx context.Context, origin Origin) (Reply, error) {
		request := jobFlags{}.request(origin)
		request.Env, request.Call = string(flags.Env), *cloud.NewCall(kind, v.Name, args)
		return r.ask(ctx, jobs.Question{Request: request, Page: int(flags.Page), Share: flags.Share})
	}
}

func (r *Runner) prepareChange(kind string, v cloud.Verb) (grammar, action) {
	args, flags := v.NewArgs(), new(changeFlags)
	return newGrammar(kong.New(args, quiet(kong.Embed(flags, sharedTag))...)), func(ctx context.Context, origin Origin) (Reply, error) {
		request := flags.request(origin)
		request.Env, request.Call = string(flags.Env), *cloud.NewCall(kind, v.Name, args)
		if flags.DryRun {
			return r.ask(ctx, jobs.Question{Request: request, Page: int(flags.Page), Share: flags.Share})
		}
		job, replay, err := r.service.Submit(ctx, request)
		switch {
		case err != nil:
			return Reply{}, err
		case replay:
			return say("That request was already received, as job %s.", job.ID), nil
		}
		return accepted(job), nil
	}
}

func (r *Runner) ask(ctx context.Context, question jobs.Question) (Reply, error) {
	return say("Reading live state for %s…", question.Call.Command), r.service.Ask(ctx, question)
}

func accepted(job *jobs.Job) Reply {
	return say("Accepted as job %s: %s in %s. Its plan will appear in the channel.", job.ID, job.Call.Command, job.Env)
}
