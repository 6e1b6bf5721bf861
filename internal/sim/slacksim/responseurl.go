package slacksim

import (
	"crypto/rand"
	"encoding/json"
	"net/http"
	"time"
)

const (
	responseURLMethod   = "response_url"
	responseURLUses     = 5
	responseURLLifetime = 30 * time.Minute
)

// A responseURL lets the app answer a command or a click, even where the bot is not a member.
type responseURL struct {
	userID, channelID string
	clickedTS         string // empty after a command
	issued            time.Time
	uses              int
}

// A response is what an app sends to a response URL or in a command's acknowledgement.
type response struct {
	Text            string          `json:"text"`
	Blocks          json.RawMessage `json:"blocks"`
	ResponseType    string          `json:"response_type"`
	ThreadTS        string          `json:"thread_ts"`
	ReplaceOriginal *bool           `json:"replace_original"`
	DeleteOriginal  bool            `json:"delete_original"`
}

func (r response) public() bool { return r.ResponseType == "in_channel" }

func (r response) check() (content, *refusal) {
	if !r.public() && r.ResponseType != "" && r.ResponseType != "ephemeral" {
		return content{}, &refusal{code: "invalid_payload", detail: "unknown response_type: " + r.ResponseType}
	}
	return draft{text: r.Text, blocks: r.Blocks}.check()
}

func (r response) place(userID, channelID string) Message {
	place := Message{Channel: channelID, ThreadTS: r.ThreadTS}
	if !r.public() {
		place.VisibleTo = userID
	}
	return place
}

func (s *Server) issueResponseURL(kind string, target responseURL) string {
	path := "/" + kind + "/" + TeamID + "/" + rand.Text()
	target.issued = s.config.Now()
	s.responseURLs[path] = &target
	return s.config.URL + path
}

func (s *Server) serveResponseURL(w http.ResponseWriter, r *http.Request) {
	var sent response
	err := json.NewDecoder(r.Body).Decode(&sent)

	var refused *refusal
	s.mu.Lock()
	target := s.responseURLs[r.URL.Path]
	switch {
	case target == nil:
		target, refused = &responseURL{}, &refusal{code: "invalid_url"}
	case err != nil:
		refused = &refusal{code: "invalid_payload", detail: err.Error()}
	default:
		if refused = s.spend(target); refused == nil {
			refused = s.respond(target, sent)
		}
	}
	s.record(responseURLMethod, target.channelID, refused)
	s.mu.Unlock()

	if refused == nil {
		reply{OK: true}.write(w, http.StatusOK)
		return
	}
	switch refused.code {
	case "invalid_url", "used_url", "expired_url", "message_not_found":
		refused.write(w, http.StatusNotFound)
	default:
		refused.write(w, http.StatusBadRequest)
	}
}

func (s *Server) spend(target *responseURL) *refusal {
	if refused := s.takeFailure(responseURLMethod); refused != nil {
		return refused
	}
	switch {
	case s.config.Now().Sub(target.issued) >= responseURLLifetime:
		return &refusal{code: "expired_url"}
	case target.uses == responseURLUses:
		return &refusal{code: "used_url"}
	}
	target.uses++
	return nil
}

// respond overwrites a clicked message unless told not to. After a command it can only add a message.
func (s *Server) respond(target *responseURL, sent response) *refusal {
	var original *Message
	if target.clickedTS != "" && (sent.DeleteOriginal || sent.ReplaceOriginal == nil || *sent.ReplaceOriginal) {
		if original = s.find(target.channelID, target.clickedTS); original == nil {
			return &refusal{code: "message_not_found"}
		}
		if sent.DeleteOriginal {
			s.remove(original)
			return nil
		}
	}
	c, refused := sent.check()
	switch {
	case refused != nil:
		return refused
	case original != nil:
		s.edit(original, c)
	default:
		s.post(sent.place(target.userID, target.channelID), c)
	}
	return nil
}
