// Package release names this build of the tools, to people and to hosts.
package release

// Version is the version of the tools, not of the wire format.
const Version = "0.3.0"

// UserAgent names a tool to the hosts that it polls. The contact may be empty.
func UserAgent(tool, contact string) string {
	agent := tool + "/" + Version
	if contact != "" {
		agent += " (+" + contact + ")"
	}
	return agent
}
