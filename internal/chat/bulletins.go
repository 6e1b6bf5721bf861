package chat

import (
	"cmp"
	"context"
	"errors"

	"example.com/belay/internal/chat/view"
	"example.com/belay/internal/jobs"
	"example.com/belay/internal/store"
)

const bulletinsPerPass = 8

// postBulletins holds a lease, so that two workers do not both post one. If Slack's reply is lost, it is posted again.
func (d *Delivery) postBulletins(ctx context.Context) error {
	if waiting, err := d.feed.Bulletins(ctx, d.now(), 1); err != nil || len(waiting) == 0 {
		return err
	}
	ctx, lease, err := d.store.Claim(ctx, "bulletins", "all")
	if errors.Is(err, store.ErrLeased) {
		return nil
	}
	if err != nil {
		return err
	}
	defer lease.Release(ctx)

	due, err := d.feed.Bulletins(ctx, d.now(), bulletinsPerPass)
	for _, bulletin := range due {
		err = errors.Join(err, d.postBulletin(ctx, bulletin))
	}
	return err
}

func (d *Delivery) postBulletin(ctx context.Context, b jobs.Bulletin) error {
	post := func(channel string) error {
		_, err := d.api.post(ctx, channel, func() error { return nil }, content(view.Bulletin(b, defaultSlash)))
		return err
	}
	err := post(cmp.Or(b.Channel, d.auditChannel))
	if refusedWith(err, cannotPostThere) && b.Channel != "" {
		err = post(d.auditChannel)
	}
	if limit, ok := errors.AsType[throttled](err); ok {
		return d.feed.PostponeBulletin(ctx, b, d.now().Add(limit.wait))
	}
	if err != nil {
		d.log.WarnContext(ctx, "could not post to Slack", "title", b.Doc.Title, "error", err)
		if d.now().Sub(b.At) < patience {
			return d.feed.PostponeBulletin(ctx, b, d.now().Add(maxRetryDelay))
		}
	}
	return d.feed.Posted(context.WithoutCancel(ctx), b)
}
