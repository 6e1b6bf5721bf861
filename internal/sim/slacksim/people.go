package slacksim

import (
	"cmp"
	"encoding/json"
	"net/url"
	"slices"
)

// Slack's rate tiers, in calls of one method per minute.
const (
	tier2 = 20
	tier4 = 100
)

// A User is someone who can see all the workspace's channels.
type User struct {
	ID       string
	Name     string
	TimeZone string // an IANA name

	Deleted, Bot, Guest bool
	SingleChannel       bool // a guest in one channel only

	// Team is the user's own workspace, if it is not this one, and Enterprise its organisation, if it has one.
	// They make a colleague if Enterprise is the Grid's, and otherwise an outsider in a shared channel.
	Team, Enterprise string
	// Stranger sets is_stranger, which Slack does for some outsiders only.
	Stranger bool
}

// A Grid is the Enterprise Grid organisation that the workspace belongs to. The zero value is none.
type Grid struct {
	Enterprise string
	OrgWide    bool // the app is installed in the organisation, not the workspace
}

// SetGrid moves the workspace into an organisation.
func (s *Server) SetGrid(grid Grid) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.grid = grid
}

// Users returns the workspace's people.
func (s *Server) Users() []User {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.config.Users)
}

// SetUser adds a user or replaces one, whose name and zone stay unless given. It sends no event.
func (s *Server) SetUser(user User) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if i := slices.IndexFunc(s.config.Users, func(u User) bool { return u.ID == user.ID }); i >= 0 {
		old := s.config.Users[i]
		user.Name, user.TimeZone = cmp.Or(user.Name, old.Name), cmp.Or(user.TimeZone, old.TimeZone)
		s.config.Users[i] = user
	} else {
		s.config.Users = append(s.config.Users, user)
	}
	s.names.users[user.ID] = cmp.Or(user.Name, user.ID)
}

// user returns a user with the name, team and enterprise filled in, as they are even for an unknown id.
func (s *Server) user(id string) (user User, known bool) {
	i := slices.IndexFunc(s.config.Users, func(u User) bool { return u.ID == id })
	if i >= 0 {
		user = s.config.Users[i]
	}
	user.ID, user.Name, user.Bot = id, s.names.user(id), user.Bot || id == BotUserID
	if user.Team = cmp.Or(user.Team, TeamID); user.Team == TeamID {
		user.Enterprise = s.grid.Enterprise
	}
	return user, i >= 0 || id == BotUserID
}

// installedIn returns the id of the workspace or organisation that the token belongs to.
func (s *Server) installedIn() string {
	if s.grid.OrgWide {
		return s.grid.Enterprise
	}
	return TeamID
}

type (
	wireUser struct {
		ID                string          `json:"id"`
		TeamID            string          `json:"team_id"`
		Name              string          `json:"name"`
		TZ                string          `json:"tz,omitempty"`
		Deleted           bool            `json:"deleted"`
		IsBot             bool            `json:"is_bot"`
		IsRestricted      bool            `json:"is_restricted"`
		IsUltraRestricted bool            `json:"is_ultra_restricted"`
		IsStranger        bool            `json:"is_stranger,omitempty"`
		EnterpriseUser    *enterpriseUser `json:"enterprise_user,omitempty"`
	}
	enterpriseUser struct {
		ID           string   `json:"id"`
		EnterpriseID string   `json:"enterprise_id"`
		Teams        []string `json:"teams"`
	}
)

func (u User) wire() json.RawMessage {
	wire := wireUser{
		ID: u.ID, TeamID: u.Team, Name: u.Name, TZ: u.TimeZone, Deleted: u.Deleted, IsBot: u.Bot,
		IsRestricted: u.Guest || u.SingleChannel, IsUltraRestricted: u.SingleChannel, IsStranger: u.Stranger,
	}
	if u.Enterprise != "" {
		wire.EnterpriseUser = &enterpriseUser{ID: u.ID, EnterpriseID: u.Enterprise, Teams: []string{u.Team}}
	}
	encoded, _ := json.Marshal(wire) // strings and booleans always encode
	return encoded
}

func (s *Server) usersInfo(args url.Values) (reply, *refusal) {
	if refused := s.admit("users.info", tier4); refused != nil {
		return reply{}, refused
	}
	user, known := s.user(args.Get("user"))
	if !known {
		return reply{}, &refusal{code: "user_not_found"}
	}
	return reply{User: user.wire()}, nil
}
