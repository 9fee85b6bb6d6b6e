package redistest_test

import (
	"bufio"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/cachegen/cachegen/internal/redistest"
)

func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !done(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

func TestTLSFrontLetsOnlyTLSThrough(t *testing.T) {
	first, second := redistest.Start(t), redistest.Start(t)
	front := redistest.StartTLSFront(t, first.Addr, second.Addr)
	big := strings.Repeat("x", 1<<20)
	must(t, front.Client().Set(t.Context(), "k", big, 0).Err())
	wantValue(t, front.Client(), "k", big)
	wantValue(t, first.Client(), "k", big)

	other := redis.NewClient(&redis.Options{Addr: front.AddrOf(second.Addr), TLSConfig: front.Config()})
	defer other.Close()
	wantValue(t, other, "k", "")
	if n := front.PlainText(); n != 0 {
		t.Errorf("%d connections in plain text, want none", n)
	}

	plain := redis.NewClient(&redis.Options{Addr: front.Addr, MaxRetries: -1})
	defer plain.Close()
	if plain.Ping(t.Context()).Err() == nil || front.PlainText() == 0 {
		t.Error("a client without TLS was answered, or not counted")
	}
}

func TestTLSFrontClosesOnlyIdleConnections(t *testing.T) {
	server := redistest.Start(t)
	front, direct := redistest.StartTLSFront(t, server.Addr), server.Client()
	send := func(command string) *bufio.Reader {
		conn, err := tls.Dial("tcp", front.Addr, front.Config())
		must(t, err)
		t.Cleanup(func() { conn.Close() })
		must(t, conn.SetDeadline(time.Now().Add(30*time.Second)))
		_, err = io.WriteString(conn, command+"\r\n")
		must(t, err)
		return bufio.NewReader(conn)
	}
	idle, blocked := send("PING"), send("BLPOP list 0")
	_, err := idle.ReadString('\n')
	must(t, err)
	eventually(t, "BLPOP blocks", func() bool { return strings.Contains(direct.Info(t.Context(), "clients").Val(), "blocked_clients:1") })

	if n := front.CloseIdle(); n != 1 {
		t.Errorf("closed %d connections, want 1", n)
	}
	if _, err := idle.ReadByte(); !errors.Is(err, io.EOF) {
		t.Errorf("reading the idle connection: %v, want EOF", err)
	}
	must(t, direct.RPush(t.Context(), "list", "v").Err())
	_, err = blocked.ReadByte()
	must(t, err)
}

func TestSlowLinkDelaysEachDirection(t *testing.T) {
	for name, tt := range map[string]struct {
		commands, replies time.Duration
		runs              bool
	}{"commands": {time.Hour, 0, false}, "replies": {0, time.Hour, true}} {
		t.Run(name, func(t *testing.T) {
			server := redistest.Start(t)
			link, direct := redistest.StartSlowLink(t, server.Addr), server.Client()
			if answered(t, link.Addr, func() { link.SetDelay(tt.commands, tt.replies) }) {
				t.Fatal("answered in time")
			}
			eventually(t, "the list is as expected", func() bool { return (direct.Exists(t.Context(), "list").Val() == 1) == tt.runs })
		})
	}
}

func TestSlowLinkCarriesTLSAfterASlowDial(t *testing.T) {
	const dialTime, oneWay = 60 * time.Millisecond, 20 * time.Millisecond
	server := redistest.Start(t)
	front := redistest.StartTLSFront(t, server.Addr)
	link := redistest.StartSlowLink(t, front.Addr)
	link.SetDialTime(dialTime)
	link.SetDelay(oneWay, oneWay)
	dial, began := front.Over(link.Dial), time.Now()
	conn, err := dial(t.Context(), "tcp", server.Addr)
	must(t, err)
	conn.Close()
	if took := time.Since(began); took < dialTime+2*oneWay {
		t.Errorf("a dial and a handshake took only %v", took)
	}

	client := redis.NewClient(&redis.Options{Addr: server.Addr, Dialer: dial})
	defer client.Close()
	big := strings.Repeat("0123456789", 100_000) // many chunks, which must stay in order
	must(t, client.Set(t.Context(), "k", big, 0).Err())
	wantValue(t, client, "k", big)

	link.SetDialTime(time.Hour)
	if _, err := link.Dial(briefly(t), "tcp", front.Addr); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("a dial past its deadline: %v", err)
	}
}
