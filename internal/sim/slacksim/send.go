package slacksim

import (
	"bytes"
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"
)

const ackLimit = 3 * time.Second

// ErrTimeout is what a user is told when the app takes more than three seconds to acknowledge.
var ErrTimeout = errors.New("operation_timeout")

// A Request is a delivery to the app, which a test may keep, spoil or send twice.
type Request struct {
	Path   string
	Body   []byte
	Header http.Header
}

// An Ack is the app's immediate answer to a Request.
type Ack struct {
	Status  int
	Body    []byte
	Message *Message // what the answer showed, if anything
}

// Connect sets the base URL under which the app serves /slack/commands, /slack/interactions and /slack/events.
func (s *Server) Connect(appURL string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.appURL = strings.TrimSuffix(appURL, "/")
}

// Sign returns a copy of r, signed as if it were sent at the given time.
func (s *Server) Sign(r Request, at time.Time) Request {
	timestamp := strconv.FormatInt(at.Unix(), 10)
	mac := hmac.New(sha256.New, []byte(s.config.SigningSecret))
	mac.Write([]byte("v0:" + timestamp + ":"))
	mac.Write(r.Body)

	header := http.Header{}
	maps.Copy(header, r.Header.Clone())
	header.Set("X-Slack-Request-Timestamp", timestamp)
	header.Set("X-Slack-Signature", "v0="+hex.EncodeToString(mac.Sum(nil)))
	return Request{Path: r.Path, Body: bytes.Clone(r.Body), Header: header}
}

// Send delivers r as it is, once. A status other than 200 is no error; an answer that is late,
// missing, or not a message that Slack would show, is.
// With no URL connected, it goes by Socket Mode.
func (s *Server) Send(ctx context.Context, r Request) (ack Ack, err error) {
	s.mu.Lock()
	appURL := s.appURL
	s.mu.Unlock()
	ctx, cancel := context.WithTimeoutCause(ctx, ackLimit, ErrTimeout)
	defer cancel()
	asJSON := true
	if appURL == "" {
		ack.Body, err = s.sendBySocket(ctx, r)
		ack.Status = http.StatusOK
	} else {
		ack, asJSON, err = s.sendByHTTP(ctx, appURL, r)
	}
	switch {
	case err != nil || ack.Status != http.StatusOK:
	case r.Path == interactionsPath:
		err = s.answerSubmission(r, ack.Body, asJSON)
	case r.Path == commandsPath && len(bytes.TrimSpace(ack.Body)) > 0:
		ack.Message, err = s.showAck(r, ack.Body, asJSON)
	}
	return ack, err
}

func (s *Server) sendByHTTP(ctx context.Context, appURL string, r Request) (ack Ack, asJSON bool, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, appURL+r.Path, bytes.NewReader(r.Body))
	if err != nil {
		return ack, false, err
	}
	maps.Copy(request.Header, r.Header)
	answer, err := s.client.Do(request)
	if err != nil {
		return ack, false, err
	}
	defer func() { _ = answer.Body.Close() }()
	ack.Status = answer.StatusCode
	ack.Body, err = io.ReadAll(answer.Body)
	return ack, isJSON(answer.Header), err
}

func (s *Server) signedForm(path string, form url.Values) Request {
	header := http.Header{"Content-Type": {"application/x-www-form-urlencoded"}}
	return s.Sign(Request{Path: path, Body: []byte(form.Encode()), Header: header}, time.Now())
}

// newTriggerID is random, not counted, so that an app's memory of one workspace cannot collide with the next.
func (s *Server) newTriggerID(userID string) string {
	var nonce [16]byte
	_, _ = rand.Read(nonce[:]) // never fails
	id := fmt.Sprintf("%d.1.%x", s.config.Now().Unix(), nonce)
	s.triggers[id] = &trigger{userID: userID, issued: s.config.Now()}
	return id
}

// newAppClient returns a client that reaches only the address it is given: no proxy, no redirects.
func newAppClient() *http.Client {
	return &http.Client{
		Transport:     &http.Transport{MaxIdleConnsPerHost: 256, IdleConnTimeout: 5 * time.Second},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}
