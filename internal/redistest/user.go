package redistest

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/redis/go-redis/v9"
)

// aclLogLength is how many denials Redis keeps by default.
const aclLogLength = 128

// A User is an ACL user on some servers, until they restart. The default user stays open beside it.
type User struct {
	Name, Password string

	servers []*Server
}

// AddUser makes a user who may do only what the rules allow, replacing any of that name. The rules
// are those of ACL SETUSER with spaces between, such as "~app:* +get +cluster|shards".
func (s *Server) AddUser(name, rules string) (*User, error) { return addUser(name, rules, s) }

// AddUser is [Server.AddUser] on every node.
func (c *Cluster) AddUser(name, rules string) (*User, error) {
	return addUser(name, rules, c.nodes()...)
}

func addUser(name, rules string, servers ...*Server) (*User, error) {
	u := &User{Name: name, Password: "password-of-" + name, servers: servers}
	all := slices.Concat([]string{"reset", "on", ">" + u.Password}, strings.Fields(rules))
	for _, s := range servers {
		if err := s.admin.ACLSetUser(context.Background(), name, all...).Err(); err != nil {
			return nil, fmt.Errorf("redistest: ACL SETUSER: %w", err)
		}
	}
	return u, nil
}

// Client returns a new client that logs in as the user, and is closed with the servers. It is a
// Cluster client for a user of a [Cluster].
func (u *User) Client() redis.UniversalClient {
	options := &redis.UniversalOptions{Username: u.Name, Password: u.Password}
	for _, s := range u.servers {
		options.Addrs = append(options.Addrs, s.Addr)
	}
	client := redis.NewUniversalClient(options)
	u.servers[0].clients.add(client)
	return client
}

// Denials returns what the servers have refused the user, also inside scripts, sorted and without
// repeats: "command xadd", "key other:1". A client may hide a refusal, so ask here.
func (u *User) Denials() (denials []string, _ error) {
	for _, s := range u.servers {
		log, err := s.admin.ACLLog(context.Background(), aclLogLength).Result()
		if err != nil {
			return nil, fmt.Errorf("redistest: ACL LOG: %w", err)
		}
		for _, entry := range log {
			if entry.Username == u.Name {
				denials = append(denials, entry.Reason+" "+entry.Object)
			}
		}
	}
	slices.Sort(denials)
	return slices.Compact(denials), nil
}
