package audit

import (
	"bytes"
	"log/slog"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"example.com/belay/internal/store"
	"example.com/belay/internal/store/storetest"
)

var epoch = time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC)

func day(n int) time.Time { return epoch.AddDate(0, 0, n) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, phrase string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), phrase) {
		t.Errorf("error = %v, want %q", err, phrase)
	}
}

func logOn(s *store.Store) *Log { return NewLog(s, slog.New(slog.DiscardHandler), "") }

// addDays commits one entry on each day, by the actor "U" and the day's number.
func addDays(t *testing.T, log *Log, first, last int) *Log {
	t.Helper()
	for n := first; n <= last; n++ {
		must(t, log.Commit(t.Context(), store.Write{}, Entry{Time: day(n), Event: "approved", Actor: "U" + strconv.Itoa(n)}))
	}
	return log
}

func fiveDays(t *testing.T) *Log {
	t.Helper()
	return addDays(t, logOn(storetest.Start(t).Open(t)), 1, 5)
}

func exported(t *testing.T, log *Log, export Export) string {
	t.Helper()
	var out bytes.Buffer
	_, err := log.Export(t.Context(), &out, export)
	must(t, err)
	return out.String()
}

func saved(t *testing.T, text string) []string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "export")
	must(t, os.WriteFile(path, []byte(text), 0o600))
	return []string{path}
}

func seqs(entries []Entry) (numbers []int64) {
	for _, entry := range entries {
		numbers = append(numbers, entry.Seq)
	}
	return numbers
}
