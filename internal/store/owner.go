package store

// Owner is the project that runs a monitor, and what the monitor reads there.
// It is empty for a monitor that has not run since format 9.
type Owner struct {
	// Project is a folder, and an environment if there is one.
	Project Text `db:"project"`
	Agent   Text `db:"agent"`
	// Source is a hash of the agent's table, query or files.
	Source Text `db:"source"`
}

// Rivals tells whether a monitor is another project's, and not this one's after an edit. A project
// has no identity but its place, which moves with each deployment, so it is another
// only if it is somewhere else and also reads something else.
func (o Owner) Rivals(other Owner, sameHost bool) bool {
	switch {
	case o.Project == "":
		return false
	case o.Agent != other.Agent:
		return o.Project != other.Project || !sameHost
	}
	return o.Source != other.Source && o.Project != other.Project
}
