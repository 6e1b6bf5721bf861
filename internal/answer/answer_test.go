package answer

import (
	"strconv"
	"testing"
	"time"
)

func TestPageSaysWhatItLeavesOut(t *testing.T) {
	for _, tc := range []struct {
		total, page, wantRows int
		wantFooter            string
	}{
		{0, 1, 0, ""},
		{20, 1, 20, ""},
		{45, 1, 20, "Showing 1 to 20 of 45. Add --page 2 for more."},
		{45, 3, 5, "Showing 41 to 45 of 45."},
		{45, 4, 0, "There is no page 4: the list has 3 pages."},
	} {
		var doc Doc
		for i := range tc.total {
			doc.Rows = append(doc.Rows, Row{Name: strconv.Itoa(i)})
		}
		if got := doc.Page(tc.page); len(got.Rows) != tc.wantRows || got.Footer != tc.wantFooter {
			t.Errorf("page %d of %d rows: %d rows, footer %q", tc.page, tc.total, len(got.Rows), got.Footer)
		}
	}
}

func TestNearest(t *testing.T) {
	verbs := []string{"list", "show", "resize", "delete"}
	for word, want := range map[string]string{"resise": "resize", "DEL": "delete", "lsit": "list", "banana": "", "x": ""} {
		if got := Nearest(word, verbs); got != want {
			t.Errorf("Nearest(%q) = %q, want %q", word, got, want)
		}
	}
}

func TestDuration(t *testing.T) {
	for d, want := range map[time.Duration]string{
		48 * time.Second: "48 s", 125 * time.Second: "2 min 5 s", time.Hour: "1 h", 90 * time.Minute: "1 h 30 min",
	} {
		if got := Duration(d); got != want {
			t.Errorf("Duration(%v) = %q, want %q", d, got, want)
		}
	}
}
