package answer

// A Level is how much a Finding matters.
type Level string

// The levels.
const (
	Fine    Level = "ok"
	Warning Level = "warn"
	Failure Level = "FAIL"
)

// A Finding is the result of one check of a set-up. Unless it is Fine, Mend says what to do.
type Finding struct {
	Level Level
	Text  string
	Mend  string
}

// Findings collects them.
type Findings []Finding

// OK notes what is fine.
func (f *Findings) OK(text string) { *f = append(*f, Finding{Fine, text, ""}) }

// Warn notes what could not be checked, or will limit Belay.
func (f *Findings) Warn(text, mend string) { *f = append(*f, Finding{Warning, text, mend}) }

// Fail notes what will keep Belay from working, or from keeping its promises.
func (f *Findings) Fail(text, mend string) { *f = append(*f, Finding{Failure, text, mend}) }
