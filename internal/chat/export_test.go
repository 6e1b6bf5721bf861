package chat

import (
	"encoding/json"

	"example.com/belay/internal/chat/directory"
)

// WorkspaceOf returns the workspace of an interaction's user, as far as its payload shows it.
func WorkspaceOf(payload []byte) (directory.Workspace, error) {
	var sent interaction
	err := json.Unmarshal(payload, &sent)
	return sent.workspace(), err
}
