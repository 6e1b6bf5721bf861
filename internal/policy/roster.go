package policy

// A Person is what the chat service says of an account.
type Person struct {
	ID       string `json:"id"`
	Name     string `json:"name"`
	TimeZone string `json:"time_zone,omitempty"` // an IANA name
	// Barred completes "Belay refuses …" for an account that may hold no role, as in "guests". Otherwise it is empty.
	Barred string `json:"barred,omitempty"`
}

// Groups holds each user group's members twice: under its id, and under "@" and its handle in lower case.
type Groups map[MemberID][]string
