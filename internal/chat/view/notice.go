package view

import (
	"fmt"
	"slices"
	"strings"

	"github.com/slack-go/slack"

	"example.com/belay/internal/answer"
	"example.com/belay/internal/jobs"
)

// maxMentions keeps a long list of approvers from filling the reply.
const maxMentions = 20

// Notice renders the thread reply for a state that someone must hear of, since an edit notifies nobody.
// The key is the same for as long as the news is; it is empty if there is none.
func Notice(job *jobs.Job) (key string, message Message) {
	if !job.Urgent() {
		return "", Message{}
	}
	key, told, news := string(job.State), job.Owners(), strings.TrimSpace(job.Outcome+" "+job.Drift())
	switch job.State {
	case jobs.AwaitingApproval:
		key = fmt.Sprint(key, " round ", job.Round, " reminded ", job.Reminded)
		told, news = askApprovers(job)
	case jobs.Waiting:
		key, news = key+" held", job.Held
	case jobs.Running:
		key, news = fmt.Sprint(key, " step ", job.Current), job.Steps[job.Current].Section+" is ready for the work."
	case jobs.Succeeded:
		if job.Run != nil && job.Run.Starter == "" {
			return "", Message{} // nobody is woken for a schedule that did its work
		}
	}

	var p page
	notification := headline(job)
	p.line(append(mentions(told, &notification), bold(looks[job.Stage()].words+":"), plain(" "+news))...)
	return key, p.message(notification)
}

func askApprovers(job *jobs.Job) (told []string, news string) {
	news = job.Call.Command + " in " + job.Env + "."
	if shortfall := job.Needs.Shortfall(); shortfall != "" {
		return job.Owners(), news + " " + shortfall
	}
	told = slices.DeleteFunc(slices.Clone(job.Needs.Approvers), func(user string) bool {
		return slices.ContainsFunc(job.Approvals, func(given jobs.Act) bool { return given.By.ID == user })
	})
	switch {
	case job.Reminded && job.Restores():
		news += " This is a reminder: it is not restored yet."
	case job.Reminded:
		news += " This is a reminder: it expires at " + answer.ShortTime(job.ExpiresAt) + "."
	case job.Replaced != nil:
		news += " The plan has changed, so please read it again."
	}
	return told, news
}

// mentions also adds each to the notification, which is what alerts them.
func mentions(users []string, notification *string) (spans []span) {
	for _, user := range users[:min(len(users), maxMentions)] {
		spans = append(spans, mention(user), plain(" "))
		*notification += " <@" + user + ">"
	}
	return spans
}

// Bulletin renders news that belongs to no job.
func Bulletin(b jobs.Bulletin, slash string) Message {
	p, notification := docPage(b.Doc, slash), "News from Belay"
	p.line(mentions(b.Mentions, &notification)...)
	return p.message(notification)
}

// Redirected marks a job's message as one that could not be posted where it was asked for.
func Redirected(message Message, channel string) Message {
	var p page
	p.line(plain("Belay cannot post in "), slack.NewRichTextSectionChannelElement(channel, nil), plain(", so this job is shown here."))
	message.Blocks = append(p.message("").Blocks, message.Blocks...)
	return message
}

// Invite tells a person that Belay cannot post in their channel, and how to mend that.
func Invite(job *jobs.Job, botUser, auditChannel string) Message {
	var p page
	p.line(bold("Belay cannot post in this channel"))
	p.line(plain("Job "+job.ID+" goes ahead, and its message goes to "), slack.NewRichTextSectionChannelElement(auditChannel, nil), plain("."))
	p.line(plain("To see jobs here, invite the bot: type "), code("/invite"), plain(" and choose "), mention(botUser), plain("."))
	return p.message("Belay cannot post in this channel")
}
