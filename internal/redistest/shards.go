package redistest

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"hash/crc32"
	"net"
	"slices"
	"strings"

	"github.com/redis/go-redis/v9"
)

const shardCount = 3

// Shards is three standalone servers behind one address, as with Envoy. A command goes whole to the
// server of its first key, and nothing says that its other keys belong elsewhere. Keys with one hash
// tag share a server; keys that merely share a Cluster slot need not. Commands with no key are
// refused, except PING, so a client gets no HELLO, AUTH, INFO, CLUSTER, MULTI or SCRIPT LOAD.
//
// Envoy itself splits MGET, MSET and DEL by key, so only a script is sure to show such sharding.
type Shards struct {
	// Addr is the address for a plain client.
	Addr string
	// Servers hold the data.
	Servers []*Server

	relay
	commands map[string]*redis.CommandInfo
}

// LaunchShards starts the servers, passing args to each as [Launch] does, and the proxy in front
// of them. The caller must call Close.
func LaunchShards(args ...string) (*Shards, error) {
	s := new(Shards)
	if err := s.form(args); err != nil {
		s.closeServers()
		return nil, err
	}
	return s, nil
}

func (s *Shards) form(args []string) (err error) {
	for range shardCount {
		server, err := Launch(args...)
		if err != nil {
			return err
		}
		s.Servers = append(s.Servers, server)
	}
	if s.commands, err = s.Servers[0].admin.Command(context.Background()).Result(); err != nil {
		return fmt.Errorf("redistest: COMMAND: %w", err)
	}
	s.Addr, err = s.open([]string{s.Servers[0].Addr}, func(client net.Conn, _ string) { s.serve(client) })
	return err
}

// ServerOf returns the server to which a key belongs.
func (s *Shards) ServerOf(key string) *Server {
	return s.Servers[crc32.ChecksumIEEE([]byte(hashed(key)))%shardCount]
}

// Client returns a new client of Addr with default settings, which Close closes.
func (s *Shards) Client() *redis.Client {
	client := redis.NewClient(&redis.Options{Addr: s.Addr})
	s.clients.add(client)
	return client
}

// Close closes the clients, the proxy and the servers.
func (s *Shards) Close() {
	s.close()
	s.closeServers()
}

func (s *Shards) closeServers() {
	for _, server := range s.Servers {
		server.Close()
	}
}

// An upstream is one client's connection to one server.
type upstream struct {
	conn    net.Conn
	replies *bufio.Reader
}

// serve runs a client's commands one at a time. It hangs up if a server does.
func (s *Shards) serve(client net.Conn) {
	upstreams := map[*Server]upstream{}
	commands := bufio.NewReaderSize(client, readSize)
	var replies bytes.Buffer
	for {
		var command bytes.Buffer
		args, err := readCommand(commands, &command)
		if err != nil || len(args) == 0 {
			return
		}
		name := strings.ToLower(string(args[0]))
		switch at := s.firstKey(name, args); {
		case name == "ping":
			replies.WriteString("+PONG\r\n")
		case at <= 0 || at >= len(args):
			fmt.Fprintf(&replies, "-ERR unsupported command %q\r\n", name)
		default:
			server := s.ServerOf(string(args[at]))
			if _, ok := upstreams[server]; !ok {
				conn, err := new(net.Dialer).DialContext(s.ctx, "tcp", server.Addr)
				if err != nil {
					return
				}
				defer s.own(conn)()
				upstreams[server] = upstream{conn, bufio.NewReaderSize(conn, readSize)}
			}
			if _, err := command.WriteTo(upstreams[server].conn); err != nil || readReply(upstreams[server].replies, &replies) != nil {
				return
			}
		}
		// A client reads nothing until it has written its whole pipeline.
		if commands.Buffered() == 0 {
			if _, err := replies.WriteTo(client); err != nil {
				return
			}
		}
	}
}

// firstKey returns the index in args of a command's first key, or 0 if it has none.
func (s *Shards) firstKey(name string, args [][]byte) int {
	switch name {
	case "eval", "evalsha", "eval_ro", "evalsha_ro":
		if len(args) > 2 && string(args[2]) != "0" {
			return 3
		}
	case "xread":
		return 1 + slices.IndexFunc(args, func(arg []byte) bool { return bytes.EqualFold(arg, []byte("streams")) })
	default:
		if info := s.commands[name]; info != nil {
			return int(info.FirstKeyPos)
		}
	}
	return 0
}
