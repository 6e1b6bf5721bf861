package load

import (
	"bytes"
	"encoding/json"
	"io"
	"log"
	"net/http"
	"os"

	"github.com/hibiken/asynq"
	"github.com/slack-go/slack"
)

// serveBaseline is the least that a Slack bot on asynq can do: verify, enqueue and acknowledge.
func serveBaseline(listen, redisAddr string) {
	queue, secret := asynq.NewClient(asynq.RedisClientOpt{Addr: redisAddr}), os.Getenv("SIGNING_SECRET")
	log.Fatal(http.ListenAndServe(listen, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		verifier, err := slack.NewSecretsVerifier(r.Header, secret)
		if err == nil {
			_, _ = verifier.Write(body)
			err = verifier.Ensure()
		}
		var command slack.SlashCommand
		if r.Body = io.NopCloser(bytes.NewReader(body)); err == nil {
			command, err = slack.SlashCommandParse(r)
		}
		if payload, _ := json.Marshal(command); err == nil {
			_, err = queue.EnqueueContext(r.Context(), asynq.NewTask("command", payload))
		}
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		_, _ = io.WriteString(w, "Accepted")
	})))
}
