package decortsim

import (
	"cmp"
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"
)

// sessionLife is that of a legacy key, and of a token whose request names none.
const sessionLife = 24 * time.Hour

const statusSessionExpired = 419

// JWT returns a token that is good for that long, as an administrator would hand one out.
func (s *Server) JWT(life time.Duration) string {
	defer s.enter()()
	return s.newJWT(life)
}

// Logins counts the logins that succeeded.
func (s *Server) Logins() int {
	defer s.enter()()
	return s.logins
}

func (s *Server) newJWT(life time.Duration) string {
	encode, expires := base64.RawURLEncoding.EncodeToString, s.now.Add(life)
	claims := fmt.Appendf(nil, `{"username":%q,"iss":"sso","exp":%d}`, s.config.AppID, expires.Unix())
	token := encode([]byte(`{"alg":"ES384","typ":"JWT"}`)) + "." + encode(claims) + "." + s.config.Mark + rand.Text()
	s.sessions[token] = expires
	return token
}

func (s *Server) issueToken(w http.ResponseWriter, r *http.Request) {
	defer s.enter()()
	switch form := r.PostFormValue; {
	case form("grant_type") != "client_credentials" || form("response_type") != "id_token":
		s.refuse(w, r, &refusal{http.StatusBadRequest, "Unsupported grant"})
	case form("client_id") != s.config.AppID || form("client_secret") != s.config.AppSecret:
		s.refuse(w, r, &refusal{http.StatusUnauthorized, "Unknown client"})
	default:
		seconds, _ := strconv.Atoi(form("validity"))
		s.logins++
		fmt.Fprint(w, s.newJWT(cmp.Or(time.Duration(seconds)*time.Second, sessionLife)))
	}
}

func (s *Server) issueKey(w http.ResponseWriter, r *http.Request) {
	defer s.enter()()
	if r.PostFormValue("username") != s.config.Username || r.PostFormValue("password") != s.config.Password {
		s.refuse(w, r, &refusal{http.StatusUnauthorized, "Unknown user"})
		return
	}
	key := s.config.Mark + rand.Text()
	s.sessions[key] = s.now.Add(sessionLife)
	s.logins++
	fmt.Fprintf(w, "%q", key)
}

func (s *Server) authenticate(r *http.Request) *refusal {
	credential, status := r.PostFormValue("authkey"), statusSessionExpired
	if credential == "" {
		credential, status = strings.TrimPrefix(r.Header.Get("Authorization"), "bearer "), http.StatusUnauthorized
	}
	if !s.now.Before(s.sessions[credential]) {
		return &refusal{status, "Not signed in"}
	}
	return nil
}

// EndSessions makes every token and key that was handed out worthless, as a restart of the controller might.
func (s *Server) EndSessions() {
	defer s.enter()()
	clear(s.sessions)
}
