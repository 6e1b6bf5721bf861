package slacksim

type (
	// A sender is the part of an interaction that says who it is from.
	sender struct {
		User                senderUser        `json:"user"`
		Team                *senderTeam       `json:"team"` // null in an org-wide install
		Enterprise          *senderEnterprise `json:"enterprise,omitempty"`
		IsEnterpriseInstall bool              `json:"is_enterprise_install,omitempty"`
	}
	senderUser struct {
		ID       string `json:"id"`
		Name     string `json:"name"`
		Username string `json:"username"`
		TeamID   string `json:"team_id"`
	}
	senderTeam struct {
		ID             string `json:"id"`
		Domain         string `json:"domain"`
		EnterpriseID   string `json:"enterprise_id,omitempty"`
		EnterpriseName string `json:"enterprise_name,omitempty"`
	}
	senderEnterprise struct {
		ID   string `json:"id"`
		Name string `json:"name"`
	}
)

func (s *Server) sender(user User, team, enterprise string) sender {
	from := sender{
		User: senderUser{ID: user.ID, Name: user.Name, Username: user.Name, TeamID: user.Team},
		Team: &senderTeam{ID: team, Domain: teamDomain},
	}
	if enterprise != "" {
		from.Enterprise = &senderEnterprise{ID: enterprise, Name: enterpriseName}
		from.Team.EnterpriseID, from.Team.EnterpriseName = enterprise, enterpriseName
	}
	if s.grid.OrgWide && enterprise == s.grid.Enterprise {
		from.Team, from.IsEnterpriseInstall = nil, true
	}
	return from
}
