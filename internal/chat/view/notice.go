package view

import (
	"fmt"

	"github.com/slack-go/slack"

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
	key, told, news := string(job.State), []string{job.Requester.ID}, job.Outcome
	if job.State == jobs.AwaitingApproval {
		key = fmt.Sprint(key, " round ", job.Round)
		told = job.Needs.Approvers[:min(len(job.Needs.Approvers), maxMentions)]
		news = job.Call.Command + " in " + job.Env + "."
		if job.Replaced != nil {
			news += " The plan has changed, so please read it again."
		}
	}

	var spans []span
	notification := headline(job)
	for _, user := range told {
		spans = append(spans, mention(user), plain(" "))
		notification += " <@" + user + ">"
	}
	var p page
	p.line(append(spans, bold(looks[job.State].words+":"), plain(" "+news))...)
	return key, p.message(notification)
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
