package main

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"strconv"
	"strings"

	"github.com/cachegen/cachegen/examples/shop/app"
)

// instanceEnv makes this program the shop, which spares the drill from building that.
const instanceEnv = "SHOP_DRILL_INSTANCE"

// actAsInstance does not return in a process that startInstance started. That serves until its
// input closes, so it cannot outlive the drill.
func actAsInstance() {
	if os.Getenv(instanceEnv) == "" {
		return
	}
	ctx, stop := context.WithCancel(context.Background())
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin)
		stop()
	}()
	if err := app.Run(ctx, os.Args[1:], os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(0)
}

// An instance is a process of the shop.
type instance struct {
	url   string
	cmd   *exec.Cmd
	input io.Closer
	log   bytes.Buffer
}

func startInstance(args ...string) (*instance, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	in := &instance{cmd: exec.Command(self, append(args, "-addr=127.0.0.1:0")...)}
	in.cmd.Env, in.cmd.Stderr = append(os.Environ(), instanceEnv+"=1"), &in.log
	if in.input, err = in.cmd.StdinPipe(); err != nil {
		return nil, err
	}
	out, err := in.cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := in.cmd.Start(); err != nil {
		return nil, err
	}
	if _, err := fmt.Fscanf(out, "serving on %s\n", &in.url); err != nil {
		return nil, errors.Join(fmt.Errorf("an instance did not start: %w", err), in.stop())
	}
	return in, nil
}

func (in *instance) stop() error {
	_ = in.input.Close()
	if err := in.cmd.Wait(); err != nil {
		return fmt.Errorf("an instance ended with %w:\n%s", err, &in.log)
	}
	return nil
}

// sum adds up the named metrics, which have no labels, over the instances.
func sum(client *http.Client, instances []*instance, names ...string) (int, error) {
	total, found := 0.0, 0
	for _, in := range instances {
		resp, err := client.Get(in.url + "/metrics")
		if err != nil {
			return 0, err
		}
		for lines := bufio.NewScanner(resp.Body); lines.Scan(); {
			for _, name := range names {
				text, ok := strings.CutPrefix(lines.Text(), name+" ")
				if n, err := strconv.ParseFloat(text, 64); ok && err == nil {
					total, found = total+n, found+1
				}
			}
		}
		resp.Body.Close()
	}
	if found != len(instances)*len(names) {
		return 0, fmt.Errorf("/metrics lacks one of %v", names)
	}
	return int(total), nil
}
