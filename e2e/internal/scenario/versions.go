package scenario

import "os/user"

// AtLeast reports whether the plane's Kubernetes is of a version such as "1.28", or later.
func (s *Scenario) AtLeast(version string) bool {
	s.Helper()
	recent, err := s.Plane.AtLeast(version)
	s.Must(err)
	return recent
}

// Caller is the name that a command records for a user. Before 1.28 the API server cannot tell it.
func (s *Scenario) Caller(name string) string {
	s.Helper()
	if s.AtLeast("1.28") {
		return name
	}
	local, err := user.Current()
	s.Must(err)
	return local.Username + " (local user)"
}

// ByPerson is how a record names whoever runs a scenario's commands.
func (s *Scenario) ByPerson() string {
	s.Helper()
	return "by " + s.Caller("person")
}
